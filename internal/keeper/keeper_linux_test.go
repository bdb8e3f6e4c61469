//go:build !portable

package keeper

import (
	"fmt"
	"io"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/testkit"
)

func confined(t *testing.T, mode capture.Confinement, landlock int) *Keeper {
	t.Helper()
	if len(Confinements(authority.Private)) < 2 {
		testkit.Lacking(t, "needs both kinds of confinement")
	}
	k := start(t, authority.Scope{}, Config{
		Confine: true, Confinement: mode, Folder: true, mostLandlock: landlock,
		Epoch: time.Now(), Sink: func(time.Duration, capture.Event) {},
	})
	if err := k.Ready(); err != nil {
		testkit.Lacking(t, err.Error())
	}
	return k
}

func TestTheTreeDiesWithItsKeeper(t *testing.T) {
	for _, mode := range []capture.Confinement{capture.ConfinementIsolated, capture.ConfinementGuarded} {
		k := confined(t, mode, 0)
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		p := shell(t, k, `trap '' TERM HUP; (setsid sh -c 'printf x; exec sleep 1000' &); exec sleep 1000`, writer)
		_ = writer.Close()
		if _, err := reader.Read(make([]byte, 1)); err != nil {
			t.Fatal(err)
		}
		_ = syscall.Kill(k.PID(), syscall.SIGKILL)
		// Every process of the tree holds the pipe.
		_ = reader.SetReadDeadline(time.Now().Add(time.Minute))
		if _, err := io.ReadAll(reader); err != nil {
			t.Errorf("%s: %v", mode, err)
		}
		_ = reader.Close()
		if <-p.Done(); p.Err() == nil {
			t.Errorf("%s: the keeper's death is not reported", mode)
		}
		if _, _ = k.Close(); syscall.Access(k.Folder(), 0) == nil {
			t.Errorf("%s: the folder is left", mode)
		}
	}
}

func TestOlderLandlockStillHoldsFiles(t *testing.T) {
	precious := testkit.WriteFile(t, t.TempDir(), "precious", "kept")
	for mode, oldest := range map[capture.Confinement]int{capture.ConfinementIsolated: 1, capture.ConfinementGuarded: landlockTruncate} {
		for version := oldest; version <= landlockVersion(); version++ {
			p := shell(t, confined(t, mode, version), fmt.Sprintf("echo x >own && mv own moved && ! truncate -s 0 %[1]s && ! rm -f %[1]s", precious), nil)
			<-p.Done()
			if content, _ := os.ReadFile(precious); p.Status() != (capture.Status{}) || string(content) != "kept" {
				t.Fatalf("%s with Landlock %d: %s; the file holds %q", mode, version, p.Status(), content)
			}
		}
	}
}
