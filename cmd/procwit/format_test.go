package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/compare"
	"github.com/procwit/procwit/internal/testkit"
)

func format1(t *testing.T, name string) string {
	return filepath.Join(testkit.Root(t), "testdata", "format-1", name)
}

// Package authority opens the grant store in the same folder.
func TestAFormat1CaptureOpensWhole(t *testing.T) {
	u, path := testkit.NewUser(t), format1(t, "everything.pwcap")
	u.Expect(0, "verify", path)
	u.Expect(0, "export", path, "-o", "page.html")

	// Later versions may add keys, but every fact that this one showed must stay.
	want := testkit.Decode[any](t, u.Read(format1(t, "everything.json")))
	if diff := cmp.Diff(want, onlyKeysOf(want, testkit.Decode[any](t, u.Expect(0, "show", "--json", path).Stdout))); diff != "" {
		t.Error(diff)
	}
}

func onlyKeysOf(model, value any) any {
	switch value := value.(type) {
	case map[string]any:
		model, _ := model.(map[string]any)
		for key := range value {
			if _, ok := model[key]; !ok {
				delete(value, key)
			} else {
				value[key] = onlyKeysOf(model[key], value[key])
			}
		}
	case []any:
		model, _ := model.([]any)
		for i := range min(len(model), len(value)) {
			value[i] = onlyKeysOf(model[i], value[i])
		}
	}
	return value
}

func TestAFormat1GoldenStillHolds(t *testing.T) {
	text, err := os.ReadFile(format1(t, "everything.golden"))
	if err != nil {
		t.Fatal(err)
	}
	golden, err := compare.ParseGolden("everything.golden", text)
	if err != nil {
		t.Fatal(err)
	}
	result, err := golden.Check(capture.File(format1(t, "everything.pwcap")), compare.Options{Ignore: []capture.Dimension{capture.DimensionProcesses}})
	if err != nil || result.Verdict != compare.Same {
		t.Errorf("against the capture of its time: %+v, %v", result, err)
	}
	testkit.Need(t, "curl")
	testkit.NewTester(t).Expect(0, "test", format1(t, "everything.procwit.yaml"))
}
