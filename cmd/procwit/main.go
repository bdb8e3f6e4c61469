// Command procwit runs a program, records what it really did, and says whether
// two runs did the same. It also keeps language servers alive.
package main

import (
	"os"

	"github.com/procwit/procwit/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
