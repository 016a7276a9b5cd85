package main

import (
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// serviceUser is the account that scripts/system/setup makes for the units.
const serviceUser = "vclab"

// checkOwner keeps all others, root included, out of the service's state folder. One file of theirs there would stop the service.
func checkOwner(dir string) error {
	service, err := user.Lookup(serviceUser)
	if err != nil || service.Uid == strconv.Itoa(os.Geteuid()) {
		return nil
	}
	if info, err := os.Stat(dir); err == nil && fmt.Sprint(info.Sys().(*syscall.Stat_t).Uid) == service.Uid {
		return fmt.Errorf("the state folder %s belongs to the user %s: run vclab as that user, after sudo -iu %[2]s", dir, serviceUser)
	}
	return nil
}
