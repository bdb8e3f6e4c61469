package daemon

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/internal/daemon/wire"
	"github.com/procwit/procwit/internal/fault"
	"github.com/procwit/procwit/lsp/catalog"
	"github.com/procwit/procwit/lsp/query"
)

// Asker returns a way to the daemon's language servers for one call of
// [query.Run]. Where a server needs a grant, authorize may ask a person for it;
// it is called at most once for each server.
func Asker(role wire.Role, authorize func(context.Context, authority.Request) (*authority.Permit, error)) query.Asker {
	grants := map[catalog.Target]string{}
	return func(ctx context.Context, target catalog.Target, set []string, request query.Request) (*query.Result, error) {
		obtain := func() error {
			needed, err := launchRequest(target, set, request)
			if err != nil {
				return err
			}
			permit, err := authorize(ctx, needed)
			if err != nil && role == wire.Person { // who needs no grant for any other server
				err = fmt.Errorf("the project chooses the server %s: %w", needed.Executables[0], err)
			}
			grants[target] = permit.Grant()
			return err
		}
		if role != wire.Person && grants[target] == "" {
			if err := obtain(); err != nil {
				return nil, err
			}
		}
		result, err := ask(ctx, role, startRequest{Target: target, Variables: set, Grant: grants[target]}, request)
		if err == nil || grants[target] != "" || !lacksGrant(err) {
			return result, err
		}
		if err := obtain(); err != nil {
			return nil, err
		}
		return ask(ctx, role, startRequest{Target: target, Variables: set, Grant: grants[target]}, request)
	}
}

func lacksGrant(err error) bool {
	reason := authority.Reason(fault.Describe(err).Reason)
	return reason == authority.GrantRequired || reason == authority.GrantExpired || reason == authority.GrantRevokedOrConsumed || reason == outcomeDenied
}

// launchRequest binds the question too, so that an approval for once is for that question.
func launchRequest(target catalog.Target, set []string, question query.Request) (request authority.Request, err error) {
	known, err := catalog.Load(target.Root)
	if err != nil {
		return request, err
	}
	launch, err := known.Resolve(target, set)
	if err != nil {
		return request, err
	}
	request = launch.Request()
	request.Tool = "lsp " + string(question.Kind)
	request.Parameters, err = json.Marshal(question)
	return request, err
}

// ask opens a connection for one server and one question.
func ask(ctx context.Context, role wire.Role, start startRequest, request query.Request) (*query.Result, error) {
	c, err := Dial(ctx, role)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	start.Deadline = monotonicNow() + maxStartTime
	started, err := methodStart.call(ctx, c, start)
	if err != nil {
		return nil, err
	}
	if started.Handle == "" {
		return nil, started.explain(start.ID)
	}
	return methodQuery.call(ctx, c, queryRequest{Handle: started.Handle, Request: request})
}

// explain reads why a start failed from the audit log, which only its owner can.
func (r startResult) explain(id string) error {
	log, _ := authority.ReadLog(authority.StateDir())
	for _, entry := range slices.Backward(log) {
		if entry.Reference == r.Reference {
			return fault.Description{Category: entry.Category, Reason: entry.Reason, Message: entry.Detail, Remedy: entry.Remedy, Missing: entry.Scope}.Err()
		}
	}
	unexplained := fault.Description{
		Category: fault.Unavailable, Reason: r.Outcome, Message: "the daemon did not start " + id + ": " + r.Outcome,
		Remedy: "Its reason is missing from the audit log. See that " + authority.StateDir() + " can be written, and run `procwit daemon stop`.",
	}
	if r.Outcome == outcomeDenied {
		unexplained.Category = fault.Permission
	}
	return unexplained.Err()
}

// callIfRunning gives an empty list if there is no daemon.
func callIfRunning[In, Out any](ctx context.Context, m method[In, []Out], in In) ([]Out, error) {
	return IfRunning(ctx, []Out{}, func(c *Client) ([]Out, error) { return m.call(ctx, c, in) })
}

// Servers describes the warm language servers. Like the next three it starts no daemon.
func Servers(ctx context.Context) ([]query.Status, error) {
	return callIfRunning(ctx, methodServers, none{})
}

// RestartServers replaces language servers with fresh ones.
func RestartServers(ctx context.Context, which query.Selector) ([]query.Status, error) {
	return callIfRunning(ctx, methodRestartServers, which)
}

// StopServers ends language servers.
func StopServers(ctx context.Context, which query.Selector) ([]query.Status, error) {
	return callIfRunning(ctx, methodStopServers, which)
}

// ServerLogs returns the ends of language servers' logs.
func ServerLogs(ctx context.Context, which query.Selector) ([]query.Log, error) {
	return callIfRunning(ctx, methodServerLogs, which)
}
