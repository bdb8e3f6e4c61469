package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
)

// echoArgument makes this program a language server that only echoes: on its
// standard input and output, or on the Unix socket that the next argument names.
const echoArgument = "echo-server"

func init() {
	if len(os.Args) < 2 || os.Args[1] != echoArgument {
		return
	}
	if len(os.Args) == 2 {
		echo(newLink(os.Stdin, os.Stdout))
	} else if listener, err := net.Listen("unix", os.Args[2]); err == nil {
		fmt.Println("listening")
		if conn, err := listener.Accept(); err == nil {
			echo(newLink(conn, conn))
		}
	}
	os.Exit(0)
}

// echo answers each request with its own arguments. It parses no JSON, so that the relays are what is timed.
func echo(client *link) {
	for {
		body, err := client.read()
		if err != nil {
			return
		}
		result := []byte("{}")
		if _, rest, found := bytes.Cut(body[:min(len(body), 200)], []byte(`"arguments":`)); found {
			result = body[min(len(body), 200)-len(rest) : bytes.LastIndexByte(body, ']')+1]
		}
		if id := idOf(body); id != nil {
			_ = client.write([]byte(`{"jsonrpc":"2.0","id":`), id, []byte(`,"result":`), result, []byte("}"))
		}
	}
}

// idOf finds a numeric id near the start or the end of a body.
func idOf(body []byte) []byte {
	for _, part := range [][]byte{body[:min(len(body), 40)], body[max(len(body)-20, 0):]} {
		if _, rest, found := bytes.Cut(part, []byte(`"id":`)); found {
			return rest[:bytes.IndexAny(rest, ",}")]
		}
	}
	return nil
}

// A link is one end of a connection that carries the Language Server Protocol.
type link struct {
	in            *bufio.Reader
	out           io.Writer
	body, sending []byte
	ids           int
}

func newLink(in io.Reader, out io.Writer) *link {
	return &link{in: bufio.NewReaderSize(in, 64<<10), out: out}
}

// read returns a body, which the next call overwrites.
func (l *link) read() ([]byte, error) {
	length := 0
	for {
		line, err := l.in.ReadSlice('\n')
		if err != nil {
			return nil, err
		}
		if value, found := bytes.CutPrefix(line, []byte("Content-Length: ")); found {
			length, _ = strconv.Atoi(string(bytes.TrimSpace(value)))
		} else if len(line) == 2 {
			break
		}
	}
	if cap(l.body) < length {
		l.body = make([]byte, length)
	}
	_, err := io.ReadFull(l.in, l.body[:length])
	return l.body[:length], err
}

func (l *link) write(parts ...[]byte) error {
	length := 0
	for _, part := range parts {
		length += len(part)
	}
	l.sending = fmt.Appendf(l.sending[:0], "Content-Length: %d\r\n\r\n", length)
	for _, part := range parts {
		l.sending = append(l.sending, part...)
	}
	_, err := l.out.Write(l.sending)
	return err
}

func (l *link) notify(method, params string) error {
	return l.write([]byte(`{"jsonrpc":"2.0","method":"`+method+`","params":`), []byte(params), []byte("}"))
}

// call returns the body of the reply to a request.
func (l *link) call(method string, params []byte) ([]byte, error) {
	l.ids++
	err := l.write(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":`, l.ids, method), params, []byte("}"))
	for err == nil {
		var body []byte
		if body, err = l.read(); err == nil && !bytes.Contains(body[:min(len(body), 60)], []byte(`"method"`)) {
			return body, nil
		}
	}
	return nil, err
}

// connect starts a language server or a relay, and initializes it in the lab.
func (l *lab) connect(command *exec.Cmd) (_ *link, hangUp func(), err error) {
	in, inErr := command.StdinPipe()
	out, outErr := command.StdoutPipe()
	if err := errors.Join(inErr, outErr, command.Start()); err != nil {
		return nil, nil, err
	}
	server := newLink(out, in)
	hangUp = func() {
		_ = in.Close()
		_ = command.Wait()
	}
	if _, err = server.call("initialize", fmt.Appendf(nil, `{"rootUri":%q,"capabilities":{}}`, "file://"+l.dir)); err == nil {
		err = server.notify("initialized", "{}")
	}
	if err != nil {
		hangUp()
	}
	return server, hangUp, err
}
