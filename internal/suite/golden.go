package suite

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/compare"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/scenarios"
)

const goldenSuffix = ".golden"

// ErrNoGolden is in the error of a test whose golden has not been written.
var ErrNoGolden = errors.New("there is no golden")

func goldenPath(scenarioPath string) string { return stem(scenarioPath) + goldenSuffix }

// readStart returns at most limit bytes of a file. It does not wait on a FIFO.
func readStart(path string, limit int64) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(err, fmt.Errorf("%s is not a regular file", path))
	}
	return io.ReadAll(io.LimitReader(file, limit))
}

// isGolden tells procwit's goldens from those of other tools.
func isGolden(path string) bool {
	start, _ := readStart(path, 4<<10)
	return compare.LooksLikeGolden(start)
}

// readGolden returns nil if the scenario has no golden yet.
func readGolden(scenarioPath string) (*compare.Golden, error) {
	path := goldenPath(scenarioPath)
	text, err := readStart(path, compare.MaxGolden+1)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, fault.New(fault.Input, "cannot read the golden: %w", err).Cure("Make it a file that you can read.")
	}
	return compare.ParseGolden(path, text)
}

// pins says whether the scenario's golden holds a dimension.
func pins(s *scenarios.Scenario, dimension capture.Dimension) bool {
	if len(s.Golden.Dimensions) > 0 {
		return slices.Contains(s.Golden.Dimensions, string(dimension))
	}
	return s.NeedsGolden() && dimension != capture.DimensionProcesses
}

func goldenOptions(s *scenarios.Scenario) compare.Options {
	return compare.Options{Ignore: slices.DeleteFunc(capture.Dimensions(), func(d capture.Dimension) bool { return pins(s, d) })}
}

// AdoptGoldenExit makes a scenario expect the exit status that its golden
// holds, unless it expects one itself. It is for running it outside a suite.
func AdoptGoldenExit(s *scenarios.Scenario) error {
	if !pins(s, capture.DimensionExit) || s.Expect != nil && s.Expect.Exit != nil || !isGolden(goldenPath(s.Path)) {
		return nil
	}
	golden, err := readGolden(s.Path)
	if status, ok := golden.Exit(); ok {
		s.Expect = cmp.Or(s.Expect, &scenarios.Expect{})
		s.Expect.Exit = &scenarios.Exit{Code: status.Code, Signal: status.Signal}
	}
	return err
}
