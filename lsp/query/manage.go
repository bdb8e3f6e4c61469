package query

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/lsp"
)

// Len returns the number of warm servers.
func (p *Pool) Len() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.slots)
}

// Status describes all servers, by root and id.
func (p *Pool) Status() []Status { return each(p, Selector{}, p.status) }

// Restart replaces servers with fresh ones, and forgets their crashes.
func (p *Pool) Restart(which Selector) []Status {
	return each(p, which, func(place *slot) Status {
		if _, err := p.session(place, place.current()); err != nil {
			_, _ = place.log.Write([]byte("procwit: could not restart: " + err.Error() + "\n"))
		}
		return p.status(place)
	})
}

// Stop stops servers, and returns when they are gone.
func (p *Pool) Stop(which Selector) []Status {
	return each(p, which, func(place *slot) Status {
		p.remove(place)
		return p.status(place)
	})
}

// Log returns the logs of servers.
func (p *Pool) Log(which Selector) []Log {
	return each(p, which, func(place *slot) Log {
		p.mu.Lock()
		server := place.latest.launch.Server
		p.mu.Unlock()
		return Log{place.key.ID, place.key.Root, server.Mask(place.log.String())}
	})
}

// each calls do for the chosen slots, all at once, and returns the results by root and id.
func each[T any](p *Pool, which Selector, do func(*slot) T) []T {
	p.mu.Lock()
	var chosen []*slot
	for key, place := range p.slots {
		related := which.Dir == "" || authority.Contains(which.Dir, key.Root) || authority.Contains(key.Root, which.Dir)
		if related && (which.ID == "" || which.ID == key.ID) {
			chosen = append(chosen, place)
		}
	}
	p.mu.Unlock()
	slices.SortFunc(chosen, func(a, b *slot) int {
		return cmp.Or(cmp.Compare(a.key.Root, b.key.Root), cmp.Compare(a.key.ID, b.key.ID), cmp.Compare(a.key.command, b.key.command))
	})
	results := make([]T, len(chosen))
	var group sync.WaitGroup
	for i, place := range chosen {
		group.Go(func() { results[i] = do(place) })
	}
	group.Wait()
	return results
}

func (p *Pool) status(place *slot) Status {
	status := Status{Status: lsp.Status{Server: place.key.ID, Root: place.key.Root, State: lsp.StateStopped}}
	if current := place.current(); current != nil {
		status.Status = current.supervisor.Status()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if status.Program = place.latest.launch.Server.Path; place.users == 0 {
		status.IdleMS = time.Since(place.lastUsed).Milliseconds()
	}
	return status
}

func (place *slot) current() *session {
	place.mu.Lock()
	defer place.mu.Unlock()
	return place.session
}
