package screen_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hinshun/vt10x"

	"github.com/procwit/procwit/internal/screen"
)

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// randomEdit stays clear of pending wraps and of scroll regions' edges, where terminals differ.
func randomEdit(random *rand.Rand, cols, rows int) string {
	n := 1 + random.IntN(4)
	place := fmt.Sprintf("\x1b[%d;%dH", 1+random.IntN(rows), 1+random.IntN(cols))
	switch random.IntN(8) {
	case 0, 1, 2:
		text := make([]byte, 1+random.IntN(cols+5))
		for i := range text {
			text[i] = byte(' ' + random.IntN(95))
		}
		return string(text) + pick(random, "\r", "\r\n", place)
	case 3:
		return pick(random, "\r\n", "\n", "\b", "\t", "\x1bM", "\x1bD", "\x1bE", "\x1b7"+place+"\x1b8")
	case 4:
		return fmt.Sprintf("\x1b[%d%c", n, pick(random, []rune("ABCDEFGd@PXST")...))
	case 5:
		return pick(random, "\x1b[K", "\x1b[1K", "\x1b[2K", "\x1b[J", fmt.Sprintf("\x1b[%d;1H\x1b[1J", 3+n))
	case 6:
		return fmt.Sprintf("\r\x1b[%d%c", n, pick(random, 'L', 'M'))
	}
	top := 1 + random.IntN(rows-2)
	return fmt.Sprintf("\x1b[%d;%dr\x1b[%dH%s\x1b[r", top, top+2, top+1, pick(random, "\n\n\n", "\x1bM\x1bM", "\x1b[L", "\x1b[2M", "\x1b[S"))
}

func TestAgreesWithVT10xOnASCII(t *testing.T) {
	const cols, rows = 30, 10
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		ours, theirs := screen.New(cols, rows), vt10x.New(vt10x.WithSize(cols, rows))
		for step := range 100 {
			edit := randomEdit(random, cols, rows)
			_, _ = ours.Write([]byte(edit))
			_, _ = theirs.Write([]byte(edit))
			want := strings.Split(theirs.String(), "\n")
			for y, got := range ours.Text() {
				if got != strings.TrimRight(want[y], " ") {
					t.Fatalf("seed %d, step %d, %q: row %d is %q, and vt10x has %q", seed, step, edit, y, got, want[y])
				}
			}
			if x, y := ours.Cursor(); x != theirs.Cursor().X || y != theirs.Cursor().Y {
				t.Fatalf("seed %d, step %d, %q: the cursor is at %d,%d, and vt10x has %+v", seed, step, edit, x, y, theirs.Cursor())
			}
		}
	}
}

func randomOutput(random *rand.Rand) string {
	var out strings.Builder
	for range 150 {
		out.WriteString(pick(random, "abc", "中", "😀", "é", "\u0301", "\xff", "\xe2\x80", "\xf0\x9f", "\x94", "\r\n", "\t", "\b", "\a", "\x0e",
			"\x1b", "\x1b[", "?", ";", ":", "3", "m", "\x1b]8;;u", "\x1b]0;", "\x1b\\", "\x1bP", "\x1b)0", "\x1b[6n", "\x1b[44m", "\x1b[m",
			"\x1b[?1049h", "\x1b[?1049l", "\x1b[?47h", "\x1b[4h", "\x1b[4l", "\x1b[?7l", "\x1b[?7h", "\x1b[?6h", "\x1b7", "\x1b8", "\x00",
			randomEdit(random, 9, 4), fmt.Sprintf("\x1b[%d%c", random.IntN(12), '@'+random.IntN(63))))
	}
	return out.String()
}

// observe returns all that can be seen of output written in pieces. Each NUL stands for a resize.
func observe(t *testing.T, output string, size int) string {
	t.Helper()
	terminal, end := transcribe(9, 4)
	var seen, stripped []byte
	var stripper screen.Stripper
	terminal.Reply = func(reply []byte) { seen = append(seen, reply...) }
	for part := range strings.SplitSeq(output, "\x00") {
		writeInPieces(terminal, part, size)
		for i := 0; i < len(part); i += size {
			stripped = stripper.Append(stripped, []byte(part[i:min(i+size, len(part))]))
		}
		terminal.Resize(1+len(part)%13, 1+len(part)%5)
		checkCells(t, terminal)
	}
	col, row := terminal.Cursor()
	return fmt.Sprintf("%q %q %v %x %d,%d %t %q", seen, stripped, terminal.Lines(), terminal.Fingerprint(), col, row, terminal.Contains("a\nb"), end())
}

func checkCells(t *testing.T, terminal *screen.Terminal) {
	t.Helper()
	cols, rows := terminal.Size()
	for y := range rows {
		cells, width := terminal.Cells(y), 0
		for _, cell := range cells {
			width += cell.Width
		}
		if width != len(cells) || width > cols {
			t.Fatalf("row %d of %d columns holds %+v", y, cols, cells)
		}
	}
}

func checkChunking(t *testing.T, output string, size int) {
	t.Helper()
	if whole, pieces := observe(t, output, 1<<30), observe(t, output, size); whole != pieces {
		t.Fatalf("%q\nin one write: %s\nin writes of %d: %s", output, whole, size, pieces)
	}
}

func TestWritesMayFallAnywhere(t *testing.T) {
	for seed := range uint64(2000) {
		checkChunking(t, randomOutput(rand.New(rand.NewPCG(seed, 2))), 1+int(seed%5))
	}
}

func TestResizingLosesNoText(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 3))
		terminal, end := transcribe(10, 4)
		var want string
		for range 40 {
			text := pick(random, "word ", "中文", "x", "e\u0301", "\n", "a longer piece of text")
			want += text
			writeInPieces(terminal, strings.ReplaceAll(text, "\n", "\r\n"), 64)
			if random.IntN(4) == 0 {
				terminal.Resize(2+random.IntN(20), 1+random.IntN(6))
			}
		}
		if got := end(); got != want {
			t.Fatalf("seed %d:\n got %q\nwant %q", seed, got, want)
		}
	}
}

func FuzzTerminal(f *testing.F) {
	for seed := range uint64(8) {
		f.Add(randomOutput(rand.New(rand.NewPCG(seed, 4))), uint8(seed))
	}
	f.Fuzz(func(t *testing.T, output string, size uint8) { checkChunking(t, output, 1+int(size)) })
}
