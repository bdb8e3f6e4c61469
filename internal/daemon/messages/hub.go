package messages

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"sync"

	"github.com/procwit/procwit/internal/fault"
)

const maxGroupBytes, peerIDBytes = 4096, 12

// A Hub routes messages between its members. It is safe for concurrent use.
type Hub struct {
	keys keyring

	mu               sync.Mutex
	listeners        map[string]map[string]*Member // by group, then by name and by id
	local, crossings *ledger
}

// NewHub returns a hub that keeps the key of its capabilities in dir, which it
// makes when the first is issued.
func NewHub(dir string) *Hub {
	return &Hub{
		keys: keyring{dir: dir}, listeners: map[string]map[string]*Member{},
		local: newLedger(maxRecords), crossings: newLedger(maxCrossings),
	}
}

// An Identity is who a client asks to be.
type Identity struct {
	// Name defaults to the one in the capability, and then to Fallback.
	Name     string `json:"name,omitempty"`
	Fallback string `json:"fallback,omitempty"`
	Group    string `json:"group"`
	// Key is the client's secret. Only a client with the same name, group and key
	// is the same peer, and so gets what its children send after a reconnect.
	Key        string `json:"key,omitempty"`
	Capability string `json:"capability,omitempty"`
	// Listen gives the client a mailbox. Without one it can send and ask, but is not listed or reached.
	Listen bool `json:"listen,omitempty"`
}

// A Member is one connection's place in the hub.
type Member struct {
	hub        *Hub
	peer       *Peer
	supervisor *Peer // nil without a capability

	// These are guarded by hub.mu, and used only by listeners.
	mailbox []letter
	bytes   int
	asks    map[string]*pendingAsk // those that it has to answer, by message id
	arrived chan struct{}
}

// Join admits a client.
func (h *Hub) Join(who Identity) (*Member, error) {
	if who.Group == "" || len(who.Group) > maxGroupBytes {
		return nil, refuse(fault.Input, ReasonInvalid, "Give a group of up to 4,096 bytes.", "the group's name is empty or too long")
	}
	m := &Member{hub: h, asks: map[string]*pendingAsk{}, arrived: make(chan struct{}, 1)}
	name := cmp.Or(who.Name, who.Fallback)
	if err := checkName(name); err != nil {
		return nil, err
	}
	if who.Capability != "" {
		delegated, err := h.keys.verify(who.Capability)
		if err == nil {
			name, err = h.keys.bind(delegated, name)
		}
		if err != nil {
			return nil, err
		}
		if who.Name != "" && who.Name != name {
			return nil, badCapability("is bound to another name")
		}
		m.supervisor = &delegated.Supervisor
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", who.Group, name, who.Key))
	m.peer = &Peer{ID: hex.EncodeToString(digest[:peerIDBytes]), Name: name, Group: who.Group}

	h.mu.Lock()
	defer h.mu.Unlock()
	group := h.listeners[who.Group]
	if holder := group[name]; holder != nil && (who.Listen || holder.peer.ID != m.peer.ID) {
		return nil, refuse(fault.Input, ReasonNameTaken, "Choose another name with --name.", "another client in this group is called %s", name)
	}
	if who.Listen {
		if group == nil {
			group = map[string]*Member{}
			h.listeners[who.Group] = group
		}
		group[name], group[m.peer.ID] = m, m
	}
	return m, nil
}

// checkName refuses a name whose holder would get what is meant for another.
func checkName(name string) error {
	if id, err := hex.DecodeString(name); name == Supervisor || err == nil && len(id) == peerIDBytes {
		return refuse(fault.Input, ReasonInvalid, "Choose another name.", "%s is an address, and cannot be a name", name)
	}
	return checkID("name", name)
}

// listener returns nil unless that very peer is listening. It needs h.mu.
func (h *Hub) listener(peer *Peer) *Member {
	if m := h.listeners[peer.Group][peer.Name]; m != nil && m.peer.ID == peer.ID {
		return m
	}
	return nil
}

func (h *Hub) ledgerOf(r *record) *ledger {
	if r.crosses() {
		return h.crossings
	}
	return h.local
}

// Peer returns the member as others see it.
func (m *Member) Peer() Peer { return *m.peer }

// Peers returns the listeners in the member's group, by name.
func (m *Member) Peers() []Peer {
	m.hub.mu.Lock()
	defer m.hub.mu.Unlock()
	peers := []Peer{}
	for key, other := range m.hub.listeners[m.peer.Group] {
		if key == other.peer.Name {
			peers = append(peers, *other.peer)
		}
	}
	slices.SortFunc(peers, func(a, b Peer) int { return cmp.Compare(a.Name, b.Name) })
	return peers
}

// Delegate returns a capability with which the named child, or [AnyChild], reaches this member.
func (m *Member) Delegate(child string) (string, error) {
	if err := checkName(child); err != nil && child != AnyChild {
		return "", err
	}
	return m.hub.keys.issue(*m.peer, child)
}

// Leave fails the asks that wait for this member. Those, and the messages that
// it never took, are forgotten, so that to send them again delivers them.
func (m *Member) Leave() {
	h := m.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.listener(m.peer) != m {
		return
	}
	group := h.listeners[m.peer.Group]
	delete(group, m.peer.Name)
	delete(group, m.peer.ID)
	if len(group) == 0 {
		delete(h.listeners, m.peer.Group)
	}
	for _, unread := range m.mailbox {
		h.ledgerOf(unread.record).forget(unread.record)
	}
	for _, ask := range m.asks {
		h.ledgerOf(ask.record).forget(ask.record)
		ask.err = disconnected(m.peer)
		close(ask.done)
	}
	m.mailbox, m.asks = nil, nil
}

func disconnected(peer *Peer) error {
	return refuse(fault.Unavailable, ReasonDisconnected, "Try again when it listens.", "%s is not connected", peer.Name)
}
