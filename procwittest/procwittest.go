// Package procwittest runs a folder of scenarios as subtests of go test.
//
//	func TestCLI(t *testing.T) {
//		procwittest.Run(t, "testdata", procwittest.Options{})
//	}
//
// Each scenario is judged as by `procwit test`, and no procwit binary is needed.
// To write the goldens, run
//
//	go test . -procwit.update
package procwittest

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/harness"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/report"
	"github.com/procwit/procwit/internal/suite"
)

// The prefix keeps clear of an -update flag that the caller may have.
var update = flag.Bool("procwit.update", false, "write the goldens of procwit scenarios") //nolint:forbidigo // this is the door from go test

// Options adjust [Run]. The zero value checks goldens under the default grant.
type Options struct {
	// Path holds folders to put first on the scenarios' PATH, such as the one
	// into which the test has built its program.
	Path []string
	// Allow holds values of --allow, such as "network=loopback".
	Allow []string
	// Update writes goldens, as the flag -procwit.update does.
	Update bool
	// Artifacts is the folder for the captures of failures. The default is a new
	// temporary folder, which is named in the failure and outlives the test.
	Artifacts string
}

// Run runs every *.procwit.yaml below dir as a parallel subtest, named by its
// path from dir without the suffix. Finding none is a failure. As with any
// parallel subtests, they begin once the calling test function has returned, so
// what they need must be removed with [testing.T.Cleanup], and not with defer.
func Run(t *testing.T, dir string, options Options) {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			description := fault.Describe(err)
			t.Fatalf("%s\n%s", description.Message, description.Remedy)
		}
	}
	found, err := suite.Find(dir)
	check(err)
	permits, err := authority.Open(authority.Options{Allow: options.Allow})
	check(err)
	environ, err := withPath(os.Environ(), options.Path)
	check(err)
	for _, note := range report.Leftovers(found) {
		t.Log(note)
	}
	runner := suite.NewRunner(suite.Options{
		Authorize: permits.Authorize, Harness: harness.Options{Environ: environ}, Update: options.Update || *update, Artifacts: options.Artifacts,
	})
	for _, test := range found.Tests {
		t.Run(test.Label, func(t *testing.T) {
			t.Helper()
			t.Parallel()
			runner.Test(t.Context(), []*suite.Test{test}, func(result *suite.Result) {
				details := report.TestDetails(report.Style{}, result, "go test -procwit.update")
				_, _ = t.Output().Write([]byte(details))
				if result.Status == suite.Updated {
					t.Log("wrote", result.Golden)
				} else if !result.Status.OK() {
					t.Fail()
				}
			})
		})
	}
}

func withPath(environ, dirs []string) ([]string, error) {
	var path []string
	for _, dir := range dirs {
		absolute, err := filepath.Abs(dir) // a scenario runs in another folder
		if err != nil {
			return nil, err
		}
		path = append(path, absolute)
	}
	path = append(path, filepath.SplitList(os.Getenv("PATH"))...)
	environ = slices.DeleteFunc(environ, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") })
	return append(environ, "PATH="+strings.Join(path, string(filepath.ListSeparator))), nil
}
