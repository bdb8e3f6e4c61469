package faulty

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// An Object is JSON that is only written.
type Object = map[string]any

// A Message is a frame that has been read.
type Message struct {
	ID     json.RawMessage
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  *struct {
		Code    int
		Message string
		Data    struct {
			Reason    string
			RetryInMS int64 `json:"retry_in_ms"`
		}
	}
	// Frame is the header and the body, byte for byte.
	Frame string `json:"-"`
}

// Read reads one frame, and fails on anything else.
func Read(in *bufio.Reader) (*Message, error) {
	header, length := "", -1
	for line := ""; line != "\r\n"; header += line {
		var err error
		if line, err = in.ReadString('\n'); err != nil {
			return nil, err
		}
		name, value, _ := strings.Cut(strings.ToLower(line), ":")
		if name == "content-length" {
			length, _ = strconv.Atoi(strings.TrimSpace(value))
		} else if name != "content-type" && line != "\r\n" {
			return nil, fmt.Errorf("%q is no header", line)
		}
	}
	body := make([]byte, max(length, 0))
	if _, err := io.ReadFull(in, body); err != nil {
		return nil, err
	}
	m := &Message{Frame: header + string(body)}
	return m, json.Unmarshal(body, m)
}

// Frame puts a header before a body.
func Frame(body string) string { return fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body), body) }

// Encode returns the frame of a message.
func Encode(message Object) string {
	message["jsonrpc"] = "2.0"
	body, err := json.Marshal(message)
	if err != nil {
		panic(err)
	}
	return Frame(string(body))
}
