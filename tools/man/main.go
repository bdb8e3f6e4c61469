// Command man writes procwit's manual pages into a folder.
package main

import (
	"log"
	"os"

	"github.com/spf13/cobra/doc"

	"github.com/procwit/procwit/internal/cli"
	"github.com/procwit/procwit/internal/version"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: man FOLDER")
	}
	root := cli.Root()
	root.DisableAutoGenTag = true
	if err := doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "procwit " + version.Number, Manual: "procwit"}, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
