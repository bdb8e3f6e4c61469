package daemon

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/procwit/procwit/internal/daemon/events"
	"github.com/procwit/procwit/internal/testkit"
)

func (w world) watch(args ...string) *testkit.Job {
	return w.Start(append([]string{"watch", "--every", "10ms"}, args...)...)
}

func (w world) appendTo(path, text string) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	w.must(err)
	w.must(errors.Join(errorOf(file.WriteString(text)), file.Close()))
}

func TestWatchFollowsAFile(t *testing.T) {
	w := newWorld(t)
	w.User = w.With("API_TOKEN=hunter2hunter2")
	log := w.Write("build.log", "old\n")
	watch := w.watch("--file", "build.log", "--name", "build")
	watch.Await("build  present")
	w.appendTo(log, "one\r\none\nkey hunter2hunter2 \x1b[2J\n")
	watch.Await("line  key")
	w.appendTo(log, "before rotation\n")
	w.must(os.Rename(log, log+".1"))
	watch.Await("before rotation")
	watch.Await("absent")
	w.Write("build.log", "fresh\n")
	watch.Await("fresh")
	w.Write("build.log", "other\n")
	watch.Await("other")
	if status := w.status(); status.Monitors != 1 {
		t.Fatalf("the daemon counts %d monitors", status.Monitors)
	}
	w.must(watch.Signal(syscall.SIGTERM))
	printed := watch.Expect(143).Stdout
	if strings.Count(printed, "line  one\n") != 1 || strings.Contains(printed, "old") || strings.Contains(printed, "hunter2") || strings.Contains(printed, "\x1b") {
		t.Fatalf("watch printed:\n%q", printed)
	}
	if recent := w.Expect(0, "events").Stdout; !strings.HasPrefix(recent, printed) {
		t.Fatalf("events printed:\n%s", recent)
	}
}

func TestAnEventHasTheSameIDAfterARestart(t *testing.T) {
	w := newWorld(t)
	w.Write("build.log", "fine\nerror: "+strings.Repeat("é", events.MaxPayload)+"\n")
	var seen [2]events.Event
	for i := range seen {
		watch := w.watch("--json", "--file", "build.log", "--from-start", "--match", "^error")
		seen[i] = testkit.Decode[events.Event](t, watch.Await("\n"))
		w.Expect(0, "daemon", "stop")
		watch.Expect(5)
	}
	if seen[0].ID != seen[1].ID || seen[0].Kind != "line" || !seen[0].Truncated {
		t.Fatalf("got %.100v", seen)
	}
}

// closedPort returns a socket that is bound and does not listen yet, so that nobody else can take its port.
func (w world) closedPort() (socket int, port string) {
	bind := func(family int, address syscall.Sockaddr) (int, error) {
		socket, err := syscall.Socket(family, syscall.SOCK_STREAM, 0)
		if err != nil {
			return 0, err
		}
		w.t.Cleanup(func() { _ = syscall.Close(socket) })
		return socket, syscall.Bind(socket, address)
	}
	for {
		socket, err := bind(syscall.AF_INET, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
		w.must(err)
		bound, err := syscall.Getsockname(socket)
		w.must(err)
		number := bound.(*syscall.SockaddrInet4).Port
		// A monitor looks at the IPv6 loopback too, where the machine has one.
		if _, err := bind(syscall.AF_INET6, &syscall.SockaddrInet6{Addr: [16]byte{15: 1}, Port: number}); !errors.Is(err, syscall.EADDRINUSE) {
			return socket, fmt.Sprint(number)
		}
	}
}

func TestWatchLooksAtAURLAndAPort(t *testing.T) {
	w := newWorld(t)
	var status atomic.Int32
	status.Store(http.StatusServiceUnavailable)
	site := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, _ *http.Request) {
		reply.WriteHeader(int(status.Load()))
	}))
	t.Cleanup(site.Close)
	address := site.URL + "/health?key=hunter2"
	watch := w.watch("--url", address)
	watch.Await("/health  response  503")
	for _, next := range []int32{200, 503} {
		status.Store(next)
		watch.Await(fmt.Sprint("response  ", next))
	}

	socket, port := w.closedPort()
	portWatch, pageWatch := w.watch("--port", port), w.watch("--url", "http://127.0.0.1:"+port)
	portWatch.Await("port:" + port + "  closed")
	pageWatch.Await("unreachable")
	w.must(syscall.Listen(socket, 1000))
	portWatch.Await("open")

	w.WriteConfig("policy.yaml", "ceiling: {network: private}")
	w.Refused(4, "outside_ceiling", "watch", "--url", address)
	w.Refused(4, "outside_ceiling", "watch", "--port", port)
}

func TestWatchRunsACommandAgainAndLeavesNothing(t *testing.T) {
	w := newWorld(t)
	w.Write("state", "red")
	watch := w.watch("--name", "ci", "--", "sh", "-c", `sleep 600 & echo $! >>children; state=$(cat state); echo "is $state"; test "$state" = green`)
	watch.Await("ci  line  is red")
	watch.Await("ci  exit  exit 1")
	w.Write("state", "green")
	watch.Await("is green")
	watch.Await("exit 0")
	w.must(watch.Signal(os.Interrupt))
	watch.Expect(130)
	children, err := os.ReadFile(w.Dir + "/children")
	w.must(err)
	for pid := range strings.FieldsSeq(string(children)) {
		if _, err := os.Stat("/proc/" + pid); err == nil {
			t.Fatalf("process %s outlived its round", pid)
		}
	}
}

func TestWatchRefusesBeforeItStartsAnything(t *testing.T) {
	w := newWorld(t)
	for _, args := range [][]string{
		{}, {"--port", "0"}, {"--url", "health"}, {"--file", "a", "--", "true"}, {"--file", "a", "--match", "("},
		{"--file", "a", "--every", "0s"}, {"--", "no-such-program"}, {"--from-start", "--", "true"},
	} {
		w.Refused(2, "", append([]string{"watch"}, args...)...)
	}
	w.With("PROCWIT_CAPABILITY=x").Refused(4, "grant_required", "watch", "--file", "a")
	if w.status().Running {
		t.Fatal("a refused watch started the daemon")
	}
	w.Refused(2, "", "watch", "--file", ".")
}
