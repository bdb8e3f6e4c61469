package normalize_test

import (
	"fmt"
	"time"

	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/normalize"
)

func ExampleMasker() {
	show := capture.SinkFunc(func(_ time.Duration, event capture.Event) error {
		if output, ok := event.(capture.Output); ok {
			fmt.Print(string(output.Data))
		}
		return nil
	})
	masker := normalize.NewMasker(show, normalize.InheritedSecrets([]string{"NPM_TOKEN=npm_123456"}, nil))
	for _, write := range []string{"token npm_12", "3456 for https://me:pw@example.com\n"} {
		_ = masker.Add(0, capture.Output{Stream: capture.Stdout, Data: []byte(write)})
	}
	_ = masker.Flush()
	// Output: token [secret] for https://me:[secret]@example.com
}

func ExamplePairing() {
	listenedOn := func(port int) *normalize.Identities {
		return normalize.NewIdentities(&capture.Facts{Ports: []capture.Listen{{Port: port, Ephemeral: true}}}, nil)
	}
	a, b := listenedOn(36105), listenedOn(41233)

	var pairing normalize.Pairing
	fmt.Println(pairing.Match(a.Line("port 36105"), b.Line("port 41233")).OK)
	fmt.Println(pairing.Match(a.Line("total=42"), b.Line("total=43")).OK)
	// Output:
	// true
	// false
}
