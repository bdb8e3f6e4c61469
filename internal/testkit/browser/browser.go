// Package browser starts a headless Chromium for tests and benchmarks.
package browser

import (
	"context"
	"os"
	"slices"

	"github.com/chromedp/chromedp"
)

// Start returns a tab of the Chromium at path, as wide as a laptop's, and what
// ends the browser. The browser does not use the network on its own.
func Start(ctx context.Context, path string) (context.Context, func(), error) {
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1366, 768),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-sync", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // root cannot have one
	})
	ctx, endBrowser := chromedp.NewExecAllocator(ctx, options...)
	tab, endTab := chromedp.NewContext(ctx)
	end := func() {
		endTab()
		endBrowser()
	}
	if err := chromedp.Do(tab, chromedp.EmulateViewport(1366, 768)); err != nil {
		end()
		return nil, nil, err
	}
	return tab, end, nil
}
