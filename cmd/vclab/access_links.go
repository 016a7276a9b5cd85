package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"vclab/internal/auth"
	"vclab/internal/control"
	"vclab/internal/lab"
	"vclab/internal/portal"
	"vclab/internal/reconcile"
	"vclab/internal/web"
)

// How long a credential lasts. A student's link sees out a term.
const (
	linkLife    = 120 * day
	adminLife   = 30 * day
	longestLife = 730 * day
)

type accessOptions struct {
	links, token, list, revoke bool
	admin, staff, csv          bool
	people                     []string
	ids                        []int64
	expires                    time.Duration
}

func (o *accessOptions) register(flags *pflag.FlagSet) {
	flags.BoolVar(&o.links, "links", false, "issue each person a link to the portal")
	flags.BoolVar(&o.token, "token", false, "issue each person a token for the API")
	flags.BoolVar(&o.list, "list", false, "list the links, tokens and sign-ins that hold, without their secrets")
	flags.BoolVar(&o.revoke, "revoke", false, "end these people's links, tokens and sign-ins")
	flags.BoolVar(&o.admin, "admin", false, "for an admin: you, or the --person")
	flags.BoolVar(&o.staff, "staff", false, "only for the labs' staff")
	flags.StringSliceVar(&o.people, "person", nil, "only for the person with this `id`")
	flags.Int64SliceVar(&o.ids, "id", nil, "revoke only the credential with this `number` in --list")
	durationFlag(flags, &o.expires, "expires", 0, "how long what is issued lasts (default 120d, or 30d for an admin)")
	flags.BoolVar(&o.csv, "csv", false, "print the result as CSV")
}

func (o *accessOptions) portal() bool { return o.links || o.token || o.list || o.revoke || o.admin }

func (o *accessOptions) check(cmd *cobra.Command, args []string) error {
	modes := slices.DeleteFunc([]string{"links", "token", "list", "revoke"}, func(name string) bool { return !cmd.Flags().Changed(name) })
	issuing, timed := o.portal() && !o.list && !o.revoke, cmd.Flags().Changed("expires")
	switch {
	case len(modes) > 1:
		return fmt.Errorf("give --%s or --%s, not both", modes[0], modes[1])
	case !o.portal() && (o.staff || o.people != nil):
		return errors.New("--staff and --person go with --links, --token, --list or --revoke")
	case timed && !issuing:
		return errors.New("--expires goes with --links, --token or --admin")
	case timed && (o.expires <= 0 || o.expires > longestLife):
		return errors.New("--expires must be more than 0s, and at most 730d")
	case o.ids != nil && !o.revoke:
		return errors.New("--id goes with --revoke")
	case o.admin && (len(args) > 0 || o.staff):
		return errors.New("--admin is for the whole site, and takes no lab and no --staff")
	case len(args) == 0 && !o.portal():
		return fmt.Errorf("usage: %s LAB[/SEAT[/MACHINE]]... [flags]", cmd.CommandPath())
	case len(args) == 0 && !o.list && !o.admin && !o.staff && o.people == nil && o.ids == nil:
		return errors.New("say whose: give LAB or LAB/SEAT, --person or --admin")
	}
	for i, written := range o.people {
		local, _, _ := strings.Cut(written, "@")
		id, err := lab.ParseSeat(local)
		if err != nil {
			return fmt.Errorf("--person: %w", err)
		}
		o.people[i] = id
	}
	return nil
}

// credentials carries out the portal's part of access.
func (a *app) credentials(args []string, o accessOptions) error {
	open := a.openToChange
	if o.list {
		open = a.open
	}
	return a.withSite(open, func(s *site, ledger control.Ledger) error {
		a.printFaults(control.Faults{File: ledger.Faults.File})
		scope, err := targets(ledger, args)
		if err != nil {
			return err
		}
		for _, t := range scope {
			if t.Machine != "" {
				return fmt.Errorf("a credential opens a whole seat; name %s/%s", t.Lab, t.Seat)
			}
		}
		keeper, people := &auth.Keeper{Store: s.Store, Now: s.Now}, seated(ledger, scope, o.staff)
		if !o.list && !o.revoke {
			return a.issue(keeper, asServed(s.dir, ledger.Site.Serve), o.wanted(people, len(scope) > 0, ledger.Site.Serve), o)
		}
		all, err := keeper.List()
		if err != nil {
			return err
		}
		all = slices.DeleteFunc(all, func(c auth.Credential) bool { return !o.covers(c, people, scope, ledger.Site.Serve) })
		if o.revoke {
			if err := keeper.Revoke(all, who()); err != nil {
				return err
			}
		}
		return a.printCredentials(all, o)
	})
}

// seated returns the people of the seats in scope, each with the seat, in order. A person in two labs is there twice.
func seated(ledger control.Ledger, scope []reconcile.Target, onlyStaff bool) (people []auth.Credential) {
	labs := slices.Clone(ledger.Spec.Labs)
	for _, accepted := range ledger.Labs {
		// A lab whose input is invalid goes on as it was last accepted.
		if !slices.ContainsFunc(labs, func(l lab.Lab) bool { return l.Name == accepted.Name }) {
			labs = append(labs, accepted.Lab)
		}
	}
	for _, l := range labs {
		for _, seat := range l.Seats {
			for _, id := range l.Members(seat) {
				c, staff := auth.Credential{Person: portal.Person{ID: id}, For: reconcile.Target{Lab: l.Name, Seat: seat}}, slices.Contains(l.Staff, id)
				// A class list may give a guest from elsewhere an admin's id, and its links go out unread.
				if !staff && (l.Roster == nil || slices.Contains(ledger.Site.Serve.Admins, id)) {
					c.Person.Lab = l.Name
				}
				if c.For.In(scope) && (staff || !onlyStaff) {
					people = append(people, c)
				}
			}
		}
	}
	return people
}

// wanted returns one credential for each person who is asked for.
func (o *accessOptions) wanted(people []auth.Credential, scoped bool, settings lab.Serve) (all []auth.Credential) {
	if o.admin {
		ids := o.people
		if ids == nil {
			ids = []string{who()}
		}
		for _, id := range distinct(ids) {
			all = append(all, auth.Credential{Person: portal.Person{ID: id, Admin: true}})
		}
		return all
	}
	for _, id := range settings.Admins {
		if !scoped && !o.staff {
			people = append(people, auth.Credential{Person: portal.Person{ID: id}})
		}
	}
	seen := map[portal.Person]bool{}
	for _, c := range people {
		if !seen[c.Person] && (o.people == nil || slices.Contains(o.people, c.Person.ID)) {
			seen[c.Person], all = true, append(all, c)
		}
	}
	return all
}

// covers is whether a credential is one of those asked about. For a seat, that is all that its people
// can open it with, and all that was issued for it to people who have since left.
func (o *accessOptions) covers(c auth.Credential, people []auth.Credential, scope []reconcile.Target, settings lab.Serve) bool {
	switch {
	case o.ids != nil && !slices.Contains(o.ids, c.ID), o.people != nil && !slices.Contains(o.people, c.Person.ID):
		return false
	case o.admin:
		return c.Person.Admin || c.Person.Lab == "" && slices.Contains(settings.Admins, c.Person.ID)
	case len(scope) == 0 && !o.staff, !o.staff && c.For.Lab != "" && c.For.In(scope):
		return true
	}
	return !c.Person.Admin && slices.ContainsFunc(people, func(p auth.Credential) bool {
		return p.Person.ID == c.Person.ID && (c.Person.Lab == "" || c.Person.Lab == p.For.Lab)
	})
}

type credentialJSON struct {
	ID      int64     `json:"id,omitempty"`
	Kind    auth.Kind `json:"kind"`
	Person  string    `json:"person"`
	Lab     string    `json:"lab,omitempty"`
	Seat    string    `json:"seat,omitempty"`
	Admin   bool      `json:"admin,omitempty"`
	Email   string    `json:"email,omitempty"`
	Expires time.Time `json:"expires"`
	Link    string    `json:"link,omitempty"`
	Token   string    `json:"token,omitempty"`
}

func describeCredential(c auth.Credential) credentialJSON {
	return credentialJSON{ID: c.ID, Kind: c.Kind, Person: c.Person.ID, Lab: c.For.Lab, Seat: c.For.Seat, Admin: c.Person.Admin, Expires: c.Expires.UTC()}
}

func (a *app) issue(keeper *auth.Keeper, settings lab.Serve, wanted []auth.Credential, o accessOptions) error {
	for _, id := range o.people {
		if !slices.ContainsFunc(wanted, func(c auth.Credential) bool { return c.Person.ID == id }) {
			return fmt.Errorf("%q has none of those seats, and is not in admins", id)
		}
	}
	if len(wanted) == 0 {
		return errors.New("lab.toml has nobody there to issue to")
	}
	kind := auth.Link
	if o.token {
		kind = auth.Token
	}
	for i, c := range wanted {
		life := linkLife
		if c.Person.Admin || c.Person.Lab == "" && slices.Contains(settings.Admins, c.Person.ID) {
			life = adminLife
		}
		wanted[i].Kind, wanted[i].Expires = kind, keeper.Now().Add(cmp.Or(o.expires, life))
	}
	secrets, err := keeper.Issue(wanted, who())
	if err != nil {
		return err
	}
	var issued []credentialJSON
	t := table{{"PERSON", "EMAIL", "LAB", "SEAT", "EXPIRES", strings.ToUpper(string(kind))}}
	for i, c := range wanted {
		d := describeCredential(c)
		if o.token {
			d.Token = secrets[i]
		} else {
			d.Link = web.LinkURL(settings.Origin(), secrets[i])
		}
		if settings.Domain != "" && c.Person.Lab == "" && !c.Person.Admin {
			d.Email = d.Person + "@" + settings.Domain
		}
		issued = append(issued, d)
		t.add(d.Person, d.Email, d.Lab, d.Seat, a.moment(d.Expires), d.Link+d.Token)
	}
	return a.printCredentialTable(issued, t, o.csv)
}

func (a *app) printCredentials(all []auth.Credential, o accessOptions) error {
	var found []credentialJSON
	t := table{{"ID", "KIND", "PERSON", "FOR", "ISSUED", "EXPIRES"}}
	for _, c := range all {
		found = append(found, describeCredential(c))
		issuedFor := c.For.String()
		if c.Person.Admin {
			issuedFor = "admin"
		}
		t.add(strconv.FormatInt(c.ID, 10), string(c.Kind), c.Person.ID, issuedFor, a.moment(c.Issued), a.moment(c.Expires))
	}
	switch {
	case a.json || o.csv:
	case len(all) == 0 && o.revoke:
		return errors.New("there is nothing of theirs to revoke; see vclab access --list")
	case len(all) == 0:
		fmt.Fprintln(a.stdout, "No links, tokens or sign-ins.")
		return nil
	case o.revoke:
		fmt.Fprintln(a.stdout, "Revoked:")
	}
	return a.printCredentialTable(found, t, o.csv)
}

func (a *app) printCredentialTable(all []credentialJSON, t table, asCSV bool) error {
	switch {
	case a.json:
		return printJSON(a.stdout, struct {
			Credentials []credentialJSON `json:"credentials"`
		}{list(all)})
	case asCSV:
		return t.printCSV(a.stdout)
	}
	t.print(a.stdout)
	return nil
}
