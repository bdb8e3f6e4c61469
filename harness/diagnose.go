package harness

import (
	"context"
	"strings"

	"github.com/procwit/procwit/authority"
	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/keeper"
	"github.com/procwit/procwit/scenarios"
)

// A Facility is something that procwit uses if the system offers it.
type Facility = keeper.Facility

// A Diagnosis says what a run gets on this machine by default, and why.
type Diagnosis struct {
	Tracing     capture.Tracing     `json:"tracing"`
	Confinement capture.Confinement `json:"confinement"`
	Facilities  []Facility          `json:"facilities"`
}

// Diagnose finds out by trying: it runs an empty shell command in each mode.
func Diagnose(ctx context.Context, permits *authority.Authority) (Diagnosis, error) {
	d := Diagnosis{Tracing: capture.TracingSampled, Confinement: capture.ConfinementNone}
	traced := Facility{
		Name: "event tracing", Detail: "every fork, exec and exit, however brief",
		Remedy: "It needs ptrace on Linux: kernel.yama.ptrace_scope at most 1, and in a container --cap-add SYS_PTRACE. Until then processes are sampled.",
	}
	modes := []Facility{{
		Name: string(capture.ConfinementIsolated), Detail: "a network and processes of the run's own, and Landlock",
		Remedy: "It needs unprivileged user namespaces. On Ubuntu: sysctl kernel.apparmor_restrict_unprivileged_userns=0. In a container: --security-opt seccomp=unconfined.",
	}, {
		Name: string(capture.ConfinementGuarded), Detail: "Landlock, and a guard on connections",
		Remedy: "It needs Landlock and seccomp notifications. With neither mode, scenarios need --allow unconfined.",
	}, {
		Name: string(capture.ConfinementNone),
	}}
	for i := range modes {
		mode := &modes[i]
		if mode.Name == string(capture.ConfinementNone) && d.Confinement != capture.ConfinementNone {
			break
		}
		header, err := tryRun(ctx, permits, capture.Confinement(mode.Name))
		if ctx.Err() != nil {
			return d, context.Cause(ctx)
		}
		if mode.Present = err == nil; !mode.Present {
			mode.Detail, _, _ = strings.Cut(err.Error(), "\n")
		} else if mode.Remedy = ""; d.Confinement == capture.ConfinementNone {
			d.Tracing, d.Confinement = header.Tracing, header.Confinement
		}
		mode.Name += " confinement"
	}
	if traced.Present = d.Tracing == capture.TracingEvents; traced.Present {
		traced.Remedy = ""
	}
	d.Facilities = append([]Facility{traced, modes[0], modes[1]}, keeper.Facilities()...)
	return d, nil
}

func tryRun(ctx context.Context, permits *authority.Authority, mode capture.Confinement) (capture.Header, error) {
	s, options := scenarios.New("/bin/sh", "-c", ":"), Options{Confinement: mode}
	request, err := Request(s, options)
	if err != nil {
		return capture.Header{}, err
	}
	permit, err := permits.AuthorizeOwn(request)
	if err != nil {
		return capture.Header{}, err
	}
	result, err := Run(ctx, s, permit, options)
	if err != nil {
		return capture.Header{}, err
	}
	return result.Facts.Header, nil
}
