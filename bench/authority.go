package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/procwit/procwit/authority"
)

func authorityBenchmarks() []benchmark {
	return []benchmark{{"decision", decision}}
}

func millisecondsRow(work string, took time.Duration, peer string, value time.Duration, target float64) row {
	return row{work: work, ours: short(took), peer: peer, value: float64(value) / float64(time.Millisecond), unit: " ms", target: target}
}

// decision times the worst case: every grant is for this project, and only the oldest covers the request.
func decision(l *lab) ([]row, error) {
	grants := make([]string, 1000)
	for i := range grants {
		grants[i] = fmt.Sprintf(`{"id": "%08x", "lifetime": "project", "project": %q, "allow": ["write=/srv/%d", "env=V%[3]d"]}`, i, l.dir, i)
	}
	if err := l.write("state/grants.json", `{"format": 1, "grants": [`+strings.Join(grants, ",")+"]}"); err != nil {
		return nil, err
	}
	auth, err := authority.Open(authority.Options{StateDir: filepath.Join(l.dir, "state"), ConfigDir: l.dir})
	if err != nil {
		return nil, err
	}
	request := authority.Request{Capability: authority.Capture, Project: l.dir, Scope: authority.Scope{Write: []string{"/srv/0/out"}, Env: []string{"V0"}}}
	times, err := race(1000, func() error {
		_, err := auth.Authorize(request)
		return err
	})
	if err != nil {
		return nil, err
	}
	return []row{millisecondsRow("a decision against 1,000 grants, logged", times[0], "", times[0], 1)}, nil
}
