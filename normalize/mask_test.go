package normalize

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/procwit/procwit/capture"
)

const secret = "s3cr3t-Value"

func masked(t testing.TB, secrets Secrets, events ...capture.Event) []capture.Event {
	t.Helper()
	var got []capture.Event
	m := NewMasker(capture.SinkFunc(func(_ time.Duration, event capture.Event) error {
		if output, ok := event.(capture.Output); ok {
			output.Data = bytes.Clone(output.Data)
			event = output
		}
		got = append(got, event)
		return nil
	}), secrets)
	for _, event := range events {
		if err := m.Add(0, event); err != nil {
			t.Fatal(err)
		}
	}
	if err := m.Flush(); err != nil {
		t.Fatal(err)
	}
	return got
}

func maskedOutput(t testing.TB, secrets Secrets, stream capture.Stream, text string, writeSize int) string {
	t.Helper()
	var events []capture.Event
	for piece := range slices.Chunk([]byte(text), writeSize) {
		events = append(events, capture.Output{Stream: stream, Data: piece})
	}
	return printed(masked(t, secrets, events...), stream)
}

func printed(events []capture.Event, stream capture.Stream) string {
	var out []byte
	for _, event := range events {
		if output, ok := event.(capture.Output); ok && output.Stream == stream {
			out = append(out, output.Data...)
		}
	}
	return string(out)
}

func TestTerminalOutput(t *testing.T) {
	for _, c := range []struct{ name, secret, text, want string }{
		{"plain", secret, "a s3cr3t-Value b", "a ************ b"},
		{"twice", "abcd", "abcdabcd", "********"},
		{"after a false start", "aab", "aaab", "a***"},
		{"colour inside", secret, "s3c\x1b[1;31mr3t-\x1b(B\x1b[mValue", "***\x1b[1;31m****\x1b(B\x1b[m*****"},
		{"link inside", secret, "s3cr3t\x1b]8;;x\x1b\\-Value", "******\x1b]8;;x\x1b\\******"},
		{"title", secret, "\x1b]0;s3cr3t-Value\a", "\x1b]0;************\a"},
		{"folded", secret, "s3cr3t\r\n-Value", "******\r\n******"},
		{"readline wrap", secret, "s3cr3t \r-Value", "****** \r******"},
		{"zsh wrap", secret, "s3cr3 \r\x1b[Kt\rt-Value", "***** \r\x1b[K*\r*******"},
		{"redrawn double letter", "password", "pas\rssword", "***\r******"},
		{"wrapped in a frame", secret, "│ s3cr3t  │\x1b[5;1H│ -Value │", "│ ******  │\x1b[5;1H│ ****** │"},
		{"several lines", "one two\nthree", "one two\r\nthree", "*** ***\r\n*****"},
		{"wide characters", "密码é1", "密码é1", "******"},
		{"cut short", "ghp_0123456789abcdefghij", "ghp_0123456789abc…", "*****************…"},
		{"quoted", `pa"ss\word`, `"pa\"ss\\word"`, `"************"`},
		{"in a query", "a/b+c=d", "?k=a%2Fb%2Bc%3Dd", "?k=*************"},
		{"only its beginning", secret, "s3cr", "s3cr"},
		{"words are not a wrap", "abcd", "ab cd", "ab cd"},
		{"a column is not a wrap", "1234", "1\r\n2\r\n3\r\n4", "1\r\n2\r\n3\r\n4"},
		{"empty", "", "a b", "a b"},
		{"blank", " \n", "a \n b", "a \n b"},
		{"URL password", "", "https://me:p@ss@host/x", "https://me:****@host/x"},
		{"URL token", secret, "https://0123456789abcdef@host", "https://****************@host"},
		{"URL with colour and a wrap", "", "db://u:\x1b[1mpa \rss@h", "db://u:\x1b[1m** \r**@h"},
		{"URL user", "", "ssh://git@host:22/a@b", "ssh://git@host:22/a@b"},
		{"URL before a prompt", "", "http://host:80 \r\nme@host$", "http://host:80 \r\nme@host$"},
	} {
		for size := 1; size <= len(c.text); size++ {
			got := maskedOutput(t, Secrets{Values: []string{c.secret}}, capture.Terminal, c.text, size)
			if got = strings.ReplaceAll(got, MaskedCell, "*"); got != c.want {
				t.Errorf("%s, in writes of %d: got %q, want %q", c.name, size, got, c.want)
				break
			}
		}
	}
}

func TestPatterns(t *testing.T) {
	secrets := Secrets{Patterns: []*regexp.Regexp{regexp.MustCompile(`key-\d+`), regexp.MustCompile(`^x*$`)}}
	long := strings.Repeat(".", patternWindow-5)
	for text, want := range map[string]string{
		"a key-12 b\n\nkey-3":   "a [secret] b\n\n[secret]",
		"ke\x1b[1my-1 \r2\r\n":  "[secret]\x1b[1m \r\r\n",
		"\x1b]0;key-7\a":        "\x1b]0;[secret]\a",
		long + "key-1234 after": long + "[secret] after",
	} {
		for _, size := range []int{3, 1000, len(text)} {
			if got := maskedOutput(t, secrets, capture.Stdout, text, size); got != want {
				t.Errorf("got %q, want %q", strings.TrimLeft(got, "."), strings.TrimLeft(want, "."))
			}
		}
	}
}

func TestTypedKeysKeepTheirOrder(t *testing.T) {
	var events []capture.Event
	for _, key := range "abc!" {
		events = append(events, capture.Input{Data: capture.Text(key), Raw: true},
			capture.Output{Stream: capture.Terminal, Data: []byte{byte(key)}}, capture.Step{Line: int(key)})
	}
	cell := capture.Output{Stream: capture.Terminal, Data: []byte(MaskedCell)}
	want := append([]capture.Event{capture.Input{Data: Masked, Raw: true}, cell, events[2], cell, events[5], cell}, events[8:]...)
	if diff := cmp.Diff(want, masked(t, Secrets{Values: []string{"abc"}}, events...)); diff != "" {
		t.Error(diff)
	}
}

func TestHalfASecretHoldsBackLittle(t *testing.T) {
	for half, want := range map[int]string{2: "s3", 7: Masked} {
		var out []byte
		passed := 0
		m := NewMasker(capture.SinkFunc(func(_ time.Duration, event capture.Event) error {
			passed++
			out = append(out, printed([]capture.Event{event}, capture.Stdout)...)
			return nil
		}), Secrets{Values: []string{secret}})
		_ = m.Add(0, capture.Output{Stream: capture.Stdout, Data: []byte(secret[:half])})
		for range 6 {
			_ = m.Add(0, capture.Output{Stream: capture.Stderr, Data: make([]byte, 1<<20)})
		}
		_ = m.Add(0, capture.Output{Stream: capture.Stdout, Data: []byte(secret[half:] + ".")})
		if passed != 8 || string(out) != want+"." {
			t.Errorf("after %d bytes: %d events passed, with %q", half, passed, out)
		}
	}
}

// fill puts the secret in every text that v can hold, and returns their count.
func fill(t *testing.T, v reflect.Value) (count int) {
	switch v.Kind() {
	case reflect.String:
		if name := v.Type().Name(); (name == "string" || name == "Text") && v.CanSet() {
			v.SetString("<" + secret + ">")
			return 1
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return fill(t, v.Elem())
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			v.SetBytes([]byte(secret))
			return 1
		}
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		return fill(t, v.Index(0))
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).IsExported() && v.Type().Field(i).Name != "SHA256" {
				count += fill(t, v.Field(i))
			}
		}
	case reflect.Map, reflect.Interface, reflect.Array:
		t.Errorf("the masker does not look inside a %s", v.Type())
	}
	return count
}

// eventKinds reads the format's source, so that a new kind of event is tested at once.
func eventKinds(t *testing.T) (kinds []string) {
	paths, _ := filepath.Glob("../capture/*.go")
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok && f.Name.Name == "Kind" && !strings.HasSuffix(path, "_test.go") {
				kinds = append(kinds, strings.Trim(f.Body.List[0].(*ast.ReturnStmt).Results[0].(*ast.BasicLit).Value, `"`))
			}
		}
	}
	if len(kinds) < 20 {
		t.Fatalf("found only %v", kinds)
	}
	return slices.DeleteFunc(kinds, func(kind string) bool { return kind == "seal" })
}

func TestNoFieldIsMissed(t *testing.T) {
	for _, kind := range eventKinds(t) {
		_, zero, err := capture.ParseLine([]byte(`[0,"`+kind+`",{}]`+"\n"), nil)
		if err != nil {
			t.Fatal(err)
		}
		v := reflect.New(reflect.TypeOf(zero)).Elem()
		texts := fill(t, v)
		event := v.Interface().(capture.Event)
		before, _ := capture.AppendLine(nil, 0, event)
		line, _ := capture.AppendLine(nil, 0, masked(t, Secrets{Values: []string{secret}}, event)[0])
		if bytes.Contains(line, []byte(secret)) || bytes.Count(line, []byte(Masked)) != bytes.Count(before, []byte(secret)) {
			t.Errorf("of %d texts, not all are masked: %s", texts, line)
		}
		if after, _ := capture.AppendLine(nil, 0, event); !bytes.Equal(before, after) {
			t.Errorf("the caller's %s was changed", kind)
		}
	}
}

func TestMaskedFileTellsNothing(t *testing.T) {
	change := func(value string) capture.Event {
		content := capture.Text("token=" + value)
		return masked(t, Secrets{Values: []string{value}}, capture.FileChange{After: &capture.FileState{
			Size: int64(len(content)), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(content))), Content: &content}})[0]
	}
	if diff := cmp.Diff(change("short"), change("a-much-longer-one")); diff != "" {
		t.Error(diff)
	}
}

func TestCallHeaders(t *testing.T) {
	got := masked(t, Secrets{}, capture.Call{Headers: []string{"Accept: a", "Authorization: Bearer x", "Cookie: a=b", "Proxy-Authorization: x", "X-Api-Key: x"}})
	want := capture.Call{Headers: []string{"Accept: a", "Authorization: Bearer [secret]", "Cookie: [secret]", "Proxy-Authorization: [secret]", "X-Api-Key: [secret]"}}
	if diff := cmp.Diff(want, got[0]); diff != "" {
		t.Error(diff)
	}
}

func TestInheritedSecrets(t *testing.T) {
	for entry, want := range map[string]bool{
		"NPM_TOKEN=npm_abcdef": true, "PGPASSWORD=hunter2": true, "apiKey=abcdefgh": true, "DB_PASS=12345678": true,
		"AWS_SECRET_ACCESS_KEY=/no/such+path": true, "PIN=1": true, "PIN=": false,
		"KEY=1": false, "KEYBOARD=dvorak-intl": false, "SSH_AUTH_SOCK=/tmp/agent.1": false, "MAX_TOKENS=100000": false,
		"TOKENIZERS_PARALLELISM=disabled": false, "USE_TOKEN=enabled": false, "KEY_FILE=" + t.TempDir(): false, "PATH=/usr/bin:/bin": false,
	} {
		if got := len(InheritedSecrets([]string{entry}, []string{"PIN"}).Values) == 1; got != want {
			t.Errorf("%s: secret is %v", entry, got)
		}
	}
}

func FuzzNoSecretSurvives(f *testing.F) {
	f.Add("before ", " after", secret, uint64(1))
	f.Add("\x1b]0;", "\x1b[", "aabaab", uint64(2))
	f.Add("x://u:", " \r@h", "é中\xffé", uint64(3))
	f.Fuzz(func(t *testing.T, before, after, value string, seed uint64) {
		if strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' }) || value != strings.TrimSpace(value) ||
			len(value) < 4 || len(value) > 200 || strings.ContainsAny(value, "[]"+MaskedCell) || strings.Contains(Masked, value) {
			t.Skip()
		}
		random := rand.New(rand.NewPCG(seed, 0))
		fillers := []string{"", "\x1b[31m", " \r", "\r\n", "\x1b[2;1H"}
		filler := fillers[random.IntN(len(fillers))]
		letters := strings.Split(value, "")
		cut := 1 + random.IntN(len(letters))
		text := before + strings.Join(letters[:cut], "") + filler + strings.Join(letters[cut:], "") + after
		secrets := Secrets{Values: []string{value}}
		for _, stream := range []capture.Stream{capture.Terminal, capture.Stdout} {
			whole := maskedOutput(t, secrets, stream, text, len(text))
			if pieces := maskedOutput(t, secrets, stream, text, 1+random.IntN(5)); pieces != whole {
				t.Fatalf("%q: whole %q, in pieces %q", text, whole, pieces)
			}
			if stream == capture.Stdout && (!strings.Contains(whole, Masked) || strings.Contains(whole, value)) {
				t.Fatalf("%q became %q", text, whole)
			}
		}
	})
}

func BenchmarkMaskFlood(b *testing.B) {
	var text []byte
	for i := 0; len(text) < 64<<10; i++ {
		text = fmt.Appendf(text, "%7d: the quick brown fox is jumping over the lazy dogs and runs away again\r\n", i)
	}
	for _, values := range [][]string{nil, {"ghp_0123456789abcdef", "npm_0123456789", "AKIA0123456789"}} {
		b.Run(fmt.Sprint(len(values), " secrets"), func(b *testing.B) {
			m := NewMasker(capture.Tee(), Secrets{Values: values})
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				_ = m.Add(0, capture.Output{Stream: capture.Terminal, Data: text})
			}
		})
	}
}
