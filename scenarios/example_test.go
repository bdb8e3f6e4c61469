package scenarios_test

import (
	"fmt"

	"github.com/procwit/procwit/scenarios"
)

func ExampleParse() {
	_, err := scenarios.Parse("greet.procwit.yaml", []byte(`
run: [greet]
steps:
  - wait: {sceen: "Name?"}
`))
	fmt.Println(err)
	// Output: greet.procwit.yaml:4: steps.wait: unknown wait "sceen"; did you mean "screen"?
}

func ExampleMarshal() {
	s := scenarios.New("python3", "-q")
	s.Steps = []scenarios.Step{
		{Action: scenarios.Line{Text: "6 * 7"}},
		{Action: scenarios.Wait{For: scenarios.ForOutput{Text: "42"}}},
		{Action: scenarios.EOF{}},
	}
	text, err := scenarios.Marshal(s)
	if err != nil {
		panic(err)
	}
	fmt.Print(string(text))
	// Output:
	// run: [python3, -q]
	// steps:
	//   - line: "6 * 7"
	//   - wait: "42"
	//   - eof: true
}
