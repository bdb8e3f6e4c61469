package capture_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/procwit/procwit/capture"
)

func ExampleReplay() {
	var file bytes.Buffer
	w := capture.NewWriter(&file)
	for _, event := range []capture.Event{
		capture.Header{Argv: capture.Argv{"echo", "hi"}},
		capture.Output{Stream: capture.Stdout, Data: []byte("hi\n")},
		capture.Ended{},
	} {
		if err := w.Add(0, event); err != nil {
			log.Fatal(err)
		}
	}
	if _, err := w.Close(true); err != nil {
		log.Fatal(err)
	}

	// For a file on disk, the source is capture.File(path).
	source := func() (capture.Events, error) { return capture.NewReader("example", &file) }
	var facts capture.Facts
	integrity, err := capture.Replay(source, &facts)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(facts.Header.Argv, facts.OutputBytes, facts.Ended.Status, integrity.Complete)
	// Output: [echo hi] 3 exit 0 true
}
