package authority

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// SystemPolicy is the administrator's policy file.
const SystemPolicy = "/etc/procwit/policy.yaml"

const maxPolicyBytes = 64 << 10

// loadPolicy reads the system's policy file and the user's. Either may be absent.
func loadPolicy(systemPath, userPath string) (*policy, error) {
	loaded := new(policy)
	var sources []byte
	for _, file := range []trustedFile{{path: systemPath}, {path: userPath, personal: true}} {
		file.maxBytes, file.reason = maxPolicyBytes, PolicyUnusable
		opened, err := file.open()
		if err != nil {
			return nil, err
		}
		if opened == nil {
			continue
		}
		source, _, err := file.read(opened)
		_ = opened.Close()
		if err != nil {
			return nil, err
		}
		ceiling, grants, err := parsePolicy(file, source)
		if err != nil {
			return nil, err
		}
		loaded.ceilings, loaded.grants = append(loaded.ceilings, ceiling), append(loaded.grants, grants...)
		sources = fmt.Appendf(sources, "%q%q", file.path, source)
	}
	if sources != nil {
		digest := sha256.Sum256(sources)
		loaded.version = hex.EncodeToString(digest[:8])
	}
	return loaded, nil
}

// A policyParser keeps the first mistake that it meets, and ignores the rest.
type policyParser struct {
	file trustedFile
	err  error
}

func parsePolicy(file trustedFile, source []byte) (ceiling Ceiling, grants []Grant, err error) {
	ceiling = Ceiling{File: file.path, Network: External, Unconfined: true}
	p, seen := &policyParser{file: file}, false
	for decoder := yaml.NewDecoder(bytes.NewReader(source)); p.err == nil; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return ceiling, nil, file.unusable("%s", strings.TrimPrefix(err.Error(), "yaml: ")).cured("Mend the YAML there.")
		}
		body := document.Content[0]
		if body.Tag == "!!null" {
			continue
		}
		if seen {
			p.fail(body, "Remove the --- line before it.", "a second document begins")
		}
		seen = true
		p.mapping(body, []policyKey{
			{"ceiling", func(node *yaml.Node) { p.ceiling(node, &ceiling) }},
			{"grants", func(node *yaml.Node) { grants = p.grants(node) }},
		})
	}
	return ceiling, grants, p.err
}

func (p *policyParser) ceiling(node *yaml.Node, c *Ceiling) {
	saysUnconfined := false
	p.mapping(node, []policyKey{
		{"capabilities", func(node *yaml.Node) { c.Capabilities = listOf(p, node, p.capability) }},
		{"executables", func(node *yaml.Node) { c.Executables = listOf(p, node, p.path) }},
		{"read", func(node *yaml.Node) { c.Read = listOf(p, node, p.path) }},
		{"write", func(node *yaml.Node) { c.Write = listOf(p, node, p.path) }},
		{"env", func(node *yaml.Node) { c.Env = listOf(p, node, p.variablePattern) }},
		{"network", func(node *yaml.Node) { p.check(node, c.Network.UnmarshalText([]byte(p.text(node)))) }},
		{"unconfined", func(node *yaml.Node) { c.Unconfined, saysUnconfined = p.boolean(node), true }},
	})
	if !saysUnconfined { // an unconfined program would escape these limits
		c.Unconfined = c.Read == nil && c.Write == nil && c.Network == External
	}
}

func (p *policyParser) grants(node *yaml.Node) []Grant {
	if p.file.personal {
		p.fail(node, "Remove them, and use `procwit policy grant`.", "a user's policy can only narrow the ceiling, so it cannot hold grants")
	}
	grants := listOf(p, node, func(node *yaml.Node) Grant {
		grant := Grant{Lifetime: Administrator}
		p.mapping(node, []policyKey{
			{"allow", func(node *yaml.Node) {
				var err error
				grant.Allow, err = parseExtras(listOf(p, node, p.text), p.canonical)
				p.check(node, err)
			}},
			{"project", func(node *yaml.Node) { grant.Project = p.path(node) }},
			{"expires", func(node *yaml.Node) { grant.Expires = p.time(node) }},
		})
		if grant.Allow.count() == 0 {
			p.fail(node, "Give it a list such as `allow: [network=loopback]`.", "the grant allows nothing")
		}
		return grant
	})
	for i := range grants {
		grants[i].ID = "admin-" + strconv.Itoa(i+1)
	}
	return grants
}

type policyKey struct {
	name string
	read func(*yaml.Node)
}

func (p *policyParser) mapping(node *yaml.Node, keys []policyKey) {
	var names []string
	for _, key := range keys {
		names = append(names, key.name)
	}
	cure := "The keys here are " + strings.Join(names, ", ") + "."
	if node.Kind != yaml.MappingNode {
		p.fail(node, cure, "expected keys and values")
		return
	}
	seen := make([]bool, len(keys))
	for entry := range slices.Chunk(node.Content, 2) {
		name := p.text(entry[0])
		switch index := slices.Index(names, name); {
		case index < 0:
			p.fail(entry[0], cure, "unknown key %.80q", name)
		case seen[index]:
			p.fail(entry[0], "Keep one of them.", "%s is given twice", name)
		default:
			seen[index] = true
			keys[index].read(entry[1])
		}
	}
}

// listOf never returns nil, which in a ceiling would mean no limit.
func listOf[T any](p *policyParser, node *yaml.Node, read func(*yaml.Node) T) []T {
	items := []T{}
	if node.Kind != yaml.SequenceNode {
		p.fail(node, "Write a list such as [a, b], or [] for none.", "expected a list")
		return items
	}
	for _, item := range node.Content {
		items = append(items, read(item))
	}
	return items
}

// text takes a value as it is written, so that ~ is the home folder and not YAML's null.
func (p *policyParser) text(node *yaml.Node) string {
	if node.Kind != yaml.ScalarNode {
		p.fail(node, "Write one plain value.", "expected text")
	}
	return node.Value
}

func (p *policyParser) boolean(node *yaml.Node) bool {
	text := strings.ToLower(p.text(node))
	if text != "true" && text != "false" {
		p.fail(node, "Write true or false.", "%.80q is neither true nor false", text)
	}
	return text == "true"
}

func (p *policyParser) time(node *yaml.Node) time.Time {
	text := p.text(node)
	when, err := time.Parse(time.RFC3339, text)
	if err != nil || when.IsZero() {
		p.fail(node, "Write it as 2030-01-31T18:00:00Z.", "%.80q is not a time with a zone", text)
	}
	return when
}

func (p *policyParser) capability(node *yaml.Node) Capability {
	capability := Capability(p.text(node))
	p.check(node, capability.check())
	return capability
}

func (p *policyParser) variablePattern(node *yaml.Node) string {
	pattern := p.text(node)
	if pattern != "*" {
		p.check(node, checkVariable(strings.TrimSuffix(pattern, "*")))
	}
	return pattern
}

func (p *policyParser) path(node *yaml.Node) string {
	path, err := p.canonical(p.text(node))
	p.check(node, err)
	return path
}

func (p *policyParser) canonical(path string) (string, error) {
	home := accountHome // HOME must not move the administrator's limits
	if p.file.personal {
		home = homeDir
	}
	if path = expandHome(path, home); !filepath.IsAbs(path) || strings.Contains(path, "*") {
		return "", badInput("%.200q is not a plain absolute path", path).cured("Begin it with / or ~/, and use no *: a folder includes all below it.")
	}
	return Canonical(path)
}

func (p *policyParser) check(node *yaml.Node, err error) {
	if cause, ok := errors.AsType[*Error](err); ok {
		p.fail(node, cause.cure, "%w", cause.err)
	}
}

func (p *policyParser) fail(node *yaml.Node, cure, format string, args ...any) {
	if p.err == nil {
		p.err = p.file.unusable("line %d: %w", node.Line, fmt.Errorf(format, args...)).cured("%s", cure)
	}
}
