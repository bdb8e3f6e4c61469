package capture

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"
)

// seal is the last line of a capture that was closed.
type seal struct {
	Digest string `json:"digest"`
	// Complete is false when the run was cut short, though the file is whole.
	Complete bool `json:"complete"`
}

func (seal) Kind() string { return "seal" }

// AppendLine appends an event to out as one line of the format.
func AppendLine(out []byte, at time.Duration, event Event) ([]byte, error) {
	out = strconv.AppendInt(append(out, '['), at.Microseconds(), 10)
	out = append(append(append(out, `,"`...), event.Kind()...), `",`...)
	if output, ok := event.(Output); ok && output.Command == 0 {
		// Nearly all bytes of a capture take this path; encoding/json would scan them twice more.
		out = append(append(append(out, `{"stream":"`...), output.Stream...), `","data":`...)
		return append(appendQuoted(out, output.Data), "}]\n"...), nil
	}
	body, err := json.Marshal(event)
	return append(append(out, body...), "]\n"...), err
}

var errBadLine = errors.New("not of the form [time, kind, body]")

// ParseLine reads a line that [AppendLine] made. The bytes of an [Output] may
// be stored in scratch.
func ParseLine(line, scratch []byte) (time.Duration, Event, error) {
	rest, opened := bytes.CutPrefix(line, []byte("["))
	rest, closed := bytes.CutSuffix(rest, []byte("]\n"))
	number, rest, _ := bytes.Cut(rest, []byte(`,"`))
	kind, body, named := bytes.Cut(rest, []byte(`",`))
	micros, err := strconv.ParseInt(string(number), 10, 64)
	if !opened || !closed || !named || err != nil || micros < 0 || micros > math.MaxInt64/1000 {
		return 0, nil, errBadLine
	}
	event, err := parseBody(string(kind), body, scratch)
	return time.Duration(micros) * time.Microsecond, event, err
}

func parseBody(kind string, body, scratch []byte) (Event, error) {
	switch kind {
	case "output":
		return parseOutput(body, scratch)
	case "call":
		return parse[Call](body)
	case "checkpoint":
		return parse[Checkpoint](body)
	case "cleanup_incomplete":
		return parse[CleanupIncomplete](body)
	case "command":
		return parse[Command](body)
	case "crash":
		return parse[Crash](body)
	case "ended":
		return parse[Ended](body)
	case "exec":
		return parse[Exec](body)
	case "executable":
		return parse[Executable](body)
	case "exit":
		return parse[Exit](body)
	case "failure":
		return parse[Failure](body)
	case "file":
		return parse[FileChange](body)
	case "fork":
		return parse[Fork](body)
	case "gap":
		return parse[Gap](body)
	case "header":
		return parse[Header](body)
	case "input":
		return parse[Input](body)
	case "leak":
		return parse[Leak](body)
	case "listen":
		return parse[Listen](body)
	case "notice":
		return parse[Notice](body)
	case "resize":
		return parse[Resize](body)
	case "scenario":
		return parse[Scenario](body)
	case "seal":
		return parse[seal](body)
	case "signal":
		return parse[Signal](body)
	case "step":
		return parse[Step](body)
	case "temp":
		return parse[TempNames](body)
	case "usage":
		return parse[Usage](body)
	}
	return nil, fmt.Errorf("unknown kind of event %.40q", kind)
}

func parse[E Event](body []byte) (Event, error) {
	var event E
	err := json.Unmarshal(body, &event)
	return event, err
}

func parseOutput(body, scratch []byte) (Event, error) {
	for _, stream := range [...]Stream{Terminal, Stdout, Stderr} {
		quoted, opened := bytes.CutPrefix(body, []byte(`{"stream":"`+stream+`","data":`))
		if quoted, closed := bytes.CutSuffix(quoted, []byte("}")); opened && closed {
			data, err := appendUnquoted(scratch[:0], quoted)
			return Output{Stream: stream, Data: data}, err
		}
	}
	return parse[Output](body)
}
