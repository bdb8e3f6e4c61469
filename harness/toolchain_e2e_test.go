//go:build e2e

package harness_test

import (
	"testing"

	"github.com/procwit/procwit/internal/testkit"
)

func TestE2EToolchainsWorkUnderTheDefaultGrant(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *trial) {
		for program, source := range map[string]string{
			"git": `
run: git init -q && git add . && git -c user.name=A -c user.email=a@example.com commit -qm ok && git --no-pager log --format=%s
files: {f: x}`,
			"python3": `run: python3 -c 'import multiprocessing as m; print(m.Pool(2).map(str, ["ok"])[0])'`,
			"node":    `run: node -e 'require("child_process").exec("echo ok", (_, out) => console.log(out))'`,
			"gcc": `
run: gcc m.c && ./a.out
files: {m.c: "#include <stdio.h>\nint main(void) { puts(\"ok\"); }"}`,
			"go": `
run: go version && go build && ./m
files: {go.mod: "module m\n", m.go: "package main\nfunc main() { println(\"ok\") }"}`,
			"cargo": `
run: cargo run --offline --quiet
files: {Cargo.toml: "[package]\nname = 'm'\nversion = '0.1.0'\nedition = '2021'", src/main.rs: 'fn main() { println!("ok"); }'}`,
			"vim": `
run: vim f && cat f
steps: [{type: iok}, {press: Escape}, {line: ":wq"}]`,
		} {
			t.Run(program, func(t *testing.T) {
				testkit.Need(t, program)
				r.in(t).pass(source + "\ntimeout: 5m\nexpect: {screen: {regex: '^ok$'}}")
			})
		}
	})
}
