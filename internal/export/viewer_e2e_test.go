//go:build e2e

package export

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/procwit/procwit/internal/testkit"
	"github.com/procwit/procwit/internal/testkit/browser"
)

// A tab is an exported page in Chromium. The test fails if the page makes a
// request, or if anything reaches its console.
type tab struct {
	t    *testing.T
	do   func(...chromedp.Action[chromedp.Void])
	eval func(expression string) string
}

func openPage(t *testing.T, user *testkit.User, exportArgs ...string) tab {
	t.Helper()
	user.Expect(0, append([]string{"export", "-o", "page.html"}, exportArgs...)...)
	url := "file://" + filepath.Join(user.Dir, "page.html")
	ctx, end, err := browser.Start(t.Context(), testkit.Need(t, "chromium"))
	if err != nil {
		t.Fatal(err)
	}
	var complaints sync.Map
	t.Cleanup(func() {
		end()
		for complaint := range complaints.Range {
			t.Error(complaint)
		}
	})
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var loaded sync.Map
	must(chromedp.Listen(ctx, func(event any) {
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if loaded.Store(e.Request.URL, true); e.Request.URL != url && e.Request.URL != "data:," {
				complaints.Store("a request for "+e.Request.URL, true)
			}
		case *runtime.EventExceptionThrown:
			complaints.Store(fmt.Sprintf("%+v: %+v", e.ExceptionDetails, e.ExceptionDetails.Exception), true)
		case *runtime.EventConsoleAPICalled:
			complaints.Store("a console message", true)
		case *log.EventEntryAdded:
			complaints.Store(e.Entry.Text, true)
		}
	}))
	must(chromedp.Do(ctx, chromedp.Navigate(url)))
	if _, seen := loaded.Load(url); !seen {
		t.Fatal("requests are not being watched")
	}
	return tab{t, func(actions ...chromedp.Action[chromedp.Void]) {
		t.Helper()
		must(chromedp.Do(ctx, actions...))
	}, func(expression string) string {
		t.Helper()
		value, err := chromedp.Run(ctx, chromedp.Evaluate[string]("String("+expression+")"))
		must(err)
		return value
	}}
}

func (p tab) press(keys string) { p.do(chromedp.KeyEvent(keys)) }

// search takes the slash out again: chromedp types it although the page has used it.
func (p tab) search(text string) { p.press("/" + kb.Backspace + text + kb.Enter + kb.Escape) }

func (p tab) text(selector string) string {
	return p.eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].map(node => node.textContent).join("\n")`, selector))
}

func (p tab) shows(selector string, parts ...string) {
	p.t.Helper()
	testkit.Contains(p.t, p.text(selector), parts...)
}

func (p tab) is(expression, want string) {
	p.t.Helper()
	if got := p.eval(expression); got != want {
		p.t.Fatalf("%s is %q, want %q", expression, got, want)
	}
}

// click clicks with the mouse, at a share of the width of the first element that fits selector and begins with text.
func (p tab) click(selector, text string, share float64) {
	p.t.Helper()
	box := testkit.Decode[struct{ X, Y, Width, Height float64 }](p.t, p.eval(fmt.Sprintf(
		`JSON.stringify([...document.querySelectorAll(%q)].find(node => node.textContent.startsWith(%q)).getBoundingClientRect())`, selector, text)))
	p.do(chromedp.MouseClickXY(box.X+share*box.Width, box.Y+box.Height/2))
}

// marked returns, for each screen, the text under its boxes of one kind.
func (p tab) marked(kind string) string {
	return p.eval(`[...document.querySelectorAll(".screen")].map(screen => [...screen.querySelectorAll("i.` + kind + `")].map(({style}) =>
		screen.children[parseInt(style.top)].textContent.substr(parseInt(style.left), parseInt(style.width))).join()).join(" / ")`)
}

func runVim(t *testing.T) *testkit.User {
	t.Helper()
	testkit.Need(t, "vim")
	user := testkit.NewUser(t)
	user.Expect(0, "run", filepath.Join(testkit.Root(t), "internal/export/testdata/vim.yaml"), "-o", "vim.pwcap")
	return user
}

func TestE2EViewerReplaysVim(t *testing.T) {
	p := openPage(t, runVim(t), "vim.pwcap")
	p.shows("header", "fix a greeting in vim", "exit 0")
	p.shows(".row", `"Hello, %s!\n"`, "written")

	p.click("#scrub", "", 0.001)
	p.is(`document.querySelector(".screen").textContent`, "")
	p.click("#scrub", "", 0.995)
	p.press(kb.Home + "]]]")
	p.shows(".row", `"Helo, %s!\n"`)
	p.click(".item", "", 0.5)
	p.shows("[aria-current]", "wait: ")

	p.search("INSERT")
	if got := p.marked("match"); got != "INSERT" {
		t.Errorf("the search marked %q", got)
	}
	p.search("")
	p.click("[role=tab]", "Files", 0.5)
	p.shows(".removed", "Helo")
	p.shows(".added", "Hello")
	p.press(kb.ArrowRight)
	p.shows("#tab", "sha256:", "checkpoint: edited")

	p.click("#play", "", 0.5)
	p.is(`byId("play").ariaLabel`, "Pause")
	p.do(chromedp.WaitReady(chromedp.CSS(`#play[aria-label="Play"]`)))
	p.is(`byId("scrub").value`, "1")

	light := p.eval(`getComputedStyle(document.body).backgroundColor`)
	if p.press("t"); p.eval(`getComputedStyle(document.body).backgroundColor`) == light {
		t.Error("the theme stayed")
	}
	p.is(`[...document.querySelectorAll("canvas")].every(canvas => canvas.offsetHeight <= canvas.closest(".lane").offsetHeight)`, "true")
}

func TestE2EViewerOpensAtTheDivergence(t *testing.T) {
	user := testkit.NewUser(t)
	for name, lines := range map[string]string{"old": "total=42", "new": `total=43\nwarning`} {
		user.Write("text", strings.ReplaceAll(lines, `\n`, "\n")+"\n")
		user.Write("s.yaml", `run: 'seq 100; echo "pid $$ in $PWD"; cat "$HERE/text"; echo after; read _'
terminal: {cols: 100, rows: 10}
steps: [checkpoint: {name: asked, when: {until: ready}}, line: ""]`)
		user.Expect(0, "run", "s.yaml", "-o", name+".pwcap")
	}
	p := openPage(t, user, "old.pwcap", "new.pwcap")
	p.shows("header", "different", "output, line 102")
	for range 2 {
		if got := p.marked("differs"); got != "2 / 3" {
			t.Fatalf("marked as different: %q", got)
		}
		testkit.Contains(t, p.marked("paired"), "/work / ")
		p.shows(".removed", "total=42")
		p.shows(".added", "total=43", "warning")
		p.press(kb.Home)
		p.is(`document.querySelectorAll("i.differs").length`, "0")
		p.click("#diverge", "", 0.5)
	}
	p.press("b" + kb.End)
	// One more line has scrolled one away, and has not made all the others differ.
	if got := p.marked("differs"); got != "96,2 / 3,warning" {
		t.Errorf("marked as different at the end: %q", got)
	}
	p.press("d")
	p.shows(".side[aria-pressed=true]", "B")

	p = openPage(t, user, "old.pwcap", "new.pwcap", "--ignore", "output,screens")
	p.shows("#chips", "same")
}

func TestE2EViewerShowsMarkupAsText(t *testing.T) {
	const markup = `</script><!--<img src=x.png onerror=alert(1)>{{data}}`
	user := testkit.NewUser(t).With("EVIL="+markup, "API_TOKEN=very-secret")
	user.Write("s.yaml", `name: "`+markup+`"
run: |
  echo "$EVIL $API_TOKEN"; printf '\033]8;;javascript:alert(1)\007link\033]8;;\007\033]0;%s\007\n' "$EVIL"
  echo "$EVIL" >"<b>name"; notify "$EVIL"; trap '' HUP; sleep 60 &
inherit: [EVIL]
secrets: [API_TOKEN]
shims: {notify: [{}]}
expect: {output: "<i>absent"}`)
	user.Expect(1, "run", "s.yaml", "--allow", "env=EVIL", "--allow", "env=API_TOKEN", "-o", "run.pwcap")
	p := openPage(t, user, "run.pwcap")
	p.is("document.title", markup+" · procwit")
	p.shows(".row", markup+" ∗∗∗∗∗∗∗∗∗∗∗")
	p.shows("#alerts", "<i>absent", "leak")
	p.click("#bars .lane", "notify", 0.1)
	p.shows("#process", markup)
	for _, title := range []string{"Events", "Output", "Files", "Calls", "Details"} {
		p.click("[role=tab]", title, 0.5)
		p.shows("#tab", markup)
		p.is(`document.querySelectorAll("img, a, script").length + " " + document.documentElement.outerHTML.includes("very-secret")`, "2 false")
	}
}

func TestE2EViewerCopesWithALargeTornRun(t *testing.T) {
	user := testkit.NewUser(t)
	user.Write("s.yaml", `run: for i in $(seq 500); do /bin/true job$i; done; sleep 0.2; seq 2000000`)
	user.Expect(0, "run", "s.yaml", "-o", "run.pwcap")
	path := filepath.Join(user.Dir, "run.pwcap")
	info, err := os.Stat(path)
	if err == nil {
		err = os.Truncate(path, info.Size()*9/10)
	}
	if err != nil {
		t.Fatal(err)
	}
	p := openPage(t, user, "run.pwcap")
	p.shows("#alerts", "incomplete", "no seal", "left out", "lines in the middle")
	p.shows("#order", "504 processes")
	p.click("#order button", "Memory", 0.5)
	p.is(`waterfall.processes[0].memory === Math.max(...runs[0].processes.map(process => process.memory))`, "true")
	p.search("job499")
	p.is(`byId("bars").children.length`, "1")
	p.shows("#bars", "true job499")
}

func TestE2EAsciinemaPlaysTheCast(t *testing.T) {
	asciinema := testkit.Need(t, "asciinema")
	user := runVim(t)
	user.Expect(0, "export", "vim.pwcap", "-o", "vim.cast")
	play := exec.Command(asciinema, "play", "vim.cast")
	play.Dir, play.Env = user.Dir, append(user.Env, "LC_ALL=C.UTF-8")
	played, err := play.Output()
	if want := user.Expect(0, "show", "vim.pwcap", "--raw").Stdout; err != nil || string(played) != want {
		t.Errorf("%v: played %q, want %q", err, played, want)
	}
}
