package standin

import (
	"net"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A door is a listener that can be closed without losing a call. A program may
// send a request and exit at once; whether that is evidence must not depend on
// who was scheduled first.
type door struct {
	net.Listener
	served chan struct{} // closed when nothing accepts any more
	// busy counts open connections, and handlers that may outlive theirs.
	busy sync.WaitGroup

	mu   sync.Mutex
	open map[*visit]bool
}

// A visit is a connection that came through a door.
type visit struct {
	net.Conn
	door *door
}

// openDoor runs serve, which returns once Accept fails for good.
func (s *Set) openDoor(listener net.Listener, serve func(*door)) {
	d := &door{Listener: listener, served: make(chan struct{}), open: map[*visit]bool{}}
	s.doors = append(s.doors, d)
	go func() {
		defer close(d.served)
		serve(d)
	}()
}

func (d *door) Accept() (net.Conn, error) {
	conn, err := d.Listener.Accept()
	if err != nil {
		return nil, err
	}
	v := &visit{conn, d}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.open[v] = true
	d.busy.Add(1)
	return v, nil
}

func (v *visit) Close() error {
	err := v.Conn.Close()
	v.door.mu.Lock()
	defer v.door.mu.Unlock()
	if v.door.open[v] {
		delete(v.door.open, v)
		v.door.busy.Done()
	}
	return err
}

// drain lets every handler read what has arrived, and waits for them all.
func (d *door) drain() {
	// Only a peer that is still alive, and sends or does not read, takes this long.
	const patience = time.Second
	for deadline := time.Now().Add(patience); d.hasBacklog() && time.Now().Before(deadline); {
		time.Sleep(50 * time.Microsecond)
	}
	_ = d.Close()
	<-d.served
	d.eachOpen(func(conn net.Conn) {
		if conn, ok := conn.(interface{ CloseRead() error }); ok {
			_ = conn.CloseRead() // what has arrived can still be read, and then comes EOF
		}
	})
	timer := time.AfterFunc(patience, func() { d.eachOpen(func(conn net.Conn) { _ = conn.Close() }) })
	defer timer.Stop()
	d.busy.Wait()
}

func (d *door) eachOpen(do func(net.Conn)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for v := range d.open {
		do(v.Conn)
	}
}

// hasBacklog says whether a connection waits to be accepted.
func (d *door) hasBacklog() (waiting bool) {
	listener, ok := d.Listener.(syscall.Conn)
	if !ok {
		return false
	}
	if raw, err := listener.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			waiting = ready != 0
		})
	}
	return waiting
}
