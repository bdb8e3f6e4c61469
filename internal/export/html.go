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
	"github.com/procwit/procwit/compare"
)

//go:embed viewer
var viewer embed.FS

// An Input is a run, and the name that the page gives it.
type Input struct {
	Name   string
	Source capture.Source
}

type page struct {
	Runs       []*run      `json:"runs"`
	Comparison *comparison `json:"comparison"`
}

// HTML writes a viewer for one run, or for two side by side: a single file that makes no request.
func HTML(w io.Writer, inputs []Input, options compare.Options) ([]capture.Integrity, error) {
	var result *compare.Result
	wanted := make([]*sought, len(inputs))
	if len(inputs) == 2 {
		var err error
		if result, err = compare.Captures(inputs[0].Source, inputs[1].Source, options); err != nil {
			return nil, err
		}
		if first := result.First; first != nil {
			for side, spot := range []compare.Spot{first.A, first.B} {
				wanted[side] = &sought{dimension: first.Dimension, section: first.Section, spot: spot}
			}
		}
	}
	var p page
	var recorders []*recorder
	var integrities []capture.Integrity
	for side, input := range inputs {
		r := newRecorder(pageBudget/len(inputs), wanted[side])
		integrity, err := capture.Replay(input.Source, r)
		if err != nil {
			return nil, err
		}
		p.Runs, recorders, integrities = append(p.Runs, r.finish(input.Name, integrity)), append(recorders, r), append(integrities, integrity)
	}
	if result != nil {
		p.Comparison = comparisonOf(result, recorders)
		if err := findTokens(p.Runs, recorders, options.Rules); err != nil {
			return nil, err
		}
	}
	return integrities, p.write(w, p.Runs[0].Title)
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
