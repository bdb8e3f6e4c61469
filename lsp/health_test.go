package lsp_test

import (
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/procwit/procwit/internal/testkit"
	"github.com/procwit/procwit/internal/testkit/servers"
	"github.com/procwit/procwit/internal/testkit/servers/faulty"
)

func TestBackoffDoubles(t *testing.T) {
	eachDoor(t, func(e *editor) {
		e.limits.BackoffBase, e.limits.BackoffMax = 10*time.Millisecond, 80*time.Millisecond
		e.expectWaits("10ms", "20ms", "40ms", "80ms", "80ms")
	})
}

// expectWaits also checks that no process starts before its wait is over.
func (e *editor) expectWaits(waits ...string) {
	e.start()
	for _, wait := range waits {
		pid, start := e.look("").PID, time.Now()
		e.killProcess(pid)
		e.look("")
		if least, _ := time.ParseDuration(wait); time.Since(start) < least {
			e.t.Errorf("a wait of %s took %s", wait, time.Since(start))
		}
	}
	if got := e.logged(len(waits), " restarts in "); !slices.Equal(got, waits) {
		e.t.Errorf("the waits were %v", got)
	}
}

func TestQuarantine(t *testing.T) {
	eachDoor(t, func(e *editor) {
		e.limits.MaxRestarts, e.limits.RestartWindow = 3, time.Hour
		e.enterQuarantine()
		e.shutDown()
	})
}

func (e *editor) enterQuarantine() {
	e.start()
	e.open(aFile, "before")
	for range 3 {
		e.kill()
	}
	for range 2 {
		outage := e.refused(e.hover(aFile, order{}), requestFailed, "keeps crashing (signal KILL) and is quarantined for").Error.Data
		if outage.Reason != "quarantined" || outage.RetryInMS < 1 || outage.RetryInMS > e.limits.RestartWindow.Milliseconds() {
			e.t.Errorf("the error's data is %+v", outage)
		}
	}
	if n := e.count("window/showMessage"); n != 1 {
		e.t.Errorf("the user was told %d times", n)
	}
}

func TestEditsDuringQuarantineAreKept(t *testing.T) {
	eachDoor(t, func(e *editor) {
		e.limits.MaxRestarts, e.limits.RestartWindow = 1, 300*time.Millisecond
		e.start()
		e.open(aFile, "before")
		e.kill()
		e.leaveQuarantine()
	})
}

func (e *editor) leaveQuarantine() {
	e.edit(aFile, 2, object{"text": "during"})
	e.logged(e.limits.MaxRestarts, " recovered")
	if got := e.look(aFile).Text; got != "during" {
		e.t.Errorf("after the quarantine the server has %q", got)
	}
}

func TestAServerThatHangsInInitializeIsQuarantined(t *testing.T) {
	eachDoor(t, func(e *editor) {
		// No window holds two of these crashes: it is their row that counts.
		e.limits.InitTimeout, e.limits.MaxRestarts, e.limits.RestartWindow = 100*time.Millisecond, 3, 90*time.Millisecond
		e.launch(faulty.Command(faulty.OnInitialize(order{Then: "hang"}))...)
		e.refused(e.request("initialize", object{}), requestFailed, "(no reply to initialize in 100ms) and is quarantined")
		e.pid(4)
		e.expectCrashes(3)
	})
}

func TestAServerThatCannotStartSaysWhy(t *testing.T) {
	eachDoor(t, func(e *editor) {
		e.limits.MaxRestarts = 2
		e.launch(faulty.Command(faulty.OnInitialize(order{Log: "error: no toolchain\n", Then: "crash"}))...)
		e.refused(e.request("initialize", object{}), requestFailed, "error: no toolchain")
	})
}

func TestAHangIsACrash(t *testing.T) {
	eachDoor(t, func(e *editor) {
		e.limits.HangTimeout = 500 * time.Millisecond
		e.start()
		first := e.look("").PID
		if e.result(e.hover("", order{Then: "hang", Once: filepath.Join(e.user.Dir, "hung")})).PID == first {
			e.t.Error("the process that hung has answered")
		}
		e.logged(1, "crashed: it hung")
	})
}

func TestWorkIsNoHang(t *testing.T) {
	eachDoor(t, func(e *editor) {
		e.limits.HangTimeout = 500 * time.Millisecond
		e.start()
		e.result(e.hover("", order{Spin: 3 * e.limits.HangTimeout / 2}))
		e.expectCrashes(0)
	})
}

func TestMemoryLimit(t *testing.T) {
	eachDoor(t, func(e *editor) {
		e.limits.MaxMemory, e.limits.MaxRestarts = 150e6, 1
		e.start()
		e.open(aFile, "kept")
		e.notify("test/grow", order{Grow: 160})
		e.logged(1, "recycled: it used")
		if got := e.look(aFile); got.Text != "kept" || got.PID != e.pid(2) {
			e.t.Errorf("the server has %+v", got)
		}
		e.expectCrashes(0)
	})
}

func TestADeadWorkerIsACrash(t *testing.T) {
	for _, name := range []string{"tsserver.js", "unknown-helper"} {
		t.Run(name, func(t *testing.T) {
			eachDoor(t, func(e *editor) {
				e.start("-worker=" + name)
				e.result(e.hover("", order{Run: []string{"false"}}))
				e.killProcess(e.look("").Worker)
				e.logged(1, "crashed: its worker")
				if e.look("").PID != e.pid(2) {
					e.t.Error("the wrapper was not replaced")
				}
				e.expectCrashes(1)
			})
		})
	}
}

func TestOnlyANamedWorkerCounts(t *testing.T) {
	for named, crashes := range map[string]int{"helper": 1, "another": 0} {
		t.Run(named, func(t *testing.T) {
			eachDoor(t, func(e *editor) {
				e.workers = []string{named}
				e.start("-worker=helper")
				worker := e.look("").Worker
				if worker == 0 || syscall.Kill(worker, syscall.SIGKILL) != nil {
					e.t.Fatal("cannot kill process", worker)
				}
				testkit.Eventually(e.t, "the worker ended", func() bool { return servers.Processes(e.user)[worker] == "" })
				e.logged(crashes, "crashed: its worker helper")
				e.look("")
				e.expectCrashes(crashes)
			})
		})
	}
}

func TestShutdown(t *testing.T) {
	eachDoor(t, func(e *editor) {
		e.start("-worker=stubborn")
		e.shutDown()
		e.expectCrashes(0)
	})
}

func TestShutdownOfAServerThatDiesOfIt(t *testing.T) {
	eachDoor(t, func(e *editor) {
		e.start()
		e.result(e.request("shutdown", order{Then: "crash"}))
		e.refused(e.hover("", order{}), invalidRequest, "shut down")
		e.expectCrashes(0)
	})
}

func TestTheEditorLeavesDuringStartUp(t *testing.T) {
	eachDoor(t, func(e *editor) {
		e.launch(faulty.Command("-worker=stubborn", faulty.OnInitialize(order{Log: "starting\n", Then: "hang"}))...)
		e.request("initialize", object{})
		e.logged(1, "starting")
		if code := e.leave(); code != 1 {
			e.t.Errorf("exit %d without a shutdown", code)
		}
		if left := servers.Processes(e.user); len(left) > 0 {
			e.t.Errorf("these outlived the proxy: %v", left)
		}
	})
}

func TestSignalsToTheProxyLeaveNoServer(t *testing.T) {
	for signal, code := range map[syscall.Signal]int{syscall.SIGKILL: -1, syscall.SIGTERM: 143} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			e := newEditor(t, throughBinary)
			e.start("-worker=stubborn")
			if worker := servers.Processes(e.user)[e.look("").Worker]; !strings.Contains(worker, "stubborn") {
				t.Fatalf("the worker is %q", worker)
			}
			e.notify("test/hang", order{Log: "hanging\n", Then: "hang"})
			e.logged(1, "hanging")
			if err := e.proxy.Signal(signal); err != nil {
				t.Fatal(err)
			}
			servers.ExpectNoProcess(t, e.user)
			if got := e.leave(); got != code {
				t.Errorf("exit %d, want %d", got, code)
			}
		})
	}
}
