package text

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/procwit/procwit/internal/testkit/servers/faulty"
)

func TestEditsAcrossChunks(t *testing.T) {
	lines := []string{"a", "é", "中", "😀", "\n", "\r", "\r\n"}
	for seed := range uint64(6) {
		random, encoding, pieces := rand.New(rand.NewPCG(seed, 0)), []Encoding{UTF8, UTF16, UTF32}[seed%3], lines
		if seed%4 == 0 {
			pieces = lines[:4] // one line over many chunks
		}
		some := func() string {
			var text strings.Builder
			for range random.IntN(1 << random.IntN(14)) {
				text.WriteString(pieces[random.IntN(len(pieces))])
			}
			return text.String()
		}
		want := strings.Repeat(strings.Join(pieces, ""), 2000)
		buffer := NewBuffer(want)
		for i := range 100 {
			offsets, positions := faulty.Places(want, string(encoding))
			from, inserted := random.IntN(len(offsets)), some()
			to := min(from+random.IntN(1<<random.IntN(14)), len(offsets)-1)
			buffer.Replace(Range{Position(positions[from]), Position(positions[to])}, encoding, inserted)
			if want = want[:offsets[from]] + inserted + want[offsets[to]:]; buffer.String() != want {
				t.Fatalf("seed %d: the text differs after edit %d", seed, i)
			}
		}
	}
}

func TestPositionsOutsideTheText(t *testing.T) {
	for at, want := range map[Position]string{
		{0, 99}: "a😀|\r\nb", {9, 0}: "a😀\r\nb|", {0, 2}: "a|😀\r\nb", {-1, -1}: "|a😀\r\nb",
	} {
		buffer := NewBuffer("a😀\r\nb")
		if buffer.Replace(Range{at, at}, UTF16, "|"); buffer.String() != want {
			t.Errorf("at %v: %q, want %q", at, buffer, want)
		}
	}
}
