package compare_test

import (
	"fmt"

	"github.com/procwit/procwit/compare"
)

func ExampleCaptures() {
	// Use capture.File(path) for a capture on disk.
	before := newFixture(1).print("server $PID on port $PORT\ntotal=42\n").source()
	after := newFixture(2).print("server $PID on port $PORT\ntotal=43\n").source()

	result, err := compare.Captures(before, after, compare.Options{})
	if err != nil {
		fmt.Println(err)
		return
	}
	first := result.First
	fmt.Println(result.Verdict, "in", first.Dimension, "line", first.B.Line)
	fmt.Println(first.A.Text, "against", first.B.Text)
	// Output:
	// different in output line 2
	// total=42 against total=43
}
