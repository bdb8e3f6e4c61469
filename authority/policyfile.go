package authority

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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
	source, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), source)
	tokens := lexer.Tokenize(strings.ReplaceAll(string(source), "\r\n", "\n"))
	if line := tooDeep(tokens); line > 0 {
		return ceiling, nil, file.unusable("line %d: it is nested too deeply", line).cured("Close the brackets, and keep to lists of plain values.")
	}
	parsed, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		err = fmt.Errorf("line %d: %s", syntax.GetToken().Position.Line, syntax.GetMessage())
	}
	if err != nil {
		return ceiling, nil, file.unusable("%w", err).cured("Mend the YAML there.")
	}
	p, seen := &policyParser{file: file}, false
	for _, document := range parsed.Docs {
		if document.Body == nil || document.Body.Type() == ast.DirectiveType {
			continue
		}
		if seen {
			p.fail(document.Body, "Remove the --- line before it.", "a second document begins")
		}
		seen = true
		p.mapping(document.Body, []policyKey{
			{"ceiling", func(node ast.Node) { p.ceiling(node, &ceiling) }},
			{"grants", func(node ast.Node) { grants = p.grants(node) }},
		})
	}
	return ceiling, grants, p.err
}

// tooDeep returns the line where nesting passes what any policy needs, or 0.
// The parser's time and memory grow with the square of the depth.
func tooDeep(tokens token.Tokens) int {
	const maxDepth, maxColumn = 16, 200
	depth := 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth = max(0, depth-1)
		}
		if depth > maxDepth || (t.Type == token.SequenceEntryType || t.Type == token.MappingKeyType) && t.Position.Column > maxColumn {
			return t.Position.Line
		}
	}
	return 0
}

func (p *policyParser) ceiling(node ast.Node, c *Ceiling) {
	saysUnconfined := false
	p.mapping(node, []policyKey{
		{"capabilities", func(node ast.Node) { c.Capabilities = listOf(p, node, p.capability) }},
		{"executables", func(node ast.Node) { c.Executables = listOf(p, node, p.path) }},
		{"read", func(node ast.Node) { c.Read = listOf(p, node, p.path) }},
		{"write", func(node ast.Node) { c.Write = listOf(p, node, p.path) }},
		{"env", func(node ast.Node) { c.Env = listOf(p, node, p.variablePattern) }},
		{"network", func(node ast.Node) { p.check(node, c.Network.UnmarshalText([]byte(p.text(node)))) }},
		{"unconfined", func(node ast.Node) { c.Unconfined, saysUnconfined = p.boolean(node), true }},
	})
	if !saysUnconfined { // an unconfined program would escape these limits
		c.Unconfined = c.Read == nil && c.Write == nil && c.Network == External
	}
}

func (p *policyParser) grants(node ast.Node) []Grant {
	if p.file.personal {
		p.fail(node, "Remove them, and use `procwit policy grant`.", "a user's policy can only narrow the ceiling, so it cannot hold grants")
	}
	grants := listOf(p, node, func(node ast.Node) Grant {
		grant := Grant{Lifetime: Administrator}
		p.mapping(node, []policyKey{
			{"allow", func(node ast.Node) {
				var err error
				grant.Allow, err = parseExtras(listOf(p, node, p.text), p.canonical)
				p.check(node, err)
			}},
			{"project", func(node ast.Node) { grant.Project = p.path(node) }},
			{"expires", func(node ast.Node) { grant.Expires = p.time(node) }},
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
	read func(ast.Node)
}

func (p *policyParser) mapping(node ast.Node, keys []policyKey) {
	var names []string
	for _, key := range keys {
		names = append(names, key.name)
	}
	cure := "The keys here are " + strings.Join(names, ", ") + "."
	mapping, ok := node.(*ast.MappingNode)
	if !ok {
		p.fail(node, cure, "expected keys and values")
		return
	}
	for _, entry := range mapping.Values {
		name := p.text(entry.Key)
		if index := slices.Index(names, name); index >= 0 {
			keys[index].read(entry.Value)
		} else {
			p.fail(entry.Key, cure, "unknown key %.80q", name)
		}
	}
}

// listOf never returns nil, which in a ceiling would mean no limit.
func listOf[T any](p *policyParser, node ast.Node, read func(ast.Node) T) []T {
	items := []T{}
	sequence, ok := node.(*ast.SequenceNode)
	if !ok {
		p.fail(node, "Write a list such as [a, b], or [] for none.", "expected a list")
		return items
	}
	for _, item := range sequence.Values {
		items = append(items, read(item))
	}
	return items
}

func (p *policyParser) text(node ast.Node) string {
	switch node.(type) {
	case *ast.StringNode, *ast.BoolNode:
		return node.GetToken().Value
	}
	p.fail(node, "Write the value in quotes.", "expected text")
	return ""
}

func (p *policyParser) boolean(node ast.Node) bool {
	text := strings.ToLower(p.text(node))
	if text != "true" && text != "false" {
		p.fail(node, "Write true or false.", "%.80q is neither true nor false", text)
	}
	return text == "true"
}

func (p *policyParser) time(node ast.Node) time.Time {
	text := p.text(node)
	when, err := time.Parse(time.RFC3339, text)
	if err != nil || when.IsZero() {
		p.fail(node, "Write it as 2030-01-31T18:00:00Z.", "%.80q is not a time with a zone", text)
	}
	return when
}

func (p *policyParser) capability(node ast.Node) Capability {
	capability := Capability(p.text(node))
	p.check(node, capability.check())
	return capability
}

func (p *policyParser) variablePattern(node ast.Node) string {
	pattern := p.text(node)
	if pattern != "*" {
		p.check(node, checkVariable(strings.TrimSuffix(pattern, "*")))
	}
	return pattern
}

func (p *policyParser) path(node ast.Node) string {
	text := "~" // which YAML reads as null
	if node.GetToken().Value != text {
		text = p.text(node)
	}
	path, err := p.canonical(text)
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

func (p *policyParser) check(node ast.Node, err error) {
	if cause, ok := errors.AsType[*Error](err); ok {
		p.fail(node, cause.cure, "%w", cause.err)
	}
}

func (p *policyParser) fail(node ast.Node, cure, format string, args ...any) {
	if p.err == nil {
		p.err = p.file.unusable("line %d: %w", node.GetToken().Position.Line, fmt.Errorf(format, args...)).cured("%s", cure)
	}
}
