package web

import (
	"time"

	"vclab/internal/capacity"
	"vclab/internal/portal"
	"vclab/internal/reconcile"
	"vclab/internal/report"
)

const adminPath = "/api/admin"

type apiHosts struct {
	Hosts []portal.Host `json:"hosts"`
}

type apiProblems struct {
	Faults   []string         `json:"faults" doc:"What is wrong with lab.toml and the files that it names."`
	Problems []reconcile.Hold `json:"problems" doc:"Those of hosts and of whole labs, and then those of pods."`
}

type apiQueue struct {
	Queue []portal.Place `json:"queue" doc:"In order on each host."`
}

type reportQuery struct {
	Days int `query:"days" minimum:"1" maximum:"366" default:"30" doc:"The length of the period, which ends now."`
}

func (a *api) addSite() {
	operation(a, "GET "+adminPath+"/hosts", "hosts", "Each host's state, capacity and promises", func(c caller, _ *struct{}) (apiHosts, error) {
		return apiHosts{listed(c.Board.Hosts)}, nil
	})
	operation(a, "GET "+adminPath+"/problems", "problems", "All that needs attention, with remedies", func(c caller, _ *struct{}) (apiProblems, error) {
		return apiProblems{listed(c.Board.Faults), everyProblem(c.Board)}, nil
	})
	operation(a, "GET "+adminPath+"/queue", "queue", "The pods that are waiting for room", func(c caller, _ *struct{}) (apiQueue, error) {
		return apiQueue{listed(c.Board.Queue)}, nil
	})
	operation(a, "GET "+adminPath+"/week", "week", "The next seven days' load against capacity", func(c caller, _ *struct{}) (capacity.Week, error) {
		return c.Board.Week, nil
	})
	operation(a, "GET "+adminPath+"/report", "report", "Readiness at each bell, pods' times and the hosts' use", func(_ caller, in *reportQuery) (report.Report, error) {
		return a.Portal.Report(time.Duration(in.Days) * 24 * time.Hour)
	})
}

func everyProblem(b *portal.Board) []reconcile.Hold {
	problems := append([]reconcile.Hold{}, b.Problems...)
	for _, l := range b.Labs {
		for _, pod := range l.Pods {
			problems = append(problems, pod.Problems...)
		}
	}
	return problems
}
