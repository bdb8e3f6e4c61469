//go:build !portable

package sampler_test

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/procwit/procwit/internal/testkit"
	"github.com/procwit/procwit/sampler"
)

func TestReadiness(t *testing.T) {
	python := testkit.Need(t, "python3")
	for script, want := range map[string]sampler.Readiness{
		"os.read(0, 1)":                                     sampler.Ready,
		"open('/dev/tty').read()":                           sampler.Ready,
		"select.select([0], [], [])":                        sampler.Ready,
		"p = select.poll(); p.register(0, 1); p.poll()":     sampler.Ready,
		"e = select.epoll(); e.register(0, 1); e.poll()":    sampler.Ready,
		"time.sleep(1000)":                                  sampler.Idle,
		"select.select([os.pipe()[0]], [], [])":             sampler.Idle,
		"os.read(os.openpty()[1], 1)":                       sampler.Idle,
		"spin()":                                            sampler.Busy,
		"os.read(0, 1) if os.fork() else spin()":            sampler.Listening,
		"os.wait() if os.fork() else os.read(os.dup(0), 1)": sampler.Ready,
	} {
		t.Run(script, func(t *testing.T) {
			master, slave, err := pty.Open()
			if err != nil {
				t.Fatal(err)
			}
			defer master.Close()
			defer slave.Close()
			command := exec.Command(python, "-c", "import os, select, time\ndef spin():\n while True: pass\nos.write(1, b'!')\n"+script)
			command.Stdin, command.Stdout = slave, slave
			command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
			start(t, command)
			terminal, err := slave.Stat()
			if _, readErr := master.Read(make([]byte, 1)); err != nil || readErr != nil {
				t.Fatal(err, readErr)
			}
			s := sampler.New()
			testkit.Eventually(t, "that readiness", func() bool {
				got := s.Readiness(os.Getpid(), terminal)
				if got == sampler.Ready && want != sampler.Ready {
					t.Fatal("it is said to be ready")
				}
				return got == want
			})
		})
	}
}
