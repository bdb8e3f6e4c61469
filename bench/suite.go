package main

import (
	"fmt"
	"syscall"
)

func suiteBenchmarks() []benchmark {
	return []benchmark{{"suite", benchSuite}, {"compare", benchCompare}}
}

func benchSuite(l *lab) ([]row, error) {
	const count = 100
	const prompt = `printf 'Name: '; read name; echo "hello $name"`
	for n := range count {
		source := fmt.Sprintf("run: |\n  %s\nsteps:\n  - wait: 'Name:'\n  - line: user%d\n", prompt, n)
		if err := l.write(fmt.Sprintf("%d.procwit.yaml", n), source); err != nil {
			return nil, err
		}
	}
	if _, err := l.run(l.procwit, "test", "--update"); err != nil {
		return nil, err
	}
	// script gets no prompt to answer: with input on a pipe it idles for a quarter of a second.
	loop := fmt.Sprintf(`for n in $(seq %d); do script -qc 'echo hi' typescript; done`, count)
	times, err := race(7, l.whole(l.procwit, "test"), l.whole("sh", "-c", loop))
	if err != nil {
		return nil, err
	}
	return []row{ratioRow("test of 100 prompt scenarios, with goldens", times[0], "script", times[1], 0.25)}, nil
}

// benchCompare has each run print its PID: equal bytes would be settled by their digest, without a look at any line.
func benchCompare(l *lab) ([]row, error) {
	path, err := l.writeLines("lines", 100e6)
	if err != nil {
		return nil, err
	}
	if err := l.write("flood.yaml", "{run: 'echo $$; cat "+path+"', timeout: 5m}"); err != nil {
		return nil, err
	}
	if _, err := l.run(l.procwit, "run", "flood.yaml", "-o", "a.pwcap"); err != nil {
		return nil, err
	}
	var peak float64
	times, err := race(5, l.whole(l.procwit, "run", "flood.yaml", "-o", "b.pwcap"), func() error {
		state, err := l.run(l.procwit, "compare", "a.pwcap", "b.pwcap")
		if err == nil {
			usage, _ := state.SysUsage().(*syscall.Rusage)
			peak = max(peak, float64(usage.Maxrss)*1024/1e6)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return []row{
		ratioRow("compare of two 100 MB captures", times[1], "recording one", times[0], 1.5),
		{work: "memory for that compare", ours: fmt.Sprintf("%.0f MB", peak), value: peak, unit: " MB", target: 128},
	}, nil
}
