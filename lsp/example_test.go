package lsp_test

import (
	"context"
	"log"
	"os"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/lsp"
)

// A program that stands in for gopls, and logs its crashes.
func ExampleStart() {
	server := lsp.Server{Path: "/usr/local/bin/gopls", Argv: []string{"gopls"}, Dir: "/src/project", Env: os.Environ()}
	judge, err := authority.Open(authority.Options{})
	if err != nil {
		log.Fatal(err)
	}
	permit, err := judge.AuthorizeOwn(server.Request())
	if err != nil {
		log.Fatal(err)
	}
	supervisor, err := lsp.Start(context.Background(), permit, server, os.Stdin, os.Stdout,
		lsp.Options{OnEvent: func(event lsp.Event) { log.Println(event) }})
	if err != nil {
		log.Fatal(err)
	}
	if err := supervisor.Wait(); err != nil {
		log.Fatal(err)
	}
}
