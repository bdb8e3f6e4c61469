package standin

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/scenarios"
)

// The most that is kept of one request's body, message or shim's input, and of all in a run.
const (
	maxBody   = 1 << 20
	maxBodies = 32 << 20
)

// A call is one use of a stand-in, as routes see it.
type call struct {
	event capture.Call
	*endpoint
	body
	document any // the body as JSON, once parsed
	parsed   bool
}

// A body is what a caller sent. One that was too long has only a summary.
type body struct {
	text    string
	summary string
}

func readBody(reader io.Reader) (body, error) {
	start, err := io.ReadAll(io.LimitReader(reader, maxBody+1))
	if len(start) <= maxBody {
		return body{text: string(start)}, err
	}
	summary, err := summarize(io.MultiReader(bytes.NewReader(start), reader))
	return body{summary: summary}, err
}

func summarize(reader io.Reader) (string, error) {
	digest := sha256.New()
	size, err := io.Copy(digest, reader)
	return fmt.Sprintf("(%d bytes, sha256 %x)", size, digest.Sum(nil)), err
}

// field returns the text of the JSON value at a path such as "user.roles.0".
func (c *call) field(path string) []string {
	if !c.parsed && json.Valid([]byte(c.text)) {
		decoder := json.NewDecoder(strings.NewReader(c.text))
		decoder.UseNumber()
		_ = decoder.Decode(&c.document) // it is valid
	}
	c.parsed = true
	value, found := descend(c.document, path)
	if !found {
		return nil
	}
	if text, ok := value.(string); ok {
		return []string{text}
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it came from JSON
	return []string{strings.TrimSuffix(text.String(), "\n")}
}

func descend(value any, path string) (child any, found bool) {
	first, rest, deeper := strings.Cut(path, ".")
	switch value := value.(type) {
	case map[string]any:
		if child, found = value[path]; found { // a name may itself hold dots
			return child, true
		}
		child, found = value[first]
	case []any:
		if i, err := strconv.Atoi(first); err == nil && 0 <= i && i < len(value) {
			child, found = value[i], true
		}
	}
	if found && deeper {
		return descend(child, rest)
	}
	return child, found
}

// String names the call in a failure.
func (c *call) String() string {
	e := c.event
	target := string(e.Path)
	if e.Query != "" {
		target += "?" + string(e.Query)
	}
	switch {
	case e.StandIn == capture.Shim:
		return e.Argv[0] + " " + shown(strings.Join(e.Argv[1:], " "))
	case e.Method == "":
		return "the message " + shown(string(e.Body)) + " on " + shown(target)
	}
	return e.Method + " " + shown(target)
}

// shown returns a caller's text whole or not at all: a cut could leave a part of
// a secret, which masking would not recognize.
func shown(text string) string {
	const longest = 300
	if len(text) > longest {
		return fmt.Sprintf("(%d bytes)", len(text))
	}
	return text
}

// Fits says whether a call meets a [scenarios.ForCall], [scenarios.ForRequest] or
// [scenarios.ForMessage]. lookup may be nil.
func Fits(condition scenarios.Condition, c capture.Call, lookup scenarios.Lookup) bool {
	switch condition := condition.(type) {
	case scenarios.ForCall:
		return c.StandIn == capture.Shim && condition.Call.Expand(lookup).Matches(c.Argv)
	case scenarios.ForMessage:
		return c.StandIn == capture.WebSocket && c.Method == "" && strings.Contains(string(c.Body), scenarios.Expand(condition.Text, lookup))
	case scenarios.ForRequest:
		path, query, _ := strings.Cut(scenarios.Expand(condition.Target, lookup), "?")
		decoded, _ := url.PathUnescape(string(c.Path))
		return c.Method != "" && (condition.Method == "" || condition.Method == c.Method) &&
			(path == string(c.Path) || path == decoded) && holdsParameters(string(c.Query), query)
	}
	return false
}

func holdsParameters(query, wanted string) bool {
	has, _ := url.ParseQuery(query)
	wants, err := url.ParseQuery(wanted)
	if err != nil {
		return query == wanted
	}
	for name, values := range wants {
		if slices.ContainsFunc(values, func(value string) bool { return !slices.Contains(has[name], value) }) {
			return false
		}
	}
	return true
}
