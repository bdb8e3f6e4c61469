package export

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html"
	"io"
	"io/fs"
	"strings"

	"github.com/procwit/procwit/capture"
)

//go:embed viewer
var viewer embed.FS

// An Input is a run, and the name that the page gives it.
type Input struct {
	Name   string
	Source capture.Source
}

type page struct {
	Runs []*run `json:"runs"`
}

// HTML writes a viewer for one run: a single file that makes no request.
func HTML(w io.Writer, input Input) (capture.Integrity, error) {
	recorder := newRecorder(pageBudget)
	integrity, err := capture.Replay(input.Source, recorder)
	if err != nil {
		return integrity, err
	}
	shown := recorder.finish(input.Name, integrity)
	return integrity, page{Runs: []*run{shown}}.write(w, shown.Title)
}

func (p page) write(w io.Writer, title string) error {
	style, script := assets("*.css"), assets("*.js")
	// The policy lets only this style and this script run, whatever the data holds.
	policy := "default-src 'none'; img-src data:; base-uri 'none'; style-src " + policyHash(style) + "; script-src " + policyHash(script)
	_, err := strings.NewReplacer(
		"{{policy}}", policy, "{{title}}", html.EscapeString(title), "{{style}}", style, "{{script}}", script, "{{data}}", string(encode(p)),
	).WriteString(w, assets("page.html"))
	return err
}

// assets joins the viewer's files that match, in the order of their names.
func assets(pattern string) string {
	var joined []byte
	names, _ := fs.Glob(viewer, "viewer/"+pattern) // the patterns are constant
	for _, name := range names {
		text, _ := viewer.ReadFile(name) // it was just listed
		joined = append(joined, text...)
	}
	// A browser hashes the text after turning a checkout's CRLF into LF.
	return strings.ReplaceAll(string(joined), "\r\n", "\n")
}

func policyHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
