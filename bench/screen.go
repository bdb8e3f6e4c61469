package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/hinshun/vt10x"

	"github.com/procwit/procwit/internal/screen"
)

func screenBenchmarks() []benchmark {
	return []benchmark{{"emulator", benchEmulator}, {"export", benchExport}}
}

func benchEmulator(*lab) ([]row, error) {
	const size = 8 << 20
	var rows []row
	for _, kind := range []struct {
		name string
		line func(*rand.Rand) string
	}{{"plain", plainLine}, {"colour", colourLine}, {"TUI", repaintedLine}, {"CJK", wideLine}} {
		var output []byte
		for random := rand.New(rand.NewPCG(1, 1)); len(output) < size; {
			output = append(output, kind.line(random)...)
		}
		times, err := race(5,
			func() error { return feed(screen.New(80, 24), output) },
			func() error { return feed(vt10x.New(vt10x.WithSize(80, 24)), output) })
		if err != nil {
			return nil, err
		}
		rate := func(d time.Duration) float64 { return float64(len(output)) / 1e6 / d.Seconds() }
		ours, theirs := rate(times[0]), rate(times[1])
		figure := fmt.Sprintf("%.0f MB/s", ours)
		rows = append(rows,
			row{work: "emulator, " + kind.name, ours: figure, peer: fmt.Sprintf("vt10x %.0f MB/s", theirs), value: ours / theirs, unit: "×", target: 4, atLeast: true},
			row{work: "emulator, " + kind.name, ours: figure, value: ours, unit: " MB/s", target: 150, atLeast: true})
	}
	return rows, nil
}

// feed writes in pieces as large as a read from a terminal.
func feed(terminal io.Writer, output []byte) error {
	for piece := range slices.Chunk(output, 4096) {
		if _, err := terminal.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

func randomWord(random *rand.Rand) string {
	word := make([]byte, 2+random.IntN(9))
	for i := range word {
		word[i] = byte('a' + random.IntN(26))
	}
	return string(word) + " "
}

func plainLine(random *rand.Rand) string {
	var line string
	for len(line) < 80 {
		line += randomWord(random)
	}
	return line[:80] + "\r\n"
}

// colourLine gives every word a colour, in each of the three ways to name one.
func colourLine(random *rand.Rand) string {
	var line strings.Builder
	for range 10 {
		n := random.IntN(256)
		colours := []string{fmt.Sprint("1;", 31+n%7), fmt.Sprint("38;5;", n), fmt.Sprintf("38;2;%d;%d;90", n, 255-n)}
		fmt.Fprintf(&line, "\x1b[%sm%s\x1b[0m", colours[random.IntN(3)], randomWord(random))
	}
	return line.String() + "\r\n"
}

// repaintedLine is one row of a boxed list, as a full-screen program updates it.
func repaintedLine(random *rand.Rand) string {
	return fmt.Sprintf("\x1b[%d;1H\x1b[34m│\x1b[m %5d \x1b[7m%s\x1b[27m%s\x1b[K\x1b[60G\x1b[32m%s\x1b[80G\x1b[34m│\x1b[m",
		1+random.IntN(24), random.IntN(99999), randomWord(random), plainLine(random)[:30], strings.Repeat("█", random.IntN(10)))
}

func wideLine(random *rand.Rand) string {
	line := make([]rune, 38)
	for i := range line {
		line[i] = []rune{0x4e00, 0x3041, 0xac00}[random.IntN(3)] + random.Int32N(80)
	}
	return string(line) + "\r\n"
}
