# Each guest is an inventory host, so that Ansible works on several at once.
- name: Bring the class up
  hosts: all
  connection: local
  gather_facts: false
  vars:
    guest: "{{ inventory_hostname }}"
    pool: /var/lib/libvirt/images
  tasks:
    - name: Define the network
      run_once: true
      community.libvirt.virt_net:
        uri: "{{ uri }}"
        name: bench
        state: present
        xml: "{{ lookup('file', 'network.xml') }}"

    - name: Start the network
      run_once: true
      community.libvirt.virt_net:
        uri: "{{ uri }}"
        name: bench
        state: active

    - name: Create the overlay
      ansible.builtin.command:
        cmd: qemu-img create -f qcow2 -F qcow2 -b {{ pool }}/base.qcow2 {{ pool }}/{{ guest }}.qcow2
        creates: "{{ pool }}/{{ guest }}.qcow2"

    - name: Define the guest
      community.libvirt.virt:
        uri: "{{ uri }}"
        command: define
        xml: "{{ lookup('template', 'domain.xml') }}"

    - name: Start the guest
      community.libvirt.virt:
        uri: "{{ uri }}"
        name: "{{ guest }}"
        state: running
