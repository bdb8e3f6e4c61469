package query

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/procwit/procwit/lsp"
	"github.com/procwit/procwit/lsp/internal/disk"
)

// A server that gives no sign of its own has caught up when it has been still
// for calmSpan after a change, or for firstCalmSpan after its start.
const calmSpan, firstCalmSpan = 30 * time.Millisecond, 300 * time.Millisecond

var errImpatient = errors.New("the server did not catch up in time")

// patiently runs a wait, and keeps a quarter of the time for an answer without it.
func (q *inquiry) patiently(ctx context.Context, doubt string, wait func(context.Context) error) error {
	deadline, _ := ctx.Deadline() // Query always sets one
	ctx, cancel := context.WithTimeoutCause(ctx, time.Until(deadline)*3/4, errImpatient)
	defer cancel()
	err := wait(ctx)
	if errors.Is(err, errImpatient) {
		q.result.doubt("%s %s", q.launch.ID, doubt)
		return nil
	}
	return err
}

// catchUp waits until the process knows the files as they are.
func (q *inquiry) catchUp(ctx context.Context) error {
	if q.dialect.compiles {
		if err := q.patiently(ctx, "is still parsing", q.awaitCompilation); err != nil {
			return err
		}
	}
	return q.patiently(ctx, "is still loading the project", func(ctx context.Context) error {
		if err := q.heard.await(ctx, func() bool { return q.process.loaded || !q.dialect.announces }); err != nil {
			return err
		}
		now := mark{q.process, q.changes}
		if q.dialect.prompt || q.caughtUp == now || q.dialect.compiles && !q.request.Kind.spansFiles() {
			return nil
		}
		span := calmSpan
		if q.caughtUp.process != q.process {
			span = firstCalmSpan
		}
		if err := q.awaitCalm(ctx, span); err != nil {
			return err
		}
		q.caughtUp = now
		return nil
	})
}

// awaitCalm waits until the process has read all that was sent, reports no work, and has been still for a span.
func (q *inquiry) awaitCalm(ctx context.Context, span time.Duration) error {
	noWork := func() bool { return len(q.process.progress) == 0 }
	for calm := false; !calm; {
		if err := q.heard.await(ctx, noWork); err != nil {
			return err
		}
		if calm = q.supervisor.Idle(ctx, span); ctx.Err() != nil {
			return context.Cause(ctx)
		}
		q.heard.read(func() { calm = calm && noWork() })
	}
	return nil
}

// flush returns once all that the process has sent so far has been heard.
func (q *inquiry) flush(ctx context.Context) error {
	_, _ = call[struct{}](ctx, q.session, lsp.BarrierMethod, object{}) // its error is the sign
	return context.Cause(ctx)
}

// awaitCompilation waits until every open file has been parsed, and so indexed.
func (q *inquiry) awaitCompilation(ctx context.Context) error {
	if q.request.Kind.spansFiles() && !q.hasCompilationDatabase() && q.caughtUp.process != q.process {
		sources := slices.DeleteFunc(q.index.Files(), func(path string) bool { return !q.isSource(path) })
		for _, path := range sources[:min(len(sources), maxOpen)] {
			if f, err := q.file(path); err == nil {
				q.show(f)
			}
		}
	}
	return q.heard.await(ctx, func() bool {
		for path, d := range q.documents {
			if published := q.process.published[path].Version; published == nil || *published != d.version {
				return false
			}
		}
		return true
	})
}

func (s *session) hasCompilationDatabase() bool {
	return slices.ContainsFunc([]string{".", "build"}, func(dir string) bool {
		_, err := os.Stat(filepath.Join(s.launch.Root, dir, "compile_commands.json"))
		return err == nil
	})
}

// noteTrouble adds the reasons for which even a server that has caught up may be wrong.
func (q *inquiry) noteTrouble() {
	q.heard.read(func() {
		trouble := q.process.trouble
		for _, w := range q.process.progress {
			if w.isLoadError() {
				trouble = w.Message
			}
		}
		if trouble != "" {
			q.result.doubt("%s could not load all of the project: %.300s", q.launch.ID, q.launch.Server.Mask(trouble))
		}
	})
	if !q.index.Complete() {
		q.result.doubt("%s has over %d folders, and changes in the rest are not followed", q.launch.Root, disk.MaxFolders)
	}
	if q.dialect.compiles && q.request.Kind.spansFiles() && !q.hasCompilationDatabase() && len(q.index.Files()) > maxOpen {
		q.result.doubt("without a compile_commands.json %s knows only %d of the project's files", q.launch.ID, maxOpen)
	}
}

// spansFiles says whether the answer draws on files that the one in question does not import.
func (k Kind) spansFiles() bool { return k != Hover && k != Symbols && k != Diagnostics }
