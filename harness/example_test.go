package harness_test

import (
	"context"
	"fmt"
	"log"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/harness"
	"github.com/procwit/procwit/scenarios"
)

func ExampleRun() {
	s := scenarios.New("sh", "-c", `printf 'Name: '; read name; echo "hello, $name"`)
	s.Steps = []scenarios.Step{{Action: scenarios.Line{Text: "world"}}}

	request, err := harness.Request(s, harness.Options{})
	if err != nil {
		log.Fatal(err)
	}
	// The allowance matters only on a system that cannot confine the run.
	permits, err := authority.Open(authority.Options{Allow: []string{"unconfined"}})
	if err != nil {
		log.Fatal(err)
	}
	permit, err := permits.Authorize(request)
	if err != nil {
		log.Fatal(err)
	}
	result, err := harness.Run(context.Background(), s, permit, harness.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%v %q\n", result.Passed(), result.Screen[:2])
	// Output: true ["Name: world" "hello, world"]
}
