package authority

import (
	"cmp"
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

// Options configure an [Authority]. The zero value is procwit's own set-up.
type Options struct {
	// Allow holds values of --allow: the command line's own grant.
	Allow []string
	// Ask puts a card to a person, who answers [Once], [ForProject] or [Deny].
	// Calls never overlap. Without it, a missing grant is a refusal.
	Ask func(Card) (Answer, error)

	SystemPolicy string           // default: [SystemPolicy]
	ConfigDir    string           // default: [ConfigDir]
	StateDir     string           // default: [StateDir]
	Now          func() time.Time // default: [time.Now]
}

// An Authority makes permits. It is safe for concurrent use.
type Authority struct {
	options Options
	allow   Extras
	store   *store
	person  *Connection // whoever ran the command
	repeats repeats

	reloading sync.Mutex
	policy    atomic.Pointer[policy]

	asking   sync.Mutex
	declined map[string]bool // by grant command, so that a suite asks each question once
}

// Open reads the policy files. It creates nothing.
func Open(options Options) (*Authority, error) {
	options.SystemPolicy = cmp.Or(options.SystemPolicy, SystemPolicy)
	options.ConfigDir = cmp.Or(options.ConfigDir, ConfigDir())
	options.StateDir = cmp.Or(options.StateDir, StateDir())
	if !filepath.IsAbs(options.ConfigDir) || !filepath.IsAbs(options.StateDir) {
		return nil, badInput("the authority's folders are not absolute paths").cured("Make Options.ConfigDir and Options.StateDir absolute.")
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	allow, err := ParseAllow(options.Allow)
	if err != nil {
		return nil, err
	}
	a := &Authority{options: options, allow: allow, store: newStore(options.StateDir), declined: map[string]bool{}}
	a.person = &Connection{authority: a, id: randomHex(16)}
	if err := a.Reload(); err != nil {
		return nil, err
	}
	return a, nil
}

// Reload reads both policy files again. A decision sees the old pair or the new
// one, never a mixture. On an error the old policy stays.
func (a *Authority) Reload() error {
	a.reloading.Lock()
	defer a.reloading.Unlock()
	loaded, err := loadPolicy(a.options.SystemPolicy, a.userPolicy())
	if err == nil {
		a.policy.Store(loaded)
	}
	return err
}

func (a *Authority) userPolicy() string { return filepath.Join(a.options.ConfigDir, "policy.yaml") }
func (a *Authority) now() time.Time     { return a.options.Now() }
func (a *Authority) findGuarded() *guarded {
	return findGuarded(a.options.StateDir, a.options.ConfigDir)
}

// Authorize returns a permit if one grant covers the whole request. If none does
// it asks, where [Options].Ask is set, and otherwise returns a [*Refusal].
func (a *Authority) Authorize(request Request) (*Permit, error) {
	if a.options.Ask == nil {
		return a.person.Authorize(request)
	}
	// One at a time: an answer may settle the next request, and a Once grant must go to the request that asked.
	a.asking.Lock()
	defer a.asking.Unlock()
	permit, err := a.person.Authorize(request)
	refusal, ok := errors.AsType[*Refusal](err)
	if !ok || refusal.Reason == OutsideCeiling || a.declined[refusal.GrantCommand()] {
		return permit, err
	}
	card, err := a.person.Card(request)
	if err != nil {
		return nil, err
	}
	answer, err := a.options.Ask(card)
	if err == nil {
		err = a.person.Answer(card.ID, card.Fingerprint, answer)
	}
	if err != nil {
		return nil, err
	}
	if answer == Deny {
		a.declined[refusal.GrantCommand()] = true
		return nil, refusal
	}
	return a.person.Authorize(request)
}

// AuthorizeOwn permits a command that the user gave on the command line. It is
// its own grant, so only the ceiling can refuse it.
func (a *Authority) AuthorizeOwn(request Request) (*Permit, error) {
	return a.person.authorize(request, true)
}

// Explain makes the same decision as Authorize, but consumes, asks and logs nothing.
func (a *Authority) Explain(request Request) (Decision, error) { return a.person.Explain(request) }
