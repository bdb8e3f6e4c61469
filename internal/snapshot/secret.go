package snapshot

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

// MayHoldSecrets picks the files that are recorded without their content.
func MayHoldSecrets(file string, content []byte) bool {
	dir, name := path.Split(strings.ToLower(file))
	for folder := range strings.SplitSeq(dir, "/") {
		switch folder {
		case ".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", ".password-store", "gcloud":
			return true
		}
	}
	// Prefixes also catch variants and backups, such as .env.local and .npmrc~.
	name = strings.Trim(name, "#~")
	prefixes := []string{
		".env", ".npmrc", ".yarnrc", ".pypirc", ".netrc", "_netrc", ".pgpass", ".my.cnf", ".htpasswd", ".git-credentials",
		".vault-token", ".dockercfg", ".dev.vars", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "kubeconfig",
	}
	if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
		return !strings.HasSuffix(name, ".pub")
	}
	stem, extensions, _ := strings.Cut(strings.TrimPrefix(name, "."), ".")
	if stem == "credentials" || stem == "secrets" {
		return true
	}
	for extension := range strings.SplitSeq(extensions, ".") {
		switch extension {
		case "env", "pem", "key", "ppk", "tfstate", "tfvars":
			return true
		}
	}
	return slices.ContainsFunc([]string{"PRIVATE KEY-----", "PRIVATE KEY BLOCK-----", "PuTTY-User-Key-File-", "AGE-SECRET-KEY-"},
		func(marker string) bool { return bytes.Contains(content, []byte(marker)) })
}
