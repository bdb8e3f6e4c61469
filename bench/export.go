package main

import (
	"context"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/chromedp/chromedp"

	"github.com/procwit/procwit/internal/testkit/browser"
)

// benchExport makes a page of 100 MB of output and 10,000 processes.
func benchExport(l *lab) ([]row, error) {
	var text strings.Builder
	for random := rand.New(rand.NewPCG(1, 1)); text.Len() < 1e6; {
		text.WriteString(strings.Replace(plainLine(random), "\r", "", 1))
	}
	if err := l.write("text", text.String()); err != nil {
		return nil, err
	}
	if err := l.write("big.yaml", `{run: 'for i in $(seq 100); do cat "$HERE/text"; for j in $(seq 98); do /bin/true $i $j; done; done', timeout: 5m}`); err != nil {
		return nil, err
	}
	times, err := race(1, l.whole(l.procwit, "run", "big.yaml", "-o", "big.pwcap"), l.whole(l.procwit, "export", "big.pwcap", "-o", "big.html"))
	if err != nil {
		return nil, err
	}
	page := filepath.Join(l.dir, "big.html")
	info, err := os.Stat(page)
	if err != nil {
		return nil, err
	}
	rows := []row{
		ratioRow("export of 100 MB and 10,000 processes", times[1], "recording it", times[0], 3),
		{work: "  its page", value: float64(info.Size()) / 1e6, unit: " MB", target: 20},
	}
	more, err := timePage(page)
	return append(rows, more...), err
}

// timePage times opening a page and searching it, each up to the next paint.
func timePage(path string) ([]row, error) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		return nil, err
	}
	tab, end, err := browser.Start(context.Background(), chromium)
	if err != nil {
		return nil, err
	}
	defer end()
	painted := chromedp.Evaluate[chromedp.Void](`new Promise(done => requestAnimationFrame(() => setTimeout(done)))`, chromedp.EvalAwaitPromise)
	times, err := race(3,
		func() error { return chromedp.Do(tab, chromedp.Navigate("file://"+path), painted) },
		func() error { return chromedp.Do(tab, chromedp.SendKeys(chromedp.ID("search"), "e"), painted) })
	if err != nil {
		return nil, err
	}
	return []row{millisecondsRow("  opening it", times[0], "", times[0], 2000), millisecondsRow("  searching it", times[1], "", times[1], 2000)}, nil
}
