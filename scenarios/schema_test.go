package scenarios

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// validator returns a check of YAML against the published schema, as an editor makes it.
func validator(t *testing.T) func(source string) error {
	var s schema
	if err := json.Unmarshal(Schema(), &s); err != nil {
		t.Fatal(err)
	}
	resolved, err := s.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	return func(source string) error {
		var value any
		if err := yaml.Unmarshal([]byte(source), &value); err != nil {
			t.Fatal(err)
		}
		return resolved.Validate(value)
	}
}

func TestSchemaAcceptsWhatTheLoaderDoes(t *testing.T) {
	validate := validator(t)
	examples, _ := filepath.Glob("../examples/*" + Suffix)
	for _, path := range append(examples, "testdata/everything.yaml", "testdata/pipes.yaml") {
		s, err := Load(path)
		if err != nil {
			t.Fatal(err)
		}
		written, _ := Marshal(s)
		for _, source := range [][]byte{s.Source, written} {
			if err := validate(string(source)); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

func TestSchemaRefusesWhatTheLoaderDoes(t *testing.T) {
	validate := validator(t)
	for _, test := range refused {
		if test.schemaToo && validate(test.source) == nil {
			t.Errorf("the schema accepts %q", test.source)
		}
	}
}

// Each key of the samples is misspelled in turn: both must object, or neither.
func TestSchemaAndLoaderAgreeOnEveryKey(t *testing.T) {
	validate := validator(t)
	source := sample(t, "everything.yaml")
	for _, place := range regexp.MustCompile(`[a-z_]+:[ \n]`).FindAllStringIndex(source, -1) {
		changed := source[:place[0]] + "z" + source[place[0]:]
		_, err := Parse("f", []byte(changed))
		loaderObjects := err != nil && !strings.Contains(err.Error(), "unknown shim")
		if schemaObjects := validate(changed) != nil; loaderObjects != schemaObjects {
			t.Errorf("z%s: the loader says %v, and the schema objects: %v", source[place[0]:place[1]], err, schemaObjects)
		}
	}
}

func TestEveryKeyIsSampledAndDocumented(t *testing.T) {
	samples := sample(t, "everything.yaml") + sample(t, "pipes.yaml")
	var manual string
	for _, page := range []string{"scenarios.md", "stand-ins.md"} {
		text, err := os.ReadFile(filepath.Join("..", "docs", page))
		if err != nil {
			t.Fatal(err)
		}
		manual += string(text)
	}
	var visit func(*schema)
	visit = func(s *schema) {
		if s == nil {
			return
		}
		for name, property := range s.Properties {
			if name != "$schema" && (!strings.Contains(samples, name+":") || !strings.Contains(manual, "`"+name) && !strings.Contains(manual, name+":")) {
				t.Errorf("%s is missing from testdata or from the manual", name)
			}
			visit(property)
		}
		for _, alternative := range append(s.AnyOf, s.Items, s.AdditionalProperties) {
			visit(alternative)
		}
	}
	shared := definitions{}
	visit(language().scenario.schema(shared))
	for _, s := range shared {
		visit(s)
	}
}
