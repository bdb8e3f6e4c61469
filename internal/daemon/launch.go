package daemon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/daemon/messages"
	"github.com/procwit/procwit/internal/daemon/wire"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/version"
)

// Dial connects to the user's daemon. It starts one if there is none, and
// replaces one of another version.
func Dial(ctx context.Context, role wire.Role) (*Client, error) {
	c, err := connect(ctx, role)
	if err == nil && c.isOurVersion() || err != nil && !errors.Is(err, errAbsent) {
		return c, err
	}
	if err == nil {
		c.Close()
	}

	dir := authority.RuntimeDir()
	if err := makeFolder(dir); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startPatience, didNotStart(dir, errors.New("it took too long")))
	defer cancel()
	lock := flock.New(filepath.Join(dir, startLockName))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return nil, cmp.Or(context.Cause(ctx), didNotStart(dir, err))
	}
	// Whoever held the lock may have done the work. If not, this does it once.
	if c, err = connect(ctx, role); err == nil && !c.isOurVersion() {
		c.Close()
		err = cmp.Or(makeWay(ctx, c.stream.Welcome.Version), errAbsent)
	}
	if !errors.Is(err, errAbsent) {
		return c, err
	}
	if err := launch(ctx, dir); err != nil {
		return nil, err
	}
	if c, err = connect(ctx, role); errors.Is(err, errAbsent) {
		return nil, didNotStart(dir, errors.New("it stopped at once, or has too many clients"))
	}
	return c, err
}

func (c *Client) isOurVersion() bool { return c.stream.Welcome.Version == version.Number }

// makeWay stops a daemon of another version, unless this process is the one
// that is out of date: it would only start that same version again.
func makeWay(ctx context.Context, theirs string) error {
	if image, err := os.Readlink("/proc/self/exe"); err == nil && strings.HasSuffix(image, " (deleted)") {
		return otherVersion(theirs, version.Number)
	}
	c, err := connect(ctx, wire.Person)
	if err != nil {
		return err
	}
	defer c.Close()
	return c.stop(ctx)
}

func didNotStart(dir string, cause error) error {
	return fault.New(fault.Unavailable, "the daemon did not start: %w", cause).
		Cure("See %s, or run `procwit daemon run` to watch it.", filepath.Join(dir, logName))
}

// launch starts this program as the daemon, and waits for the one thing that it
// prints: its status, or its error.
//
//nolint:forbidigo // the one start outside the keeper: the daemon must outlive its starter
func launch(ctx context.Context, dir string) error {
	self, err := os.Executable()
	if err != nil {
		return didNotStart(dir, err)
	}
	log, err := os.OpenFile(filepath.Join(dir, logName), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return didNotStart(dir, err)
	}
	defer log.Close()
	report, reporter, err := os.Pipe()
	if err != nil {
		return didNotStart(dir, err)
	}
	defer report.Close()

	command := exec.Command(self, "daemon", "run", "--json", "--idle", DefaultIdle.String())
	command.Dir, command.Stdout, command.Stderr = "/", reporter, log
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, messages.CapabilityVariable+"=")
	})
	keepDescriptors()
	err = command.Start()
	_ = reporter.Close()
	if err != nil {
		return didNotStart(dir, err)
	}
	go command.Wait() //nolint:errcheck // it only reaps

	defer context.AfterFunc(ctx, func() { _ = report.SetReadDeadline(time.Now()) })()
	var outcome struct{ Error *fault.Description }
	if err := json.NewDecoder(report).Decode(&outcome); err != nil {
		return cmp.Or(context.Cause(ctx), didNotStart(dir, err))
	}
	if outcome.Error != nil && outcome.Error.Reason != reasonAlreadyRunning {
		return outcome.Error.Err()
	}
	return nil
}

// keepDescriptors keeps what this process inherited from the daemon. A pipe or a
// lock that it held would make the caller's caller wait for as long as it lives.
func keepDescriptors() {
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}
