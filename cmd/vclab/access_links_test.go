package main

import (
	"testing"

	"vclab/internal/control"
	"vclab/internal/lab"
)

func TestClassListMakesNobodyAnAdmin(t *testing.T) {
	var ledger control.Ledger
	ledger.Site.Serve.Admins = []string{"labadmin"}
	ledger.Spec.Labs = []lab.Lab{{Name: "intro", Seats: []string{"s1001", "labadmin"}, Roster: &lab.Roster{}}}
	if people := seated(ledger, nil, false); people[0].Person.Lab != "" || people[1].Person.Lab != "intro" {
		t.Errorf("the links are for %+v", people)
	}
}
