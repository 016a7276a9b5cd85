//go:build slow

package e2e

import (
	wire "encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// unprivileged has two hosts run QEMU as its own user, to whom libvirt must give each file.
var unprivileged = []string{"--unprivileged", "1", "--unprivileged", "2"}

// run runs a program in the site's folder.
func (s *site) run(program string, args ...string) {
	s.t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = s.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %v: %s", program, err, out)
	}
}

// useGenericKernel gives the image tiny drivers for emulated hardware, and describes the ISO tools.
func (s *site) useGenericKernel() {
	s.t.Helper()
	cmd := exec.Command("bash", "testdata/generic-guest.sh", guest)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	must(s.t, err)
	dir := strings.TrimSpace(string(out))
	s.set("images.tiny", source(filepath.Join(guest, "base.qcow2")),
		fmt.Sprintf("kernel = %q", filepath.Join(dir, "vmlinuz")), fmt.Sprintf("initrd = %q", filepath.Join(dir, "initrd.gz")),
		`cmdline = "console=ttyS0 quiet panic=-1"`, `ready = "console:READY"`, `ready_timeout = "4m"`)
	must(s.t, os.WriteFile(filepath.Join(s.dir, "readme"), []byte("from the ISO"), 0o600))
	s.run("genisoimage", "-quiet", "-r", "-o", "tools.iso", "readme")
	s.set("images.tools", source("tools.iso"))
}

// onCD returns a file from whichever of a guest's CDs has it.
func (s *site) onCD(d domain, file string) string {
	s.t.Helper()
	return s.sh(d, `drivers; for try in $(seq 60); do for cd in /dev/sr*; do
		mount -t iso9660 -o ro $cd /mnt 2>/dev/null || continue
		cat /mnt/`+file+` 2>/dev/null && found=1; umount /mnt; [ -z "$found" ] || exit 0
	done; sleep 1; done; exit 1`)
}

const (
	mountVariables = "drivers; mount -t efivarfs efivarfs /sys/firmware/efi/efivars 2>/dev/null; "
	variable       = "/sys/firmware/efi/efivars/Note-6f1c1f0e-3a55-4c0b-9d0c-0123456789ab"
)

// setVariable writes a UEFI variable that is not volatile.
func (s *site) setVariable(d domain, text string) {
	s.t.Helper()
	s.sh(d, mountVariables+`printf '\007\0\0\0`+text+`' >/tmp/variable; dd if=/tmp/variable of=`+variable)
}

func (s *site) wantVariable(d domain, text string) {
	s.t.Helper()
	equal(s.t, "the UEFI variable", s.sh(d, mountVariables+"cat "+variable+" | tail -c +5"), text)
}

// The parts of TPM 2.0 commands, in hex.
const (
	tpmOwner, tpmIndex = "40000001", "01500016"
	tpmNoPassword      = "00000009" + "40000009" + "0000" + "00" + "0000"
	tpmDefineIndex     = "0000012a" + tpmOwner + tpmNoPassword + "0000" + "000e" + tpmIndex + "000b" + "02020002" + "0000" + "0004"
	tpmSecret          = "5ec2e7ed"
	tpmWriteSecret     = "00000137" + tpmOwner + tpmIndex + tpmNoPassword + "0004" + tpmSecret + "0000"
	tpmReadSecret      = "0000014e" + tpmOwner + tpmIndex + tpmNoPassword + "0004" + "0000"
)

// tpm sends a command to a guest's TPM, and returns the answer from its status on.
func (s *site) tpm(d domain, command string) string {
	s.t.Helper()
	return s.sh(d, fmt.Sprintf("echo 8002%08x%s | xxd -r -p >/tmp/command; exec 3<>/dev/tpm0; dd if=/tmp/command >&3 2>/dev/null; "+
		"dd bs=4096 count=1 <&3 2>/dev/null | tail -c +7 | xxd -p", 6+len(command)/2, command))
}

func (s *site) wantSecret(d domain) {
	s.t.Helper()
	if answer := s.tpm(d, tpmReadSecret); !strings.Contains(answer, tpmSecret) {
		s.t.Errorf("the TPM has lost its secret, and answers %s", answer)
	}
}

// findData goes by the serial, since Linux names SATA disks in the order in which they answer.
const findData = `for try in $(seq 60); do
	data=/dev/$(grep -l data1 /sys/block/sd*/device/vpd_pg80 2>/dev/null | cut -d/ -f4); [ -b $data ] && break; sleep 1
done; `

func TestWindowsHardwareKeepsItsState(t *testing.T) {
	s := newSite(t, 2, unprivileged...)
	s.useGenericKernel()
	setLab := func(memory string) {
		s.set("labs.win", `image = "tiny"`, "seats = 1", "memory = "+memory, `firmware = "uefi"`, "tpm = true", "nested = true",
			`disk_bus = "sata"`, `nic_model = "e1000e"`, `iso = "tools"`, `data_disks = { work = "1GiB" }`)
	}
	setLab(`"256MiB"`)
	s.fillFirstHost()
	win := func() domain { return s.machine("win/1/main") }
	wantState := func(note string) {
		s.t.Helper()
		s.wantVariable(win(), note)
		s.wantSecret(win())
	}
	restart := func() {
		s.t.Helper()
		s.vclab("stop", "win")
		s.vclab("start", "win")
	}

	s.step("TheGuestSeesItsDevices", func(t *testing.T) {
		d := win()
		equal(t, "the ISO", s.onCD(d, "readme"), "from the ISO")
		s.onCD(d, "meta-data")
		equal(t, "the card's driver", s.sh(d, "basename $(readlink /sys/class/net/eth0/device/driver)"), "e1000e")
		s.sh(d, "ip link set eth0 up; udhcpc -i eth0 -n -q -t 30 -s /bin/lease")
		s.sh(d, "grep -qwE 'svm|vmx' /proc/cpuinfo && [ -b /dev/sda ] && [ ! -e /dev/vda ]")
		s.setVariable(d, "first")
		s.tpm(d, tpmDefineIndex)
		s.tpm(d, tpmWriteSecret)
		wantState("first")
	})

	s.step("Redefinition", func(t *testing.T) {
		setLab(`"288MiB"`)
		s.vclab("stop", "win")
		s.vclab("apply")
		s.vclab("start", "win")
		equal(t, "KiB of memory", win().KiB, 288<<10)
		wantState("first")
	})

	s.step("LiveMove", func(t *testing.T) {
		boot := s.bootID(win())
		s.sh(win(), findData+"echo work | dd of=$data conv=fsync")
		s.vclab("move", "win/1", "h2")
		s.wantAllOn(2)
		equal(t, "the boot id", s.bootID(win()), boot)
		wantState("first")
		equal(t, "TPMs left on h1", s.files(1, "lib/swtpm/*"), nil)
		// Only a new QEMU shows that the state has reached the files.
		restart()
		wantState("first")
		equal(t, "the ISO", s.onCD(win(), "readme"), "from the ISO")
		equal(t, "the data disk", s.sh(win(), findData+"head -c 4 $data"), "work")
	})

	s.step("SavedMove", func(*testing.T) {
		s.vclab("stop", "win", "--save")
		s.vclab("move", "win/1", "h1")
		s.wantAllOn(1)
		s.vclab("start", "win")
		wantState("first")
	})

	s.step("ColdMoveIsRefused", func(*testing.T) {
		s.vclab("stop", "win")
		s.changesNothing(func() { s.start("move", "win/1", "h2").exits(1).says("TPM") })
	})

	s.step("PurgeLeavesNothing", func(t *testing.T) {
		s.unset("labs.win")
		s.vclab("apply", "--allow-retire", "win")
		s.purgeAll()
		s.wantBare()
		equal(t, "TPMs left", append(s.files(1, "lib/swtpm/*"), s.files(2, "lib/swtpm/*")...), nil)
	})
}

func TestVariablesAndDataDisksFollowTheirMachine(t *testing.T) {
	s := newSite(t, 2, unprivileged...)
	s.useGenericKernel()
	s.set("labs.sec", `image = "tiny"`, "seats = 1", `memory = "256MiB"`, `firmware = "uefi"`, `data_disks = { a = "1GiB", b = "64MiB" }`)
	s.fillFirstHost()
	sec := func() domain { return s.machine("sec/1/main") }
	write := func(note string) {
		s.t.Helper()
		s.sh(sec(), fmt.Sprintf("for d in c d; do echo $d-%s | dd of=/dev/vd$d conv=fsync; done", note))
	}
	want := func(note string) {
		s.t.Helper()
		got := s.sh(sec(), "echo 3 >/proc/sys/vm/drop_caches; for d in c d; do echo $(cat /sys/block/vd$d/serial) $(head -c 6 /dev/vd$d); done")
		equal(s.t, "the data disks", got, fmt.Sprintf("data1 c-%[1]s\ndata2 d-%[1]s", note))
		s.wantVariable(sec(), "kept")
		equal(s.t, "files that are no longer thin", s.onHost(sec().Host, "find /var/lib/libvirt/images -name '*.qcow2' -size +8M"), "")
	}
	s.setVariable(sec(), "kept")

	s.step("LiveMove", func(*testing.T) {
		write("live")
		s.vclab("move", "sec/1", "h2")
		s.wantAllOn(2)
		want("live")
	})

	s.step("ColdMove", func(*testing.T) {
		write("cold")
		s.vclab("stop", "sec")
		s.vclab("move", "sec/1", "h1")
		s.wantAllOn(1)
		s.purgeAll()
		s.vclab("start", "sec")
		want("cold")
	})

	s.step("PurgeLeavesNothing", func(*testing.T) {
		s.unset("labs.sec")
		s.vclab("apply", "--allow-retire", "sec")
		s.purgeAll()
		s.wantBare()
	})
}

func TestBIOSGuestReadsItsISO(t *testing.T) {
	s := newSite(t, 1)
	s.useGenericKernel()
	s.set("labs.old", `image = "tiny"`, "seats = 1", `memory = "192MiB"`, `iso = "tools"`, `nic_model = "rtl8139"`)
	s.vclab("apply")
	d := s.machine("old/1/main")
	equal(t, "the ISO", s.onCD(d, "readme"), "from the ISO")
	equal(t, "the card's driver", s.sh(d, "basename $(readlink /sys/class/net/eth0/device/driver)"), "8139cp")
}

// unsignedLoader is a UEFI program that prints READY and halts.
func unsignedLoader() []byte {
	const pe, optional, section, code = 0x40, 0x58, 0x148, 0x1000
	file := make([]byte, 2*code)
	copy(file, "MZ")
	copy(file[pe:], "PE")
	copy(file[section:], ".text")
	for at, value := range map[int]uint32{
		0x3c: pe, pe + 4: 1<<16 | 0x8664, pe + 20: 0x22<<16 | (section - optional), // one section, x86-64, executable
		optional: 0x20b, optional + 16: code, optional + 32: code, optional + 36: code, // PE32+, entry, alignments
		optional + 56: 2 * code, optional + 60: code, optional + 68: 10, optional + 108: 16, // sizes, UEFI application, directories
		section + 8: code, section + 12: code, section + 16: code, section + 20: code, section + 36: 0x60000020,
	} {
		wire.LittleEndian.PutUint32(file[at:], value)
	}
	text := []byte{0x66, 0xba, 0xf8, 0x03} // mov dx, COM1
	for _, c := range []byte("READY\n") {
		text = append(text, 0xb0, c, 0xee) // mov al, c; out dx, al
	}
	copy(file[code:], append(text, 0xfa, 0xf4, 0xeb, 0xfd)) // cli; hlt for ever
	return file
}

func TestSecureBootRefusesAnUnsignedLoader(t *testing.T) {
	s := newSite(t, 1)
	must(t, os.MkdirAll(filepath.Join(s.dir, "esp/EFI/BOOT"), 0o700))
	must(t, os.WriteFile(filepath.Join(s.dir, "esp/EFI/BOOT/BOOTX64.EFI"), unsignedLoader(), 0o600))
	s.run("qemu-img", "convert", "-O", "qcow2", "fat:esp", "loader.qcow2")
	// The firmware prints its verdict on the console, so each lab is ready only if it is the one expected.
	for lab, verdict := range map[string]string{"open": "READY", "locked": "Access Denied"} {
		s.set("images."+lab, source("loader.qcow2"), fmt.Sprintf(`ready = "console:%s"`, verdict), `ready_timeout = "3m"`)
		s.set("labs."+lab, fmt.Sprintf("image = %q", lab), "seats = 1", `memory = "256MiB"`, `firmware = "uefi"`,
			fmt.Sprint("secure_boot = ", lab == "locked"))
	}
	s.vclab("apply")
	equal(t, "states", s.states(), map[string]string{"open/1/main": "ready", "locked/1/main": "ready"})
}

func TestUEFIVariablesGoWithTheirDisk(t *testing.T) {
	s := newSite(t, 1, "--unprivileged", "1")
	s.useGenericKernel()
	s.set("labs.win", `image = "tiny"`, "seats = 1", `memory = "256MiB"`, `firmware = "uefi"`, "tpm = true", `disk_bus = "sata"`, `data_disks = { work = "64MiB" }`)
	s.vclab("apply")
	win := func() domain { return s.machine("win/1/main") }
	s.setVariable(win(), "first")
	s.tpm(win(), tpmDefineIndex)
	s.tpm(win(), tpmWriteSecret)
	s.sh(win(), findData+"echo work | dd of=$data conv=fsync")
	s.vclab("snapshot", "create", "win", "first")
	s.vclab("export", "win", "backup").says("without its TPM")

	s.vclab("reset", "win", "--force")
	s.sh(win(), mountVariables+"[ ! -e "+variable+" ]")
	for _, back := range [][]string{{"snapshot", "restore", "win", "first"}, {"import", "backup"}} {
		s.vclab(append(back, "--force")...)
		s.wantVariable(win(), "first")
		s.wantSecret(win())
		equal(t, "the data disk", s.sh(win(), findData+"head -c 4 $data"), "work")
		s.sh(win(), findData+"echo lost | dd of=$data conv=fsync")
	}

	s.unset("labs.win")
	s.vclab("apply")
	s.purgeAll()
	s.wantBare()
}
