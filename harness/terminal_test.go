package harness_test

import (
	"strings"
	"testing"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/compare"
	"github.com/procwit/procwit/internal/testkit"
)

func TestOutputOfAProgramThatExitsAtOnceIsWhole(t *testing.T) {
	r := parallel(t)
	text := strings.Repeat("0123456789", 2000)
	r.write("text", text)
	for run := range 500 {
		if got := r.pass(`run: [cat, "${HERE}/text"]`).output(); got != text {
			t.Fatalf("run %d kept %d of %d bytes", run, len(got), len(text))
		}
	}
}

func TestScenariosThatPass(t *testing.T) {
	t.Parallel()
	for name, source := range map[string]string{
		"a character split across writes": `
run: printf '\342'; sleep 0.05; printf '\200\224'
steps: [wait: —]
expect: {screen: {equals: —}}`,
		"wide characters": `
run: printf '中文\033[5Gx'
expect: {screen: {equals: 中文x}}`,
		"a title": `
run: printf '\033]0;✳ busy\007'
expect: {screen: {equals: ""}, output: {equals: ""}}`,
		"a position query": `
run: stty raw -echo; printf 'ab\033[6n'; reply=$(dd bs=1 count=6 2>/dev/null); stty sane; echo "${reply#?}"
expect: {output: "[1;3R"}`,
		"a query before echo is turned off": `
run: printf '\033[6n'; sleep 0.05; stty raw -echo; dd bs=1 count=6 >/dev/null 2>&1; printf done
expect: {screen: {equals: done}}`,
		"queries whose replies are never read": `
run: stty raw -echo; yes "$(printf '\033[5n')" | head -n 100000; echo end
expect: {output: end}`,
		"sequences with absurd numbers": `
run: printf 'x\033[999999999b\033[-5@\033[1;30r\033[M\033c\033]0;'; head -c 3000000 /dev/zero | tr '\0' y; printf '\007end'
expect: {screen: {equals: end}}`,
		"a line longer than the terminal holds": `
run: [wc, -c]
steps: [{line: ` + strings.Repeat("x", 10000) + `}, {eof: true}]
expect: {output: {equals: "10001\n"}}`,
		"the end of input after half a line": `
run: [wc, -c]
steps: [{type: abc}, {eof: true}]
expect: {output: {equals: "3\n"}}`,
		"a screen that scrolled": `
run: [seq, "10"]
terminal: 80x5
steps: [wait: {screen: "9"}]
expect: {screen: {equals: "7\n8\n9\n10"}}`,
		"a spinner is not stable": `
run: for c in 1 2 3 4 5 6 7 8 9 a b c; do printf '\r%s' $c; sleep 0.05; done; printf '\rdone'; read x
stable_for: 600ms
steps: [{wait: {until: stable}}, {checkpoint: stable, at: 0ms}, {line: ""}]
expect: {order: [done, {checkpoint: stable}]}`,
		"what the program repeats is output": `
run: [cat]
steps: [{line: hello}, {wait: hello}, {eof: true}]
expect: {output: {equals: "hello\n"}}`,
		"an answer begins a line after its prompt": `
run: "printf 'Name: '; read n; echo hi $n"
steps: [{line: Ann}]
expect: {output: {equals: "Name: \nhi Ann\n"}}`,
		"waits consume": `
run: echo a; echo b; echo a
steps: [{wait: a}, {wait: b}, {wait: a}]`,
		"a saved value is whole": `
run: printf 'port 36'; i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done; echo 105; read x; test "$x" = 36105
stable_for: 500ms
steps: [{wait: {regex: 'port (\d+)', as: PORT}}, {line: "${PORT}"}]`,
		"a wait far into the output": `
run: seq 3000000
timeout: 5m
steps: [{wait: "\n5\n"}, {wait: {regex: '^1500000$'}}, {wait: "\n2999999\n"}]
expect: {output: {contains: "\n1000000\n1000001\n", lacks: x, regex: '2000000\n2000001$'}}`,
		"Ctrl+C": `
run: trap 'echo caught; exit 0' INT; sleep 30 & wait
steps: [press: Ctrl+C]
expect: {output: {equals: "caught\n"}, leaks: allow}`,
		"a signal": `
run: [sleep, "30"]
steps: [signal: TERM]
expect: {exit: TERM}`,
		"stop, and a program that ignores it": `
run: trap '' TERM; sleep 30
steps: [stop: {grace: 50ms}]`,
		"gone": `
run: printf busy; read x; printf '\033[2J'; read x
steps: [{wait: {screen: busy}}, {line: ""}, {wait: {gone: busy}}, {line: ""}]`,
		"a click": `
run: stty raw -echo; printf 'one two\033[?1000h\033[?1006h'; dd bs=1 count=9 2>/dev/null | tr -d '\033'
steps: [click: two]
expect: {output: "[<0;5;1M"}`,
		"a bracketed paste": `
run: stty raw -echo; printf '\033[?2004h'; dd bs=1 count=14 2>/dev/null | tr -d '\033'
steps: [paste: hi]
expect: {output: "[200~hi[201~"}`,
		"keys in the mode that the program sets": `
run: sleep 0.05; printf '\033[?1h'; stty raw -echo; dd bs=1 count=3 2>/dev/null | tr -d '\033'
steps: [press: Up]
expect: {output: OA}`,
		"input at a time": `
run: sleep 0.2; read x; echo got $x
steps: [{line: early, at: 0ms}]
expect: {output: {equals: "got early\n"}}`,
		"repeat and choose": `
run: for page in 1 2 3; do sleep 0.02; printf 'more? '; read x; done; printf 'Overwrite? '; read x; echo "said $x"
steps:
  - repeat: {until: {screen: Overwrite}, max: 5, steps: [line: "y"]}
  - choose: [{when: never, steps: [line: wrong]}, {when: Overwrite, steps: [line: "n"]}, {when: {until: exit}}]
expect: {output: said n}`,
		"pipes": `
run: sort; echo oops >&2; test -t 1 || exit 3
terminal: false
stdin: "b\na\n"
expect: {exit: 3, stdout: {equals: "a\nb\n"}, stderr: {equals: "oops\n"}, output: [oops, "a\nb"]}`,
		"a dialogue on pipes": `
run: [cat]
terminal: false
stdin: "first\n"
steps: [{wait: first}, {line: second}, {wait: second}]
expect: {stdout: {equals: "first\nsecond\n"}}`,
		"a file wait": `
run: sleep 0.05; echo half >f; sleep 0.05; echo whole >>f; read x
steps: [{wait: {file: f, contains: whole}}, {exec: [cat, f], expect: {stdout: {equals: "half\nwhole\n"}}}, {line: ""}]`,
		"a side command after the end": `
run: echo made >f
steps: [{wait: {until: exit}}, {exec: cat f -; exit 4, stdin: more, expect: {exit: 4, output: "made\nmore"}}]
expect: {files: {f: {equals: "made\n", mode: 644}, g: false}}`,
	} {
		t.Run(name, func(t *testing.T) { parallel(t).pass(source) })
	}
}

func TestScenariosThatFail(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ source, reason string }{
		"the echo is not output":  {"run: cat >/dev/null\nsteps: [{line: hello}, {wait: hello, timeout: 200ms}]", "timed out after 200ms (the step's timeout)"},
		"the program has ended":   {"run: exit 7\ntimeout: 1h\nsteps:\n  - wait: never", "test:4: wait: never\n  the program has ended (exit 7)"},
		"only a daemon is left":   {"run: sleep 1000 &\ntimeout: 1h\nsteps: [wait: never]", "the program has ended (exit 0)"},
		"no branch can be met":    {"run: exit\ntimeout: 1h\nsteps: [choose: [{when: a}, {when: {screen: b}}, {when: {file: c}}]]", "has ended"},
		"a match is used up":      {"run: echo a\nsteps: [{wait: a}, {wait: a}]", "has ended"},
		"input after the end":     {"run: exit\nsteps: [{wait: {until: exit}}, {line: hi}]", "has ended"},
		"a program that goes on":  {"run: [cat]\ntimeout: 200ms", "the program did not end"},
		"silence":                 {"run: [sleep, '30']\nidle_timeout: 100ms", "no output for 100ms"},
		"the default status":      {"run: exit 2", "it ended with exit 2, not exit 0"},
		"a crash before the stop": {"run: exit 2\nsteps: [{wait: {until: exit}}, {stop: true}]", "it ended with exit 2"},
		"too many rounds":         {"run: [cat]\nsteps: [repeat: {until: never, max: 2, steps: [line: x]}]", "still not met after 2 rounds"},
		"the inner step is named": {"run: exit\nsteps:\n  - repeat:\n      max: 2\n      steps:\n        - wait: inner", "test:6: wait: inner"},
		"no mouse":                {"run: echo hi; cat\nsteps: [click: hi]", "has not asked for the mouse"},
		"a side command fails":    {"run: [cat]\nsteps: [exec: echo why >&2; false]", `its stderr ends "why\n"`},
		"a side command is slow":  {"run: [cat]\nsteps: [{exec: [sleep, '30'], timeout: 50ms}]", "timed out"},
		"a side command is gone":  {"run: [cat]\nsteps: [exec: [no-such-program]]", "is not on PATH"},
		"text that must not be":   {"run: seq 5; echo an error; seq 500000\nexpect: {output: {lacks: error}}", `it occurs in the line "an error"`},
		"output that differs":     {"run: seq 200\nexpect: {output: {equals: \"1\\n2\\nx\\n\"}}", `line 3 is "3\n", not "x\n"`},
		"an anchor is no cut":     {"run: printf a; head -c 5000000 /dev/zero | tr '\\0' x\nexpect: {output: {regex: '\\Ax'}}", "not found"},
		"a missing file":          {"run: touch other\nexpect: {files: {f: true}}", "it does not exist; the run made other"},
		"a FIFO has no content":   {"run: mkfifo f\nexpect: {files: {f: x}}", "is not a regular file"},
		"a wrong order":           {"run: echo a; echo b\nexpect: {order: [b, a]}", "did not occur after"},
	} {
		t.Run(name, func(t *testing.T) { parallel(t).fail(c.source, c.reason) })
	}
}

func TestTwoRunsThatTimedOutAreNotTheSame(t *testing.T) {
	r := parallel(t)
	const source = "{run: [sleep, '1000'], timeout: 10ms}"
	result, err := compare.Captures(capture.File(r.fail(source).path), capture.File(r.fail(source).path), compare.Options{})
	if err != nil || result.Verdict != compare.Inconclusive {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestBytesThatAreNotTextAreKept(t *testing.T) {
	if got := parallel(t).pass(`run: printf '\377\376\0'`).output(); got != "\xff\xfe\x00" {
		t.Errorf("got %q", got)
	}
}

func TestResizeReachesPython(t *testing.T) {
	parallel(t).pass(python(t, `steps: [{wait: "80 24"}, {resize: 100x30}, {line: ""}, {wait: "100 30"}]`, `
import shutil
print(*shutil.get_terminal_size())
input()
print(*shutil.get_terminal_size())`))
}

func TestKeysInRawModeArriveOneByOne(t *testing.T) {
	needKernel(t)
	parallel(t).pass(python(t, "steps: [{type: \"aé👍🏽\"}, {press: [Down, Down, q]}]\nexpect: {output: \"[1, 2, 8, 3, 3, 1]\"}", `
import os, time, tty
tty.setraw(0)
sizes = []
for _ in range(6):
    time.sleep(0.01)
    sizes.append(len(os.read(0, 100)))
print(sizes)`))
}

func TestAProgramThatPollsGetsItsInput(t *testing.T) {
	parallel(t).pass(python(t, "steps: [{wait: go}, {type: abc}]\nexpect: {output: abc}", `
import os, time, tty
tty.setraw(0)
os.set_blocking(0, False)
print("go", flush=True)
got = b""
while len(got) < 3:
    time.sleep(0.005)
    try: got += os.read(0, 10)
    except BlockingIOError: pass
print(got)`))
}

func TestCheckpointWaitsForAPaintOnATimer(t *testing.T) {
	o := parallel(t).pass(python(t, "stable_for: 200ms\nsteps: [{wait: row}, {press: [j, j, j]}, {checkpoint: moved}, {press: q}]", `
import os, select, tty
tty.setraw(0)
row, painted = 0, -1
while True:
    if select.select([0], [], [], 0.017)[0]:
        key = os.read(0, 1)
        if key == b"q": break
        row += 1
    elif row != painted:
        painted = row
        print("\rrow", row, end="", flush=True)
print("\rbye  ")`))
	summary := summarize(t, o.path)
	if got := summary.Checkpoints[0].Screen; len(got) != 1 || got[0] != "row 3" {
		t.Errorf("the checkpoint shows %q", got)
	}
}

func TestCheckpointMaskLetsAClockTick(t *testing.T) {
	parallel(t).pass(`
run: i=0; while :; do i=$((i+1)); printf '\rtick %s' $i; sleep 0.01; done
steps: [{checkpoint: {name: c, when: tick, mask: '\d+'}}, {stop: true}]`)
}

func TestVimEdit(t *testing.T) {
	testkit.Need(t, "vim")
	parallel(t).pass(`
run: [vim, notes.txt]
files: {notes.txt: "one\n"}
steps: [{wait: {screen: one}}, {type: otwo}, {press: Escape}, {type: Othree}, {press: Escape}, {line: ":wq"}]
expect: {files: {notes.txt: {equals: "one\nthree\ntwo\n"}}}`)
}
