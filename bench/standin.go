package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"sync"
	"time"
)

func standInBenchmarks() []benchmark {
	return []benchmark{{"shim", benchShim}, {"mock", benchMock}}
}

// benchShim takes what a run of many calls costs beyond a run of none.
func benchShim(l *lab) ([]row, error) {
	const calls = 200
	var contenders []func() error
	for i, loop := range []string{":", "/bin/true", "git status"} {
		name := fmt.Sprint(i, ".yaml")
		scenario := fmt.Sprintf("run: 'for i in $(seq %d); do %s; done'\nshims: {git: [{args: [status], stdout: clean}]}", calls, loop)
		if err := l.write(name, scenario); err != nil {
			return nil, err
		}
		contenders = append(contenders, l.whole(l.procwit, "run", name, "-o", "run.pwcap"))
	}
	times, err := race(5, contenders...)
	if err != nil {
		return nil, err
	}
	floor, each := (times[1]-times[0])/calls, (times[2]-times[0])/calls
	return []row{millisecondsRow("a shim call", each, "/bin/true "+short(floor), each, 5)}, nil
}

const (
	mockClients  = 8
	mockRequests = 1000 // by each client
	mockBody     = `{"id": 7}`
)

// benchMock keeps a run open while it loads that run's mock: the program tells
// the benchmark the mock's address, and waits for the answer.
func benchMock(l *lab) ([]row, error) {
	bare, stop, err := startBareServer()
	if err != nil {
		return nil, err
	}
	defer stop()
	var times []time.Duration
	raced := make(chan error, 1)
	starter := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var err error
		times, err = race(5, func() error { return sendRequests(r.FormValue("mock")) }, func() error { return sendRequests(bare) })
		raced <- err
	}))
	defer starter.Close()

	scenario := fmt.Sprintf("run: [curl, -sS, '%s?mock=${HTTP_URL}']\nnetwork: loopback\ntimeout: 5m\nhttp: [{method: GET, path: /v1/user, body: '%s'}]", starter.URL, mockBody)
	if err := l.write("mock.yaml", scenario); err != nil {
		return nil, err
	}
	if _, err := l.run(l.procwit, "run", "mock.yaml", "--allow", "network=loopback", "-o", "run.pwcap"); err != nil {
		return nil, err
	}
	if err := <-raced; err != nil {
		return nil, err
	}
	rate := func(d time.Duration) string { return fmt.Sprintf("%.0f/s", mockClients*mockRequests/d.Seconds()) }
	return []row{{
		work: "mock requests, each one recorded", ours: rate(times[0]), peer: "net/http " + rate(times[1]),
		value: float64(times[1]) / float64(times[0]), unit: "×", target: 0.5, atLeast: true,
	}}, nil
}

// startBareServer gives the peer a process of its own, as the mock has. In this
// one its requests would wake no other process.
func startBareServer() (url string, stop func(), err error) {
	command := exec.Command("go", "run", "github.com/procwit/procwit/bench/bare", mockBody)
	input, inputErr := command.StdinPipe()
	output, outputErr := command.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, command.Start()); err != nil {
		return "", nil, err
	}
	stop = func() {
		_ = input.Close()
		_ = command.Wait() // a failure shows in the requests
	}
	if _, err = fmt.Fscanln(output, &url); err != nil {
		stop()
		return "", nil, fmt.Errorf("the bare server did not start: %w", err)
	}
	return url, stop, nil
}

func sendRequests(base string) error {
	failures := make([]error, mockClients)
	var clients sync.WaitGroup
	for i := range failures {
		clients.Go(func() {
			client := http.Client{Transport: new(http.Transport)}
			defer client.CloseIdleConnections()
			for n := 0; n < mockRequests && failures[i] == nil; n++ {
				failures[i] = fetchUser(&client, base)
			}
		})
	}
	clients.Wait()
	return errors.Join(failures...)
}

func fetchUser(client *http.Client, base string) error {
	response, err := client.Get(base + "/v1/user")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && string(body) != mockBody {
		err = fmt.Errorf("%s answered %q", base, body)
	}
	return err
}
