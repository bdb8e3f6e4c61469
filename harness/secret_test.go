package harness_test

import (
	"strings"
	"testing"

	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/internal/testkit"
)

const secret = "hunter2-zebra"

// assertAbsent looks for either half of the secret, in the capture and in the result.
func (o outcome) assertAbsent() {
	o.t.Helper()
	_, everything := stored(o.t, o.path)
	for half := range strings.SplitSeq(secret, "-") {
		if text := everything + o.report(); strings.Contains(text, half) {
			o.t.Errorf("%q is in:\n%s", half, text)
		}
	}
}

func TestADeclaredSecretReachesNothing(t *testing.T) {
	t.Parallel()
	for name, source := range map[string]string{
		"two writes":          `run: printf %s "${S%-*}"; sleep 0.05; echo "-${S#*-}"`,
		"a line wrap":         "run: printf '%75s%s' '' $S",
		"a colour change":     `run: printf '%s\033[31m-%s' "${S%-*}" "${S#*-}"`,
		"argv":                `run: /bin/echo "$S" >/dev/null`,
		"a file":              `run: echo "$S" >"f-$S"; ln -s "$S" link`,
		"a title":             `run: printf '\033]0;%s\007' "$S"`,
		"the scenario's text": "run: [echo, " + secret + "]\nname: " + secret + "\nenv: {COPY: " + secret + "}\nsteps: [wait: " + secret + "]",
		"a step that is cut":  "run: [cat]\nsteps: [{line: " + strings.Repeat(secret+" ", 40) + "}, {eof: true}]",
		"a secret step":       "run: [cat]\nsteps: [{secret: S}, {wait: " + secret + "}, {eof: true}]",
		"a failed check":      "run: yes $S | head -n 100 | tee f\nexpect: {output: x, screen: x, files: {f: {equals: x}}}",
		"a side command":      "run: [cat]\nsteps: [exec: echo $S; echo $S >&2; false]",
		"pipes":               "run: cat; echo $S >&2\nterminal: false\nstdin: " + secret,
	} {
		t.Run(name, func(t *testing.T) {
			r := parallel(t)
			r.setenv("S=" + secret)
			r.allow = append(r.allow, "env=S")
			o := r.run(source + "\nsecrets: S")
			o.assertAbsent()
			if failing := strings.HasPrefix(name, "a failed") || name == "a side command"; o.Passed() == failing {
				t.Errorf("passed: %v\n%s", o.Passed(), o.report())
			}
		})
	}
}

func TestAnErrorHoldsNoSecret(t *testing.T) {
	r := parallel(t)
	r.setenv("S=" + secret)
	r.allow = append(r.allow, "env=S")
	_, err := r.try("run: [" + secret + "]\nsecrets: S")
	if d := fault.Describe(err); d.Category != fault.Input || strings.Contains(d.Message+d.Remedy, secret) {
		t.Errorf("got %+v", d)
	}
}

func TestAnEmptySecretMasksNothing(t *testing.T) {
	r := parallel(t)
	r.setenv("S=")
	r.allow = append(r.allow, "env=S", "env=UNSET")
	if got := r.pass("run: echo plain\nsecrets: S").output(); got != "plain\n" {
		t.Errorf("got %q", got)
	}
	_, err := r.try("run: echo\nsecrets: UNSET")
	testkit.Contains(t, fault.Describe(err).Message, "UNSET is not set")
}

func TestInputAtAPasswordPromptIsNotStored(t *testing.T) {
	r := parallel(t)
	const prompt = "run: stty -echo; read p; stty echo; echo ${#p}\nexpect: {output: '13'}\n"
	o := r.pass(prompt + "steps:\n  - line: " + secret)
	o.assertAbsent()
	testkit.Contains(t, string(o.Facts.Scenario.Source), "line: [secret]")
	r.pass(prompt + "x-password: &p " + secret + "\nsteps:\n  - line: *p").assertAbsent()
}

func TestTheProgramGetsNothingOfTheKeepers(t *testing.T) {
	inBothModes(t, func(_ *testing.T, r *trial) {
		r.pass(`
run: cat /proc/self/timerslack_ns /proc/self/status; ls /proc/self/fd
expect:
  output:
    regex: ['\A50000$', 'CapAmb:\t0+$', 'CapInh:\t0+$', 'CapEff:\t0+[0-9a-f]{3}$', 'SigIgn:\t0+$', 'SigBlk:\t0+$', '^0 +1 +2 +3$']`)
	})
}

func TestNothingElseIsInherited(t *testing.T) {
	r := parallel(t)
	r.setenv("PRIVATE=" + secret)
	o := r.pass("run: env; umask\nenv: {AT: '${WORKSPACE}/x'}\nexpect: {output: [TERM=xterm-256color, TZ=UTC, LANG=C.UTF-8, /work/x, '0022']}")
	o.assertAbsent()
}
