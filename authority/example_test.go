package authority_test

import (
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/procwit/procwit/authority"
)

func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	// The zero Options would use the user's real policy and grants.
	auth, err := authority.Open(authority.Options{ConfigDir: dir + "/config", StateDir: dir + "/state"})
	if err != nil {
		log.Fatal(err)
	}

	request := authority.Request{Capability: authority.Capture, Scope: authority.Scope{Network: authority.Loopback}, Project: dir}
	_, err = auth.Authorize(request)
	fmt.Println(err)

	if refusal, ok := errors.AsType[*authority.Refusal](err); ok {
		if _, err := auth.Grant(refusal.Project, refusal.Needs, 0); err != nil {
			log.Fatal(err)
		}
	}
	permit, err := auth.Authorize(request)
	fmt.Println(permit.Scope().Network, err)
	// Output:
	// refused (grant_required): this needs a grant for network=loopback
	// loopback <nil>
}
