package normalize

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Secrets is what a [Masker] hides, beside credentials in URLs and in the
// headers of calls, which it always hides.
type Secrets struct {
	// Values are hidden wherever they occur. An empty one hides nothing.
	Values []string
	// Patterns are matched against one line at a time, both as it was written
	// and without its escape sequences.
	Patterns []*regexp.Regexp
}

// InheritedSecrets picks the secrets among the NAME=VALUE entries that a run
// inherits: the variables named in declared, whatever they hold, and those
// whose name says token, key, secret or password and whose value could be one.
func InheritedSecrets(environ, declared []string) Secrets {
	var secrets Secrets
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if value != "" && (slices.Contains(declared, name) || namesSecret(name) && couldBeSecret(value)) {
			secrets.Values = append(secrets.Values, value)
		}
	}
	return secrets
}

// namesSecret goes by words, so that KEYBOARD and TOKENIZER name none, while
// PGPASSWORD and X-Api-Key do.
func namesSecret(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.ContainsFunc(words, func(word string) bool {
		switch word {
		case "pass", "pat":
			return true
		case "hotkey", "hotkeys", "monkey":
			return false
		}
		word = strings.TrimSuffix(word, "s")
		return slices.ContainsFunc([]string{"token", "key", "secret", "password", "passwd", "passphrase", "credential"},
			func(ending string) bool { return strings.HasSuffix(word, ending) })
	})
}

// couldBeSecret leaves out settings such as KEY=1, MAX_TOKENS=100000 and the
// path of a key file. Masking those would blot out ordinary output.
func couldBeSecret(value string) bool {
	const shortest, shortestNumber = 6, 8
	value = strings.TrimSpace(value)
	switch strings.ToLower(value) {
	case "enabled", "disabled", "default", "required", "optional":
		return false
	}
	if filepath.IsAbs(value) {
		if _, err := os.Lstat(value); err == nil {
			return false
		}
	}
	if strings.Trim(value, "0123456789") == "" {
		return len(value) >= shortestNumber
	}
	return len(value) >= shortest
}
