name: fix a greeting in vim
run: [vim, -u, vimrc, -i, NONE, -n, greet.go]
terminal: {cols: 80, rows: 20}
files:
  vimrc: |
    set nocompatible number laststatus=2 background=dark termguicolors tabstop=4
    syntax on
    colorscheme habamax
  greet.go: |
    package main

    import (
    	"fmt"
    	"os"
    )

    // greet says hello to each name on the command line.
    func greet(names []string) {
    	for _, name := range names {
    		fmt.Printf("Helo, %s!\n", name)
    	}
    }

    func main() {
    	greet(os.Args[1:])
    }
steps:
  - wait: {screen: "func main"}
  - checkpoint: opened
  - line: /Helo
  - type: cwHello
  - checkpoint: edited
  - press: Escape
  - line: ":wq"
expect:
  files: {greet.go: {contains: Hello}}
