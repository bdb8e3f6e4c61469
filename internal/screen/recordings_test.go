package screen_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/procwit/procwit/internal/screen"
	"github.com/procwit/procwit/internal/testkit"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimRight(string(data), "\n")
}

// play draws an asciicast in writes of at most size bytes.
func play(t *testing.T, path string, size int) *screen.Terminal {
	t.Helper()
	lines := strings.Split(read(t, path), "\n")
	var header struct{ Width, Height int }
	if err := json.Unmarshal([]byte(lines[0]), &header); err != nil {
		t.Fatal(err)
	}
	terminal := screen.New(header.Width, header.Height)
	for _, line := range lines[1:] {
		var code, data string
		if err := json.Unmarshal([]byte(line), &[]any{new(float64), &code, &data}); err != nil {
			t.Fatal(err)
		}
		switch code {
		case "r":
			var cols, rows int
			if _, err := fmt.Sscanf(data, "%dx%d", &cols, &rows); err != nil {
				t.Fatal(err)
			}
			terminal.Resize(cols, rows)
		case "o":
			writeInPieces(terminal, data, size)
		}
	}
	return terminal
}

func writeInPieces(terminal *screen.Terminal, data string, size int) {
	for piece := range slices.Chunk([]byte(data), size) {
		_, _ = terminal.Write(piece)
	}
}

func shown(terminal *screen.Terminal) string {
	return strings.TrimRight(strings.Join(terminal.Text(), "\n"), "\n")
}

func TestRecordingsRenderExactly(t *testing.T) {
	casts, _ := filepath.Glob(filepath.Join(testkit.Root(t), "testdata", "screens", "*.cast"))
	if len(casts) == 0 {
		t.Fatal("no recordings")
	}
	for _, cast := range casts {
		t.Run(filepath.Base(cast), func(t *testing.T) {
			want := read(t, strings.TrimSuffix(cast, ".cast")+".txt")
			for _, size := range []int{1 << 30, 1} {
				if diff := cmp.Diff(want, shown(play(t, cast, size))); diff != "" {
					t.Errorf("in writes of %d bytes (-want +got):\n%s", size, diff)
				}
			}
		})
	}
}
