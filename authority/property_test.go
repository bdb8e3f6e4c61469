package authority

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

// A limits is a ceiling as the test understands it, apart from the code that it checks.
type limits struct {
	Write      []string `json:"write"`
	Env        []string `json:"env"`
	Network    Network  `json:"network"`
	Unconfined bool     `json:"unconfined"`
}

func (l limits) hold(scope Scope) bool {
	for _, path := range scope.Write {
		if !slices.ContainsFunc(l.Write, func(root string) bool { return strings.HasPrefix(path+"/", root+"/") }) {
			return false
		}
	}
	for _, name := range scope.Env {
		if !slices.Contains(l.Env, name) {
			return false
		}
	}
	return scope.Network <= l.Network && (l.Unconfined || !scope.Unconfined)
}

// A history is a random sequence of operations on one authority.
type history struct {
	*world
	random     *rand.Rand
	authority  *Authority
	connection *Connection
	ceilings   [2]limits
	requests   []Request
	outcomes   map[string]int
}

func (h *history) limits(oneIn int) limits {
	l := limits{Write: []string{}, Env: []string{}, Network: Network(h.random.IntN(3)), Unconfined: h.random.IntN(oneIn) == 0}
	for _, name := range []string{"a", "a/b", "a/bc", "c"} {
		if h.random.IntN(oneIn) == 0 {
			l.Write = append(l.Write, h.path(name))
		}
		if h.random.IntN(oneIn) == 0 {
			l.Env = append(l.Env, name)
		}
	}
	return l
}

func (l limits) extras() Extras {
	return Extras{Write: l.Write, Env: l.Env, Network: l.Network, Unconfined: l.Unconfined}
}

func (h *history) reload() {
	ceilings := [2]limits{h.limits(1 + h.random.IntN(2)), h.limits(1 + h.random.IntN(2))}
	system, _ := json.Marshal(map[string]any{"ceiling": ceilings[0], "grants": []any{map[string]any{"allow": append(h.limits(3).extras().Strings(), "lsp")}}})
	user, _ := json.Marshal(map[string]any{"ceiling": ceilings[1]})
	broken := h.authority != nil && h.random.IntN(4) == 0
	if broken {
		user = user[:len(user)-1]
	} else {
		h.ceilings = ceilings
	}
	h.write(systemPolicyFile, string(system))
	h.write(userPolicyFile, string(user))
	if h.authority == nil {
		h.authority = h.open(h.limits(20).extras().Strings()...)
		h.connection = h.connect(h.authority)
	} else if err := h.authority.Reload(); (err != nil) != broken {
		h.Fatalf("reload: %v", err)
	}
}

func (h *history) decide(request Request) {
	explained, err := h.connection.Explain(request)
	h.must(err)
	permit, err := h.connection.Authorize(request)
	if err != nil {
		if !reflect.DeepEqual(err, explained.Refusal) {
			h.Fatalf("refused with %v, but explained as %+v", err, explained)
		}
		h.outcomes[string(explained.Refusal.Reason)]++
		if card, err := h.connection.Card(request); err == nil {
			_ = h.connection.Answer(card.ID, card.Fingerprint, []Answer{Once, Once, Once, Deny, Deny, ForProject, ForConnection}[h.random.IntN(7)])
		}
	} else {
		if explained.Refusal != nil || explained.Grant != permit.Grant() || !reflect.DeepEqual(explained.Scope, permit.Scope()) {
			h.Fatalf("allowed %+v, but explained as %+v", permit.Scope(), explained)
		}
		h.outcomes["allowed"]++
	}
	own, _ := h.authority.AuthorizeOwn(request)
	for _, permit := range []*Permit{permit, own} {
		if !h.ceilings[0].hold(permit.Scope()) || !h.ceilings[1].hold(permit.Scope()) {
			h.Fatalf("allowed %+v above %+v", permit.Scope(), h.ceilings)
		}
	}
}

func (h *history) step() {
	switch h.random.IntN(12) {
	case 0:
		h.reload()
	case 1:
		_, _ = h.authority.Grant(h.project, h.limits(3).extras(), time.Duration(h.random.IntN(2))*time.Hour)
	case 2:
		if grants, _ := h.authority.Grants(); len(grants) > 0 {
			_, _ = h.authority.Revoke(grants[h.random.IntN(len(grants))].ID)
		}
	case 3:
		h.now = h.now.Add(20 * time.Minute)
	default:
		h.decide(h.requests[h.random.IntN(len(h.requests))])
	}
}

func TestNothingPassesTheCeilingAndExplainAgrees(t *testing.T) {
	outcomes := map[string]int{}
	for seed := range uint64(30) {
		h := &history{world: newWorld(t), random: rand.New(rand.NewPCG(seed, 6)), outcomes: outcomes}
		h.reload()
		for range 8 {
			h.requests = append(h.requests, h.run(h.limits(6).extras().scope()))
		}
		for range 100 {
			h.step()
		}
	}
	if len(outcomes) != 5 {
		t.Errorf("the histories did not reach every outcome: %v", outcomes)
	}
}
