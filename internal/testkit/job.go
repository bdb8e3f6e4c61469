package testkit

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
)

// patience is how long a test waits for what should take a moment, before it fails.
const patience = time.Minute

// A Job is a procwit that runs beside the test. It is killed when the test ends.
type Job struct {
	*os.Process
	t        testing.TB
	keyboard io.Writer

	mu             sync.Mutex
	stdout, stderr strings.Builder
	unseen         string // of both streams, since the last Await
	grew           chan struct{}
	code           int
	done           chan struct{}
}

// jobStream is one of a job's streams.
type jobStream struct {
	job  *Job
	text *strings.Builder
}

func (s jobStream) Write(p []byte) (int, error) {
	s.job.mu.Lock()
	defer s.job.mu.Unlock()
	s.job.unseen += string(p)
	select {
	case s.job.grew <- struct{}{}:
	default:
	}
	return s.text.Write(p)
}

// Start runs procwit in the background.
func (u *User) Start(args ...string) *Job {
	u.t.Helper()
	return StartJob(u.t, u.Command(args...))
}

// StartJob runs a command in the background.
func StartJob(t testing.TB, command *exec.Cmd) *Job {
	t.Helper()
	j := &Job{t: t, grew: make(chan struct{}, 1)}
	command.Stdout, command.Stderr = jobStream{j, &j.stdout}, jobStream{j, &j.stderr}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	return j.follow(command, func() {})
}

// StartInTerminal runs procwit in the foreground of a new terminal. All that it prints counts as Stdout.
func (u *User) StartInTerminal(args ...string) *Job {
	u.t.Helper()
	command := u.Command(args...)
	terminal, err := pty.StartWithSize(command, &pty.Winsize{Cols: 200, Rows: 50})
	if err != nil {
		u.t.Fatal(err)
	}
	j := &Job{t: u.t, keyboard: terminal, grew: make(chan struct{}, 1)}
	return j.follow(command, func() {
		_, _ = io.Copy(jobStream{j, &j.stdout}, terminal) // it ends in EIO
		_ = terminal.Close()
	})
}

func (j *Job) follow(command *exec.Cmd, drain func()) *Job {
	j.Process, j.done = command.Process, make(chan struct{})
	go func() {
		drain()
		_ = command.Wait() // the code says all
		j.code = command.ProcessState.ExitCode()
		close(j.done)
	}()
	j.t.Cleanup(func() {
		if err := j.Kill(); err == nil || errors.Is(err, os.ErrProcessDone) {
			<-j.done
		}
	})
	return j
}

// Await waits until the job prints text, and returns what it printed from the last Await up to that.
func (j *Job) Await(text string) string {
	j.t.Helper()
	for deadline, ended := time.After(patience), false; ; {
		j.mu.Lock()
		before, after, found := strings.Cut(j.unseen, text)
		if found {
			j.unseen = after
		}
		j.mu.Unlock()
		if found {
			return before + text
		}
		if ended {
			j.t.Fatalf("procwit did not print %q, but:\n%s", text, before)
		}
		select {
		case <-j.grew:
		case <-j.done:
			ended = true
		case <-deadline:
			ended = true
		}
	}
}

// Type presses keys at the job's terminal.
func (j *Job) Type(keys string) {
	j.t.Helper()
	if _, err := io.WriteString(j.keyboard, keys); err != nil {
		j.t.Fatal(err)
	}
}

// Wait waits for the job's end. The code is -1 if it was killed.
func (j *Job) Wait() Result {
	j.t.Helper()
	select {
	case <-j.done:
	case <-time.After(patience):
		_ = j.Kill()
		<-j.done
		j.t.Fatalf("procwit did not end:\n%s%s", &j.stdout, &j.stderr)
	}
	return Result{j.stdout.String(), j.stderr.String(), j.code}
}

// Expect waits for the job's end, and ends the test unless it exits with code.
func (j *Job) Expect(code int) Result {
	j.t.Helper()
	result := j.Wait()
	if result.Code != code {
		j.t.Fatalf("procwit: exit %d, want %d\n%s%s", result.Code, code, result.Stdout, result.Stderr)
	}
	return result
}

// Eventually waits for a change in another process that nothing announces.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened that " + what)
		}
	}
}
