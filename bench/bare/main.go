// Command bare is the peer of the HTTP stand-in: net/http with a fixed reply.
// It prints its address, and serves until its input ends.
package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
)

func main() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, os.Args[1]) }))
	fmt.Println(server.URL)
	_, _ = io.Copy(io.Discard, os.Stdin)
}
