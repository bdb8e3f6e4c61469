package harness

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/keeper"
)

// carriesData says whether the user has piped or redirected input.
func carriesData(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&fs.ModeCharDevice == 0
}

// readUntil hands each piece of a file to take, until the file or ctx ends or
// take says so. It never sits in a read, which would swallow what is meant for
// whatever runs after procwit.
func readUntil(ctx context.Context, file *os.File, take func([]byte) bool) {
	ended, ending, err := os.Pipe()
	if err != nil {
		return
	}
	defer ended.Close()
	defer ending.Close()
	defer context.AfterFunc(ctx, func() { _ = ending.Close() })()
	buffer := make([]byte, pumpBuffer)
	for watched := []unix.PollFd{{Fd: int32(file.Fd()), Events: unix.POLLIN}, {Fd: int32(ended.Fd()), Events: unix.POLLIN}}; ; {
		if _, err := unix.Poll(watched, -1); errors.Is(err, syscall.EINTR) {
			continue
		} else if err != nil || ctx.Err() != nil {
			return
		}
		if n, _ := file.Read(buffer); n == 0 || !take(buffer[:n]) {
			return
		}
	}
}

// untilEnded returns a context that ends with the command.
func (r *recording) untilEnded() (context.Context, func()) {
	ctx, cancel := context.WithCancel(r.ctx)
	go func() {
		defer cancel()
		select {
		case <-r.program.Done():
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// relayKeys passes the user's keys on. With no user it ends the input whenever
// the command waits for some, as /dev/null would, if the terminal is its stdin.
func (r *recording) relayKeys(isStdin bool) {
	ctx, cancel := r.untilEnded()
	defer cancel()
	if r.console.keyboard == nil {
		for isStdin && r.awaitListening(ctx) {
			_ = r.terminal.write(ctx, []byte{r.terminal.modes().Cc[unix.VEOF]}) // the loop ends with the command
		}
		return
	}
	if !r.console.eager && !r.awaitListening(ctx) {
		return
	}
	r.console.takeKeyboard()
	readUntil(ctx, r.console.keyboard, func(keys []byte) bool {
		m := r.terminal.modes()
		event := capture.Input{Data: capture.Text(keys), Raw: !m.canonical()}
		if m.askingPassword() && (len(keys) > 1 || !m.signals(keys[0])) {
			event.Data, event.Hidden = "", true
		}
		r.addAfterOutput(event)
		return r.terminal.write(ctx, keys) == nil
	})
}

// awaitListening reports whether the command came to wait for terminal input before ctx ended.
func (r *recording) awaitListening(ctx context.Context) bool {
	for start := time.Now(); sleep(ctx, lookAgainAfter(time.Since(start))+5*time.Millisecond); {
		var answered, asked int
		r.look(func() { answered = r.terminal.answered })
		state, unread, err := r.keeper.AwaitReadiness(keeper.Listening, 0)
		r.pumps.drain()
		r.look(func() { asked = r.terminal.asked })
		// What sudo and its like wait for cannot be seen, but their prompt can.
		asking := state == keeper.Unknown && (r.terminal.modes().askingPassword() || time.Since(start) > restPatience)
		if err == nil && !unread && asked == answered && (state >= keeper.Listening || asking) {
			return true
		}
	}
	return false
}

// relayInput gives the command a pipe for the input that the user piped or
// redirected. The function that it returns is told whether the command started.
func (r *recording) relayInput(command *keeper.Command) (func(started bool), error) {
	if !carriesData(r.options.Stdin) && (r.terminal != nil || !inForeground(r.options.Stdin)) {
		return func(bool) {}, nil
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, errNoPipe(err)
	}
	command.Stdin = reader
	return func(started bool) {
		if !started {
			_, _ = reader.Close(), writer.Close()
			return
		}
		r.helpers.Go(func() { r.relayData(reader, writer) })
	}, nil
}

// relayData records only what the command took from the pipe. How much more was
// offered is a matter of timing.
func (r *recording) relayData(reader, writer *os.File) {
	defer reader.Close()
	ctx, cancel := r.untilEnded()
	defer cancel()
	var offered []byte
	recordTaken := func() {
		unread, _ := unix.IoctlGetInt(int(reader.Fd()), unreadBytes) // then all counts as taken
		if taken := len(offered) - unread; taken > 0 {
			r.add(capture.Input{Data: capture.Text(offered[:taken])})
			offered = append(offered[:0], offered[taken:]...)
		}
	}
	stop := context.AfterFunc(ctx, func() { _ = writer.SetWriteDeadline(time.Now()) })
	readUntil(ctx, r.options.Stdin, func(data []byte) bool {
		n, err := writer.Write(data)
		offered = append(offered, data[:n]...)
		recordTaken()
		return err == nil
	})
	stop()
	_ = writer.Close()
	<-ctx.Done()
	recordTaken()
}
