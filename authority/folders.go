package authority

import (
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// StateDir returns the folder of project grants and the audit log. It may not exist yet.
func StateDir() string { return xdgDir("XDG_STATE_HOME", ".local/state") }

// ConfigDir returns the folder of the user's policy. It may not exist.
func ConfigDir() string { return xdgDir("XDG_CONFIG_HOME", ".config") }

// RuntimeDir returns the folder of the daemon's socket. It may not exist yet.
func RuntimeDir() string {
	if base := os.Getenv("XDG_RUNTIME_DIR"); filepath.IsAbs(base) {
		return filepath.Join(base, "procwit")
	}
	return filepath.Join(StateDir(), "run")
}

// xdgDir ignores a relative path, as the XDG specification says to: it would
// put grants inside whatever repository is the current folder.
func xdgDir(variable, belowHome string) string {
	if base := os.Getenv(variable); filepath.IsAbs(base) {
		return filepath.Join(base, "procwit")
	}
	return filepath.Join(homeDir(), belowHome, "procwit")
}

func homeDir() string {
	if home := os.Getenv("HOME"); filepath.IsAbs(home) {
		return home
	}
	return accountHome()
}

var accountHome = sync.OnceValue(func() string {
	if account, err := user.LookupId(strconv.Itoa(os.Getuid())); err == nil && filepath.IsAbs(account.HomeDir) {
		return account.HomeDir
	}
	return "/nonexistent"
})

// CredentialStores returns what the default grant does not let a run read,
// relative to a home folder.
func CredentialStores() []string {
	return []string{
		".ssh", ".gnupg", ".password-store", ".pki", ".local/share/keyrings", "Library/Keychains",
		".aws", ".azure", ".kube", ".oci", ".docker/config.json", ".vault-token", ".terraform.d/credentials.tfrc.json",
		".config/gcloud", ".config/gh", ".config/glab-cli", ".config/op", ".config/rclone", ".config/sops",
		".netrc", ".git-credentials", ".config/git/credentials", ".pgpass", ".my.cnf",
		".npmrc", ".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials",
		".mozilla", ".config/google-chrome", ".config/chromium",
	}
}

// guarded holds the canonical paths that only a grant by name opens.
type guarded struct {
	// all is the credential stores and procwit's own folders.
	all []string
	// own can never be written: a run that wrote there could grant itself anything.
	own []string
	// runtime can never be read either: it holds the daemon's socket.
	runtime []string
}

func findGuarded(stateDir, configDir string) *guarded {
	// This is on every run's path to its start, so each folder is resolved once.
	dirs := map[string]string{"": "/"}
	var canonical func(path string) string
	canonical = func(path string) string {
		resolved, known := dirs[path]
		if !known {
			slash := strings.LastIndexByte(path, '/')
			parent := canonical(path[:slash])
			var err error
			if resolved, err = resolve(parent, path[slash+1:]); err != nil { // then nobody can open it
				resolved = filepath.Join(parent, path[slash+1:])
			}
			dirs[path] = resolved
		}
		return resolved
	}

	g := &guarded{runtime: []string{canonical(RuntimeDir()), "/run/user/" + strconv.Itoa(os.Getuid()) + "/procwit"}}
	g.own = append(g.own, canonical(stateDir), canonical(configDir))
	stores, config := CredentialStores(), os.Getenv("XDG_CONFIG_HOME")
	for _, home := range slices.Compact([]string{homeDir(), accountHome()}) {
		g.own = append(g.own, canonical(home+"/.local/state/procwit"), canonical(home+"/.config/procwit"))
		for _, store := range stores {
			g.all = append(g.all, canonical(home+"/"+store))
			if rest, ok := strings.CutPrefix(store, ".config/"); ok && filepath.IsAbs(config) {
				g.all = append(g.all, canonical(config+"/"+rest))
			}
		}
	}
	g.own = sortedSet(g.own, g.runtime)
	// People disable a store by linking it to /dev/null, which every program needs.
	g.all = sortedSet(slices.DeleteFunc(g.all, func(path string) bool { return path == os.DevNull }), g.own)
	return g
}

// opens says whether a grant of root covers path. A grant of a folder above a
// guarded one does not reach into it.
func (g *guarded) opens(root, path string) bool {
	return Contains(root, path) && !slices.ContainsFunc(g.all, func(store string) bool {
		return Contains(store, path) && !Contains(store, root)
	})
}

func (g *guarded) anyOpens(roots []string, path string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return g.opens(root, path) })
}

// hiddenFrom returns the guarded paths, less what the scope names.
func (g *guarded) hiddenFrom(scope Scope) []string {
	named := slices.Concat(scope.Read, scope.Write)
	var hidden []string
	for _, store := range g.all {
		if slices.Contains(g.own, store) && within(scope.Write, store) {
			hidden = append(hidden, store) // to show it would make it writable
		} else {
			hidden = appendAllBut(hidden, store, named)
		}
	}
	return hidden
}

// appendAllBut appends path or, if something below it is named, the rest of its entries.
func appendAllBut(hidden []string, path string, named []string) []string {
	if slices.Contains(named, path) {
		return hidden
	}
	if !slices.ContainsFunc(named, func(name string) bool { return Contains(path, name) }) {
		return append(hidden, path)
	}
	entries, err := os.ReadDir(path)
	if err != nil && !absent(err) {
		return append(hidden, path)
	}
	for _, entry := range entries {
		if entry.Type()&os.ModeSymlink == 0 { // a link is judged by its target
			hidden = appendAllBut(hidden, filepath.Join(path, entry.Name()), named)
		}
	}
	return hidden
}
