package query_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/testkit"
	"github.com/procwit/procwit/internal/testkit/servers"
	"github.com/procwit/procwit/internal/testkit/servers/faulty"
	"github.com/procwit/procwit/lsp/catalog"
	"github.com/procwit/procwit/lsp/query"
)

func TestMain(m *testing.M) { faulty.Main(m) }

// A fixture is a project on disk, and a user who asks about it through the real binary.
type fixture struct {
	servers.Project
	t    *testing.T
	user *testkit.User
	dir  string
	try  func(query.Request) (*query.Result, error)
}

func newFixture(t *testing.T, server string) *fixture {
	t.Helper()
	user := testkit.NewUser(t)
	f := &fixture{Project: servers.For(server), t: t, user: user, dir: user.Dir}
	if f.try = f.tryBinary; f.Files != nil {
		user.Env = append(user.Env, f.Env(t)...)
		f.Write(t, f.dir)
	}
	t.Cleanup(func() {
		if t.Failed() {
			log := user.Run("lsp", "log").Stdout
			t.Log(log[max(len(log)-2000, 0):])
		}
		user.Expect(0, "daemon", "stop")
		servers.ExpectNoProcess(t, user)
	})
	return f
}

// use makes the fixture ask from this process, with the user's environment.
func (f *fixture) use(ask query.Asker) {
	for _, variable := range f.user.Env {
		name, value, _ := strings.Cut(variable, "=")
		f.t.Setenv(name, value)
	}
	f.try = func(request query.Request) (*query.Result, error) {
		request.Dir = f.dir
		return query.Run(f.t.Context(), ask, request)
	}
}

func (f *fixture) usePool(options query.Options) *query.Pool {
	pool := query.NewPool(options)
	f.use(pool.Asker(func(launch *catalog.Launch) (*authority.Permit, error) {
		judge, err := authority.Open(authority.Options{})
		if err != nil {
			return nil, err
		}
		return judge.AuthorizeOwn(launch.Request())
	}))
	f.t.Cleanup(pool.Close)
	return pool
}

// tryBinary also checks that the exit code fits the answer.
func (f *fixture) tryBinary(request query.Request) (*query.Result, error) {
	args := []string{"lsp", string(request.Kind), "--json", request.Path, request.Name}
	if request.Line != 0 {
		args[3] += fmt.Sprintf(":%d:%d", request.Line, request.Column)
	}
	ran := f.user.Run(append(slices.DeleteFunc(args, func(arg string) bool { return arg == "" }), request.Paths...)...)
	var answer struct {
		query.Result
		Error *fault.Description
	}
	err, code := json.Unmarshal([]byte(ran.Stdout), &answer), 0
	switch {
	case answer.Error != nil:
		err, code = answer.Error.Err(), map[string]int{fault.Usage: 2, fault.Input: 2, fault.Permission: 4, fault.Unavailable: 5, fault.System: 5}[answer.Error.Category]
	case answer.Unconfirmed != "":
		code = 3
	case slices.ContainsFunc(answer.Diagnostics, func(d query.Diagnostic) bool { return d.Severity == query.SeverityError }):
		code = 1
	}
	if ran.Code != code {
		f.t.Errorf("%v: exit %d, want %d\n%s%s", args, ran.Code, code, ran.Stdout, ran.Stderr)
	}
	return &answer.Result, err
}

// status returns that of the daemon's one server.
func (f *fixture) status() query.Status {
	f.t.Helper()
	var all struct{ Servers []query.Status }
	if err := json.Unmarshal([]byte(f.user.Expect(0, "lsp", "status", "--json").Stdout), &all); err != nil || len(all.Servers) != 1 {
		f.t.Fatalf("the servers are %+v: %v", all, err)
	}
	return all.Servers[0]
}

func (f *fixture) write(name, content string) { f.user.Write(name, content) }

// run returns a confirmed answer.
func (f *fixture) run(request query.Request) *query.Result {
	f.t.Helper()
	result, err := f.try(request)
	if err != nil || result.Unconfirmed != "" {
		f.t.Fatalf("%+v: %v %+v", request, err, result)
	}
	return result
}

// at returns a request about the first occurrence of a name in a file.
func (f *fixture) at(kind query.Kind, file, name string) query.Request {
	content, err := os.ReadFile(filepath.Join(f.dir, file))
	if err != nil {
		f.t.Fatal(err)
	}
	line, column := servers.Find(strings.TrimPrefix(string(content), "\uFEFF"), name)
	return query.Request{Kind: kind, Path: file, Line: line, Column: column}
}

// place spells where greet first occurs in a file.
func (f *fixture) place(file string) string {
	request := f.at("", file, "greet")
	return fmt.Sprintf("%s:%d:%d", file, request.Line, request.Column)
}

// expect checks that a question about the call of greet finds greet in just those files.
func (f *fixture) expect(kind query.Kind, files ...string) {
	f.t.Helper()
	var got, want []string
	for _, l := range f.run(f.at(kind, f.Main, "greet")).Locations {
		got = append(got, fmt.Sprintf("%s:%d:%d", strings.TrimPrefix(l.Path, f.dir+"/"), l.Line, l.Column))
	}
	for _, file := range files {
		want = append(want, f.place(file))
	}
	slices.Sort(want)
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Fatalf("%s (-want +got):\n%s", kind, diff)
	}
}

// errors returns the messages of the errors in Main, each with its line.
func (f *fixture) errors() string {
	f.t.Helper()
	var all string
	for _, d := range f.run(query.Request{Kind: query.Diagnostics, Paths: []string{f.Main}}).Diagnostics {
		if d.Severity == query.SeverityError {
			all += d.Message + " @ " + d.Text + "\n"
		}
	}
	return all
}

// followEdits checks that diagnostics reflect the edit just made, which is in turn to Main and to the library.
func (f *fixture) followEdits(edits int) {
	f.t.Helper()
	for i := range edits {
		name, want := fmt.Sprintf("missing%03d", i), ""
		switch i % 5 {
		case 0, 1: // twice, so that an old error cannot pass for the new one
			f.write(f.Main, f.Files[f.Main]+fmt.Sprintf(f.Mistake, name))
			want = name
		case 2:
			f.write(f.Main, f.Files[f.Main])
		case 3:
			f.write(f.Library, strings.Replace(f.Files[f.Library], "greet", "hello", 1))
			want = "greet"
		case 4:
			f.write(f.Library, f.Files[f.Library])
		}
		got := f.errors()
		if message, _, _ := strings.Cut(got, " @ "); (got == "") != (want == "") || !strings.Contains(message, want) {
			f.t.Fatalf("edit %d: errors are %q, want one about %q", i, got, want)
		}
	}
}

// followFiles checks that files which were never opened count: moved text, a new file and a deleted one.
func (f *fixture) followFiles(rounds int) {
	f.t.Helper()
	for i := range rounds {
		f.write(f.Library, strings.Repeat("\n", i+1)+f.Files[f.Library])
		f.expect(query.Definition, f.Library)
		if f.Caller == "" {
			continue
		}
		f.write(f.Caller, f.CallerText)
		f.expect(query.References, f.Library, f.Main, f.Caller)
		f.write(f.Caller, "\n"+f.CallerText)
		f.expect(query.References, f.Library, f.Main, f.Caller)
		if err := os.Remove(filepath.Join(f.dir, f.Caller)); err != nil {
			f.t.Fatal(err)
		}
		f.expect(query.References, f.Library, f.Main)
	}
}

// askEverything puts each kind of question once.
func (f *fixture) askEverything() {
	f.t.Helper()
	f.expect(query.References, f.Library, f.Main)
	f.expect(query.Callers, f.Main)
	if hover := *f.run(f.at(query.Hover, f.Main, "greet")).Hover; !strings.Contains(hover, "It says hello") {
		f.t.Errorf("hover is %q", hover)
	}
	for _, request := range []query.Request{{Kind: query.Symbols, Path: f.Library}, {Kind: query.Search, Name: "greet"}} {
		symbols := f.run(request).Symbols
		if len(symbols) == 0 || !strings.HasPrefix(symbols[0].Name, "greet") || symbols[0].Kind != "function" || !strings.Contains(symbols[0].Text, "greet") {
			f.t.Errorf("%s gives %+v", request.Kind, symbols)
		}
	}
	rename := f.at(query.Rename, f.Main, "greet")
	rename.Name = "welcome"
	edits := f.run(rename).Edits
	for _, edit := range edits {
		_, line, _ := strings.Cut(edit.Diff[strings.Index(edit.Diff, "@@"):], "\n-")
		line, _, _ = strings.Cut(line, "\n")
		if !strings.Contains(edit.Diff, "\n+"+strings.Replace(line, "greet", "welcome", 1)+"\n") {
			f.t.Errorf("the rename's diff is\n%s", edit.Diff)
		}
	}
	if len(edits) != 2 {
		f.t.Errorf("the rename changes %d files", len(edits))
	}
}
