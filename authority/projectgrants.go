package authority

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// lapsedMemory is how long a revoked or expired grant stays in the store.
const lapsedMemory = 30 * 24 * time.Hour

// Grants returns the administrator's grants and those of every project,
// including the ones that lapsed lately.
func (a *Authority) Grants() ([]Grant, error) {
	stored, err := a.store.load()
	return slices.Concat(a.policy.Load().grants, stored), err
}

// Propose returns the grant that [Authority.Grant] would store, without an id.
func (a *Authority) Propose(dir string, allow Extras, lasts time.Duration) (Grant, error) {
	root, err := ProjectRoot(dir)
	if err != nil {
		return Grant{}, err
	}
	// A caller may have built the extras by hand.
	if allow, err = ParseAllow(allow.Strings()); err != nil {
		return Grant{}, err
	}
	switch {
	case allow.count() == 0:
		return Grant{}, badInput("the grant would allow nothing beyond the default").cured("Say what to allow, as in --allow network=loopback.")
	case lasts < 0:
		return Grant{}, badInput("the grant would have expired already").cured("Give a positive duration, such as 1h.")
	case !utf8.ValidString(root + strings.Join(allow.Strings(), " ")):
		return Grant{}, badInput("a stored grant cannot name a path that is not UTF-8").cured("Rename the folder, or pass --allow to each command.")
	}
	if refusal := a.policy.Load().refusal(allow.Capabilities, allow.scope(), a.findGuarded()); refusal != nil {
		return Grant{}, refusal
	}
	grant := Grant{Lifetime: ForProject, Project: root, Allow: allow, Created: a.now().UTC()}
	if lasts > 0 {
		grant.Expires = grant.Created.Add(lasts)
	}
	_, err = a.store.load()
	return grant, err
}

// Grant stores a grant for the project that holds dir. It expires after lasts,
// or with 0 never. To repeat a grant renews it, so that one revocation ends it.
func (a *Authority) Grant(dir string, allow Extras, lasts time.Duration) (Grant, error) {
	grant, err := a.Propose(dir, allow, lasts)
	if err != nil {
		return Grant{}, err
	}
	grant.ID = randomHex(4)
	values := grant.Allow.Strings()
	err = a.store.update(func(grants []Grant) ([]Grant, error) {
		for slices.ContainsFunc(grants, func(old Grant) bool { return old.ID == grant.ID }) {
			grant.ID = randomHex(4)
		}
		grants = slices.DeleteFunc(grants, func(old Grant) bool {
			repeated := old.Project == grant.Project && slices.Equal(old.Allow.Strings(), values)
			if repeated && old.Lapse(grant.Created) == "" {
				grant.ID = old.ID
			}
			return repeated || old.lapsedBefore(grant.Created.Add(-lapsedMemory))
		})
		return append(grants, grant), nil
	})
	if err != nil {
		return Grant{}, err
	}
	a.Record(Entry{Event: "granted", Project: grant.Project, Grant: grant.ID, Scope: values})
	return grant, nil
}

func (g *Grant) lapsedBefore(t time.Time) bool {
	return !g.Ended.IsZero() && g.Ended.Before(t) || !g.Expires.IsZero() && g.Expires.Before(t)
}

// Revoke ends a project grant. Runs that have their permit go on.
func (a *Authority) Revoke(id string) (Grant, error) {
	hasID := func(grant Grant) bool { return grant.ID == id }
	if slices.ContainsFunc(a.policy.Load().grants, hasID) {
		return Grant{}, badInput("%s is the administrator's grant", id).cured("Remove it from %s.", a.options.SystemPolicy)
	}
	var revoked Grant
	err := a.store.update(func(grants []Grant) ([]Grant, error) {
		index := slices.IndexFunc(grants, hasID)
		if index < 0 {
			return nil, badInput("there is no grant %.80q", id).cured("See `procwit policy list --all`.")
		}
		if grants[index].Ended.IsZero() {
			grants[index].Ended = a.now().UTC()
		}
		revoked = grants[index]
		return grants, nil
	})
	if err != nil {
		return Grant{}, err
	}
	a.Record(Entry{Event: "revoked", Project: revoked.Project, Grant: id, Scope: revoked.Allow.Strings()})
	return revoked, nil
}

// A Status is what governs one project.
type Status struct {
	Project string `json:"project"`
	// PolicyFiles are the files that are looked for; Ceilings has those that exist.
	PolicyFiles []string  `json:"policy_files"`
	Ceilings    []Ceiling `json:"ceilings"`
	// Grants are those for the project, including the ones that lapsed lately.
	Grants   []Grant  `json:"grants"`
	Store    string   `json:"store"`
	AuditLog string   `json:"audit_log"`
	Hidden   []string `json:"hidden"`
}

// Status describes the project that holds dir.
func (a *Authority) Status(dir string) (Status, error) {
	found, err := findProject(dir)
	if err != nil {
		return Status{}, err
	}
	grants, err := a.Grants()
	return Status{
		Project:     found.root,
		PolicyFiles: []string{a.options.SystemPolicy, a.userPolicy()},
		Ceilings:    append([]Ceiling{}, a.policy.Load().ceilings...),
		Grants:      append([]Grant{}, reject(grants, func(grant Grant) bool { return !grant.isFor(&question{project: found}) })...),
		Store:       a.store.file.path,
		AuditLog:    auditPath(a.options.StateDir),
		Hidden:      a.findGuarded().all,
	}, err
}
