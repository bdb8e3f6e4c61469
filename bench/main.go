// Command bench measures procwit beside its peers, and says which targets miss.
//
//	go run ./bench [-run REGEX]
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"text/tabwriter"
)

// A row is one measured result.
type row struct {
	work       string // what was timed
	ours, peer string // the two figures, with their units and the peer's name
	value      float64
	unit       string // "×" for a ratio
	target     float64
	atLeast    bool // the target is a floor, not a ceiling
}

// A benchmark measures one or more rows.
type benchmark struct {
	name string
	run  func(*lab) ([]row, error)
}

func main() {
	log.SetFlags(0)
	only := flag.String("run", "", "run only the benchmarks whose name matches")
	binary := flag.String("procwit", filepath.Join("bin", "procwit"), "the binary to measure")
	flag.Parse()
	pattern, err := regexp.Compile(*only)
	if err != nil {
		log.Fatal(err)
	}

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "WORK\tPROCWIT\tPEER\tRESULT\tTARGET\t")
	broken := false
	for _, b := range slices.Concat(runBenchmarks(), screenBenchmarks(), suiteBenchmarks(),
		standInBenchmarks(), lspBenchmarks(), authorityBenchmarks()) {
		if !pattern.MatchString(b.name) {
			continue
		}
		log.Println("measuring", b.name)
		rows, err := inLab(*binary, b.run)
		if err != nil {
			log.Printf("%s: %v", b.name, err)
			broken = true
		}
		for _, r := range rows {
			fmt.Fprintln(table, r)
		}
	}
	if table.Flush() != nil || broken {
		os.Exit(1)
	}
}

func (r row) String() string {
	sign, met := "≤", r.value <= r.target
	if r.atLeast {
		sign, met = "≥", r.value >= r.target
	}
	verdict := "met"
	if !met {
		verdict = "MISSED"
	}
	return fmt.Sprintf("%s\t%s\t%s\t%.3g%s\t%s %g%s\t%s", r.work, r.ours, r.peer, r.value, r.unit, sign, r.target, r.unit, verdict)
}
