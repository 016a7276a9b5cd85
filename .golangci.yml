version: "2"

run:
  tests: true
  build-tags: [slow]
  timeout: 8m
  allow-serial-runners: true

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam

  exclusions:
    presets:
      - std-error-handling # Close, Remove and printing
      - comments # a comment is for saying why, not for every exported name

  settings:
    misspell:
      locale: UK
      ignore-rules: [humanize] # a library
    nolintlint:
      require-explanation: true
      require-specific: true

    # The direction of imports. Each package is denied all of vclab but what it lists; tests are exempt.
    depguard:
      rules:
        libvirt:
          files: ["$all", "!**/hypervisor/*.go", "!**/hypervisor/**/*.go"]
          deny:
            - { pkg: github.com/digitalocean/go-libvirt, desc: only hypervisor speaks to libvirt }
            - { pkg: libvirt.org/go, desc: only hypervisor knows libvirt's XML }
        test-support:
          files: ["$all", "!$test", "!**/hypervisor/hypervisortest/*.go", "!**/portaltest/*.go", "!**/bench.d/**/*.go", "!**/internal/campaign/*.go"]
          deny:
            - { pkg: vclab/hypervisor/hypervisortest, desc: it is for tests only }
            - { pkg: vclab/internal/testbed, desc: it is for tests only }
            - { pkg: vclab/internal/portal/portaltest, desc: it is for tests only }
        inventory:
          list-mode: lax
          files: ["**/inventory/*.go", "!$test"]
          deny: &ours [{ pkg: vclab/, desc: it goes against the direction of imports in .golangci.yml }]
        sched:
          list-mode: lax
          files: ["**/sched/*.go", "!$test"]
          deny: *ours
        placement:
          list-mode: lax
          files: ["**/placement/*.go", "!$test"]
          allow:
            - vclab/placement/search
            - vclab/inventory
          deny: *ours
        balance: { list-mode: lax, files: ["**/placement/balance/*.go", "!$test"], allow: [vclab/inventory], deny: *ours }
        hypervisor:
          list-mode: lax
          files: ["**/hypervisor/*.go", "!$test"]
          allow:
            - vclab/inventory
            - vclab/internal/libvirtconf
            - vclab/internal/guest
          deny: *ours
        guest: { list-mode: lax, files: ["**/internal/guest/*.go", "!$test"], allow: [vclab/inventory], deny: *ours }
        tabular: { list-mode: lax, files: ["**/internal/tabular/*.go", "!$test"], deny: *ours }
        roster: { list-mode: lax, files: ["**/internal/roster/*.go", "!$test"], allow: [vclab/internal/tabular], deny: *ours }
        jobs:
          list-mode: lax
          files: ["**/internal/jobs/*.go", "!$test"]
          allow: [vclab/inventory, vclab/sched, vclab/internal/lab, vclab/internal/tabular, vclab/internal/reconcile, vclab/internal/control, vclab/internal/guest]
          deny: *ours
        lab:
          list-mode: lax
          files: ["**/internal/lab/*.go", "!$test"]
          allow:
            - vclab/internal/roster
            - vclab/inventory
            - vclab/internal/libvirtconf
            - vclab/sched
            - vclab/internal/calendar
          deny: *ours
        calendar: { list-mode: lax, files: ["**/internal/calendar/*.go", "!$test"], allow: [vclab/sched], deny: *ours }
        image:
          list-mode: lax
          files: ["**/internal/image/*.go", "!$test"]
          allow:
            - vclab/inventory
            - vclab/internal/lab
          deny: *ours
        seed:
          list-mode: lax
          files: ["**/internal/seed/*.go", "!$test"]
          allow:
            - vclab/inventory
            - vclab/internal/lab
          deny: *ours
        reconcile:
          list-mode: lax
          files: ["**/internal/reconcile/*.go", "!$test"]
          allow:
            - vclab/inventory
            - vclab/placement
            - vclab/sched
            - vclab/internal/lab
            - vclab/internal/image
          deny: *ours
        chart: { list-mode: lax, files: ["**/internal/chart/*.go", "!$test"], deny: *ours }
        report:
          list-mode: lax
          files: ["**/internal/report/*.go", "!$test"]
          allow: [vclab/sched, vclab/internal/reconcile, vclab/internal/chart]
          deny: *ours
        capacity:
          list-mode: lax
          files: ["**/internal/capacity/*.go", "!$test"]
          allow: [vclab/inventory, vclab/placement, vclab/sched, vclab/internal/lab, vclab/internal/reconcile, vclab/internal/chart]
          deny: *ours
        store:
          list-mode: lax
          files: ["**/internal/store/*.go", "!$test"]
          allow:
            - vclab/inventory
            - vclab/placement
            - vclab/sched
            - vclab/internal/lab
            - vclab/internal/image
            - vclab/internal/reconcile
            - vclab/internal/report
          deny: *ours
        control:
          list-mode: lax
          files: ["**/internal/control/*.go", "!$test"]
          allow:
            - vclab/inventory
            - vclab/placement
            - vclab/sched
            - vclab/hypervisor
            - vclab/internal/lab
            - vclab/internal/image
            - vclab/internal/seed
            - vclab/internal/guest
            - vclab/internal/reconcile
            - vclab/internal/store
          deny: *ours
        doctor:
          list-mode: lax
          files: ["**/internal/doctor/*.go", "!$test"]
          allow: [vclab/inventory, vclab/hypervisor, vclab/internal/lab, vclab/internal/reconcile, vclab/internal/store, vclab/internal/control]
          deny: *ours
        archive:
          list-mode: lax
          files: ["**/internal/archive/*.go", "!$test"]
          allow: [vclab/inventory, vclab/hypervisor, vclab/internal/lab, vclab/internal/image, vclab/internal/reconcile, vclab/internal/control]
          deny: *ours
        auth: { list-mode: lax, files: ["**/internal/auth/*.go", "!$test"], allow: [vclab/internal/reconcile, vclab/internal/store, vclab/internal/portal], deny: *ours }
        portal:
          list-mode: lax
          files: ["**/internal/portal/*.go", "!$test"]
          allow: [vclab/inventory, vclab/hypervisor, vclab/internal/lab, vclab/internal/reconcile, vclab/internal/capacity, vclab/internal/report, vclab/internal/store, vclab/internal/control]
          deny: *ours
        console:
          list-mode: lax
          files: ["**/internal/console/*.go", "!$test"]
          allow: [vclab/hypervisor, vclab/internal/reconcile, vclab/internal/store]
          deny: *ours
        demo:
          list-mode: lax
          files: ["**/internal/demo/*.go", "!$test"]
          deny: *ours
        testbed:
          list-mode: lax
          files: ["**/internal/testbed/*.go", "!$test"]
          deny: *ours
        campaign: { list-mode: lax, files: ["**/internal/campaign/*.go"], allow: [vclab/internal/testbed], deny: *ours }
        sim:
          list-mode: lax
          files: ["**/internal/sim/*.go", "!$test"]
          allow: [vclab/sched, vclab/internal/chart, vclab/internal/tabular]
          deny: *ours
        bench:
          list-mode: lax
          files: ["**/internal/bench/*.go", "!$test"]
          allow: [vclab/inventory, vclab/hypervisor, vclab/internal/chart]
          deny: *ours
        web:
          files: ["**/internal/web/*.go", "!$test"]
          deny:
            - { pkg: vclab/internal/sim, desc: "sim, bench and web never import each other" }
            - { pkg: vclab/internal/bench, desc: "sim, bench and web never import each other" }
