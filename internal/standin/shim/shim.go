// Package shim is the fake command's end of a stand-in. A shim is a link to the
// running binary, and this package's init function takes over a process that
// was started through one: it asks the harness what to do, does it, and exits.
//
// Go initializes a package as soon as its imports are ready. On Linux this one
// imports only syscall, so a shim call does not wait for the rest of the binary
// to initialize. That is why it does without os, strings and encoding/binary.
package shim

import "syscall"

// The links lie in Folder, and the harness listens on Socket beside that folder.
const (
	Folder = "procwit-shims"
	Socket = "shim.sock"
)

// The shim sends one frame of kind Argv, and then obeys the frames that it gets.
// A frame is its kind, the length of its payload in four bytes, and the payload.
const (
	Argv   = 'a' // each word ends in NUL
	Stdin  = 'i' // send all input, unframed, and close that direction
	Stdout = '1'
	Stderr = '2'
	Exit   = 'x' // with the code in one byte
	Signal = 'k' // with the number in one byte

	HeaderSize = 5
)

// Failed is the exit code of a shim that got no answer.
const Failed = 127

// Frame returns a frame.
func Frame(kind byte, payload string) []byte {
	n := len(payload)
	return append([]byte{kind, byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)}, payload...)
}

// PayloadSize reads a frame's header.
func PayloadSize(header [HeaderSize]byte) int {
	return int(header[1])<<24 | int(header[2])<<16 | int(header[3])<<8 | int(header[4])
}

func init() {
	if dir, name := find(); name != "" {
		err := call(dir, name)
		_ = writeAll(syscall.Stderr, []byte("procwit: the stand-in for "+name+" got no answer from its run: "+err.Error()+"\n"))
		syscall.Exit(Failed)
	}
}

// find returns the folder of the socket and the shim's name, if this process is a shim.
func find() (dir, name string) {
	// The path that was executed is right even if the caller changed argv[0] or PATH.
	if dir, name = parseLink(executedPath()); name != "" {
		return dir, name
	}
	// A start by file descriptor has no such path.
	path, _ := syscall.Getenv("PATH")
	for _, entry := range fields(path+":", ':') {
		if _, last := split(entry); last != Folder {
			continue
		}
		if argv := arguments(); len(argv) > 0 {
			link := argv[0]
			if _, name := split(link); name == link {
				link = entry + "/" + name
			}
			if dir, name = parseLink(link); name != "" && syscall.Access(link, 0) == nil {
				return dir, name
			}
		}
	}
	return "", ""
}

func parseLink(path string) (dir, name string) {
	folder, name := split(path)
	if dir, last := split(folder); last == Folder {
		return dir, name
	}
	return "", ""
}

func split(path string) (dir, name string) {
	for i := len(path) - 1; i >= 0; i-- {
		if path[i] == '/' {
			return path[:i], path[i+1:]
		}
	}
	return ".", path
}

// fields returns the pieces of text that each end in terminator.
func fields(text string, terminator byte) (pieces []string) {
	start := 0
	for i := range len(text) {
		if text[i] == terminator {
			pieces, start = append(pieces, text[start:i]), i+1
		}
	}
	return pieces
}

// call returns only if it fails.
func call(dir, name string) error {
	request := append([]byte(name), 0)
	for i, word := range arguments() {
		if i > 0 {
			request = append(append(request, word...), 0)
		}
	}
	socket, err := connect(dir)
	if err == nil {
		err = writeAll(socket, Frame(Argv, string(request)))
	}
	for err == nil {
		var header [HeaderSize]byte
		if err = readFull(socket, header[:]); err != nil {
			break
		}
		payload := make([]byte, PayloadSize(header))
		if err = readFull(socket, payload); err == nil {
			err = obey(socket, header[0], payload)
		}
	}
	return err
}

func connect(dir string) (int, error) {
	path := dir + "/" + Socket
	if len(path) >= len(syscall.RawSockaddrUnix{}.Path) {
		if err := syscall.Chdir(dir); err != nil {
			return 0, err
		}
		path = Socket
	}
	socket, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		_, err = retry(func() (int, error) { return 0, syscall.Connect(socket, &syscall.SockaddrUnix{Name: path}) })
	}
	return socket, err
}

func obey(socket int, kind byte, payload []byte) error {
	switch {
	case kind == Stdin:
		return sendInput(socket)
	case kind == Stdout, kind == Stderr:
		if writeAll(int(kind-'0'), payload) == syscall.EPIPE { //nolint:errorlint // system calls return bare numbers
			die(syscall.SIGPIPE)
		}
		return nil
	case kind == Exit && len(payload) == 1:
		syscall.Exit(int(payload[0]))
	case kind == Signal && len(payload) == 1:
		die(syscall.Signal(payload[0]))
	}
	return syscall.EPROTO
}

func sendInput(socket int) error {
	buffer := make([]byte, 64<<10)
	for {
		n, _ := retry(func() (int, error) { return syscall.Read(syscall.Stdin, buffer) })
		if n <= 0 { // input that cannot be read has ended
			return syscall.Shutdown(socket, syscall.SHUT_WR)
		}
		if err := writeAll(socket, buffer[:n]); err != nil {
			return err
		}
	}
}

// die ends the process by a signal, as it would a program that has no Go runtime.
func die(signal syscall.Signal) {
	_ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{})
	restoreDefault(signal)
	_ = syscall.Kill(syscall.Getpid(), signal)
	for range 1000 { // another thread may be the one to take it
		pause()
	}
	syscall.Exit(128 + int(signal))
}

// retry makes a call block even on a descriptor that the caller left non-blocking.
func retry(call func() (int, error)) (int, error) {
	for {
		n, err := call()
		switch errno, _ := err.(syscall.Errno); errno { //nolint:errorlint // system calls return bare numbers
		case syscall.EINTR:
		case syscall.EAGAIN:
			pause()
		default:
			return n, err
		}
	}
}

func writeAll(fd int, data []byte) error {
	for len(data) > 0 {
		n, err := retry(func() (int, error) { return syscall.Write(fd, data) })
		if err != nil {
			return err
		}
		data = data[n:]
	}
	return nil
}

func readFull(fd int, data []byte) error {
	for len(data) > 0 {
		n, err := retry(func() (int, error) { return syscall.Read(fd, data) })
		if err != nil {
			return err
		}
		if n == 0 {
			return syscall.ECONNRESET
		}
		data = data[n:]
	}
	return nil
}
