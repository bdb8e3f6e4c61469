package testkit

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/procwit/procwit/internal/fault"
)

// Decode returns what a JSON text holds, or ends the test.
func Decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

// Contains fails the test unless text holds each of parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("no %q in:\n%s", part, text)
		}
	}
}

// Refused runs procwit with --json, and ends the test unless it exits with code,
// for that reason, and gives a remedy.
func (u *User) Refused(code int, reason string, args ...string) fault.Description {
	u.t.Helper()
	described := Decode[struct{ Error fault.Description }](u.t, u.Expect(code, append([]string{"--json"}, args...)...).Stdout).Error
	if described.Reason != reason || described.Remedy == "" {
		u.t.Fatalf("procwit %s: got %+v, want the reason %q and a remedy", strings.Join(args, " "), described, reason)
	}
	return described
}

// With returns the same user with more variables, each as NAME=VALUE.
func (u *User) With(variables ...string) *User {
	other := *u
	other.Env = append(slices.Clip(u.Env), variables...)
	return &other
}

// In returns the same user in another folder.
func (u *User) In(dir string) *User {
	other := *u
	other.Dir = dir
	return &other
}

// WriteConfig writes a file in the user's procwit configuration folder.
func (u *User) WriteConfig(name, content string) string {
	u.t.Helper()
	return WriteFile(u.t, u.Getenv("XDG_CONFIG_HOME"), "procwit/"+name, content)
}
