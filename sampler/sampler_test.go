package sampler_test

import (
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"github.com/procwit/procwit/internal/testkit"
	"github.com/procwit/procwit/sampler"
)

func start(t *testing.T, command *exec.Cmd) {
	t.Helper()
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	}
	if err := command.Start(); err != nil {
		t.Error(err)
		return
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		_ = command.Wait()
	})
}

func TestTreeHasTheChildrenOfEveryThread(t *testing.T) {
	shell := exec.Command("sh", "-c", `sleep 1001 & wait`, "a (name) with blanks")
	shell.Dir = "/"
	// Two goroutines that hold their threads cannot both be on the main one.
	started, other := make(chan struct{}), exec.Command("sleep", "1002")
	for _, command := range []*exec.Cmd{shell, other} {
		go func() {
			runtime.LockOSThread()
			start(t, command)
			started <- struct{}{}
			<-t.Context().Done()
			runtime.UnlockOSThread()
		}()
		<-started
	}
	s := sampler.New()
	var tree []sampler.Process
	find := func(word string) int {
		return slices.IndexFunc(tree, func(p sampler.Process) bool { return slices.Contains(p.Argv, word) })
	}
	testkit.Eventually(t, "both sleeps", func() bool {
		tree, _ = s.Tree(os.Getpid())
		return find("1001") >= 0 && find("1002") >= 0
	})
	parent, child := find("a (name) with blanks"), find("1001")
	if parent < 0 || parent > child || tree[child].Parent != shell.Process.Pid || tree[child].Group != shell.Process.Pid || tree[child].Dir != "/" {
		t.Errorf("the tree is %+v", tree)
	}
	if self := tree[0]; self.PID != os.Getpid() || self.Threads < 3 || self.Memory < 1<<20 {
		t.Errorf("this process is %+v", self)
	}
}

func TestTreeOfAProcessThatIsGone(t *testing.T) {
	command := exec.Command("true")
	if err := command.Run(); err != nil {
		t.Fatal(err)
	}
	if tree, err := sampler.New().Tree(command.Process.Pid); !errors.Is(err, os.ErrProcessDone) {
		t.Errorf("got %v, %v", tree, err)
	}
}

func TestListeners(t *testing.T) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s, self := sampler.New(), []sampler.Process{{PID: os.Getpid()}}
	got, err := s.Listeners(self)
	if err != nil || len(got) != 1 || got[0].Address.String() != listener.Addr().String() || got[0].PID != os.Getpid() || !got[0].Ephemeral {
		t.Errorf("listening on %s: %+v, %v", listener.Addr(), got, err)
	}
	_ = listener.Close()
	if got, err := s.Listeners(self); err != nil || len(got) != 0 {
		t.Errorf("after closing: %+v, %v", got, err)
	}
}

func Example() {
	tree, err := sampler.New().Tree(os.Getpid())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tree[0].PID == os.Getpid(), tree[0].Memory > 0)
	// Output: true true
}
