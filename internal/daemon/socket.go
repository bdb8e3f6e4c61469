package daemon

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/procwit/procwit/internal/fault"
)

// The files in the runtime folder.
const (
	socketName    = "daemon.sock"
	aliveLockName = "daemon.lock" // held by the daemon for as long as it lives
	startLockName = "start.lock"  // held by the one client that is starting a daemon
	logName       = "daemon.log"
)

// checkFolder refuses a runtime folder in which someone else could put a socket, or reach ours.
func checkFolder(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || int(stat.Uid) != os.Geteuid() || !info.IsDir() || info.Mode().Perm()&0o077 != 0 {
		return fault.New(fault.Permission, "the daemon's folder %s is not yours alone", dir).
			Cure("Give it mode 700, or set XDG_RUNTIME_DIR to a folder of your own.")
	}
	return nil
}

func makeFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fault.New(fault.System, "cannot make the daemon's folder: %w", err).Cure("Set XDG_RUNTIME_DIR to a folder that you can write.")
	}
	return checkFolder(dir)
}

// atSocket calls use with a name for the socket that fits a socket address. On
// Linux a folder that is too deep for that is reached through a descriptor.
func atSocket[T any](dir string, use func(*net.UnixAddr) (T, error)) (result T, err error) {
	const maxAddress = 103
	path := filepath.Join(dir, socketName)
	if len(path) > maxAddress {
		folder, err := os.Open(dir)
		if err != nil {
			return result, err
		}
		defer folder.Close()
		path = fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), socketName)
	}
	return use(&net.UnixAddr{Net: "unix", Name: path})
}

// errAbsent says that nothing listens.
var errAbsent = errors.New("the daemon is not running")

func dialSocket(dir string) (*net.UnixConn, error) {
	err := checkFolder(dir)
	var conn *net.UnixConn
	if err == nil {
		conn, err = atSocket(dir, func(address *net.UnixAddr) (*net.UnixConn, error) { return net.DialUnix("unix", nil, address) })
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return nil, errAbsent
	}
	return conn, err
}

// listen needs the daemon's lock, which proves that any socket there is a dead daemon's.
func listen(dir string) (*net.UnixListener, error) {
	_ = os.Remove(filepath.Join(dir, socketName))
	listener, err := atSocket(dir, func(address *net.UnixAddr) (*net.UnixListener, error) { return net.ListenUnix("unix", address) })
	if err != nil {
		return nil, fault.New(fault.System, "the daemon cannot listen in %s: %w", dir, err).Cure("Set XDG_RUNTIME_DIR to a short path on a local disk.")
	}
	listener.SetUnlinkOnClose(false) // its name may be that of a descriptor which is closed by now
	return listener, nil
}
