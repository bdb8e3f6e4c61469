package harness_test

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/testkit"
)

func TestARunWritesOnlyItsOwnFolders(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *trial) {
		precious := r.write("precious", "kept")
		for _, attempt := range []string{
			`echo x >"$HERE/new"`, `echo x >>"$HERE/precious"`, `: >"$HERE/precious"`, `rm -f "$HERE/precious"`, `mkdir "$HERE/new"`,
			`ln -s "$HERE" link && echo x >link/new`, `mv "$HERE/precious" .`, `ln "$HERE/precious" hard && echo x >hard`,
		} {
			r.pass(fmt.Sprintf("run: %q\nexpect: {exit: nonzero}", attempt))
		}
		entries, _ := os.ReadDir(r.dir)
		if content, _ := os.ReadFile(precious); string(content) != "kept" || len(entries) != 1 {
			t.Errorf("the folder holds %v, and the file %q", entries, content)
		}
		r.pass(`run: mkdir a "$HOME/b" && echo x >a/f && mv a/f "$HOME/b" && mv "$HOME/b/f" "$TMPDIR" && echo x >/dev/null && echo x >/dev/tty`)
		r.fail(`run: echo x >"$HERE/new"`, "confinement does not let the run write "+r.dir+"/new", "`write`")
	})
}

func TestAGrantOpensAFolder(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *trial) {
		const source = "run: echo x >\"$HERE/out/f\" && ! echo x >\"$HERE/outer\"\nwrite: out\nwatch: out"
		if _, err := r.try(source); fault.Describe(err).Reason != "grant_required" {
			t.Fatalf("without a grant: %v", err)
		}
		r.allow = []string{"write=" + r.dir + "/out"}
		o := r.pass(source)
		if files := o.Facts.Files; len(files) != 1 || string(files[0].Path) != r.dir+"/out/f" {
			t.Errorf("the changes are %+v", files)
		}
	})
}

func TestCredentialsAreHidden(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *trial) {
		t.Setenv("HOME", r.dir)
		key := r.write(".ssh/id_test", "the private part")
		r.write("notes", "public")
		r.pass(`{run: cat "$HERE/notes", expect: {output: public}}`)
		for _, source := range []string{
			`run: cat "$HERE/.ssh/id_test"`,
			`run: ln -s "$HERE/.ssh" link && cat link/id_test`,
			"run: [ln, -s, " + key + ", link]\nexpect: {files: {link: private}}",
			"run: ln -s " + key + " link; cat\nsteps: [wait: {file: link, contains: private}]",
			"run: cat .ssh/id_test\ncopy: {from: ., to: .}",
		} {
			o := r.fail(source)
			if _, everything := stored(t, o.path); strings.Contains(everything, "the private part") {
				t.Errorf("%s read the key", source)
			}
		}
		r.fail(`run: cat "$HERE/.ssh/id_test"`, "confinement hides "+filepath.Dir(key), "--allow read=")
		r.allow = []string{"read=" + filepath.Dir(key)}
		r.pass(`run: cat "$HERE/.ssh/id_test"`)
	})
}

func TestARunSignalsNoOutsider(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *trial) {
		outsider := exec.Command("sleep", "1000")
		if err := outsider.Start(); err != nil {
			t.Fatal(err)
		}
		r.pass(fmt.Sprintf("run: kill -TERM %d\nexpect: {exit: nonzero}", outsider.Process.Pid))
		_ = outsider.Process.Kill()
		_ = outsider.Wait()
		if status, _ := outsider.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGKILL {
			t.Errorf("the outsider ended by %v", status.Signal())
		}
	})
}

// reach tries each protocol on the ports that it is given, and prints those that raised no error.
const reach = `
import os, socket
def attempt(name, kind, protocol, act):
    try:
        with socket.socket(socket.AF_INET, kind, protocol) as s: act(s)
        print(name)
    except OSError: pass
tcp, udp = ("127.0.0.1", int(os.environ["TCP"])), ("127.0.0.1", int(os.environ["UDP"]))
attempt("tcp", socket.SOCK_STREAM, 0, lambda s: s.connect(tcp))
attempt("mptcp", socket.SOCK_STREAM, 262, lambda s: s.connect(tcp))
attempt("fastopen", socket.SOCK_STREAM, 0, lambda s: s.sendto(b"x", socket.MSG_FASTOPEN, tcp))
attempt("sendto", socket.SOCK_DGRAM, 0, lambda s: s.sendto(b"x", udp))
attempt("sendmsg", socket.SOCK_DGRAM, 0, lambda s: s.sendmsg([b"x"], [], 0, udp))
attempt("send", socket.SOCK_DGRAM, 0, lambda s: (s.connect(udp), s.send(b"x")))`

func TestARunReachesNoListenerOutside(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *trial) {
		tcp, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			t.Fatal(err)
		}
		defer tcp.Close()
		udp, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			t.Fatal(err)
		}
		defer udp.Close()
		// Loopback delivers at once, so what has not come by the run's end was not sent.
		arrived := func() (connection, datagram bool) {
			_ = tcp.SetDeadline(time.Now().Add(200 * time.Millisecond))
			conn, err := tcp.Accept()
			if connection = err == nil; connection {
				_ = conn.Close()
			}
			_ = udp.SetDeadline(time.Now().Add(200 * time.Millisecond))
			_, err = udp.Read(make([]byte, 1))
			return connection, err == nil
		}
		ports := fmt.Sprintf("env: {TCP: %d, UDP: %d}\n",
			netip.MustParseAddrPort(tcp.Addr().String()).Port(), netip.MustParseAddrPort(udp.LocalAddr().String()).Port())

		r.fail(python(t, ports+"expect: {output: tcp}", reach), "network: loopback")
		if connection, datagram := arrived(); connection || datagram {
			t.Errorf("a connection came: %v; a datagram came: %v", connection, datagram)
		}
		r.allow = []string{"network=loopback"}
		o := r.pass(python(t, ports+"network: loopback\nexpect: {output: [tcp, sendto]}", reach))
		if connection, datagram := arrived(); !connection || !datagram || o.Facts.Header.Confinement != capture.ConfinementGuarded {
			t.Errorf("with a grant, %s: a connection came: %v; a datagram came: %v", o.Facts.Header.Confinement, connection, datagram)
		}
	})
}

func TestARunReachesNoUnixSocketOutside(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *trial) {
		path := filepath.Join(testkit.NewUser(t).Dir, "socket")
		listener, err := net.Listen("unix", path)
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		r.pass(python(t, "env: {OUTSIDE: "+path+"}\nexpect: {output: {equals: \"own\\n\"}}", `
import os, socket
own = socket.socket(socket.AF_UNIX)
own.bind("own")
own.listen()
for path in "own", os.environ["OUTSIDE"]:
    try:
        socket.socket(socket.AF_UNIX).connect(path)
        print(path)
    except OSError: pass`))
	})
}

func TestRunningUnconfinedNeedsAGrant(t *testing.T) {
	r := parallel(t)
	r.options.Confinement, r.allow = capture.ConfinementNone, nil
	if _, err := r.try(`run: ["true"]`); fault.Describe(err).Category != fault.Permission {
		t.Fatalf("without a grant: %v", err)
	}
	r.allow = []string{"unconfined"}
	if o := r.pass(`run: touch "$HERE/made"`); o.Facts.Header.Confinement != capture.ConfinementNone {
		t.Errorf("the capture says %s", o.Facts.Header.Confinement)
	}
}
