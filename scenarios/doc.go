// Package scenarios is procwit's scenario language: its types, a strict loader
// and a JSON Schema. docs/scenarios.md describes every key.
//
// A scenario is YAML, and so may be JSON:
//
//	run: [sh, -c, 'printf "Name? "; read name; echo "hello $name"']
//	steps:
//	  - wait: "Name?"
//	  - line: Ada
//	expect:
//	  output: hello Ada
//
// [Load] checks everything that can be checked before a run, and its errors give
// the file, the line, the key and the nearest valid spelling. A value keeps the
// spelling that it was written in, so `line: 010` types three digits.
//
// To build a scenario in Go, begin with [New] and end with [Scenario.Validate].
// Package harness runs it.
package scenarios
