package report

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// fewRepeats is how often siblings may run one program, with different
// arguments, and still get a row each.
const fewRepeats = 6

// Program returns the base name of what a process ran.
func (p *Process) Program() string {
	if len(p.Argv) == 0 {
		return "?"
	}
	return path.Base(p.Argv[0])
}

type processTree struct {
	style    Style
	children map[int][]*Process
	rows     []row
}

// processRows draws the process tree. Siblings that repeat share a row, and their children are pooled below it.
func processRows(style Style, processes []Process) []row {
	tree := processTree{style: style, children: map[int][]*Process{}}
	for i := range processes {
		p := &processes[i]
		tree.children[p.Parent] = append(tree.children[p.Parent], p)
	}
	for _, roots := range groupRepeats(tree.children[0]) {
		tree.add(roots, "", "")
	}
	return tree.rows
}

func (t *processTree) add(group []*Process, branch, stem string) {
	if len(t.rows) < maxRows {
		t.rows = append(t.rows, groupRow(t.style, group, branch))
	} else { // it is only counted
		t.rows, stem = append(t.rows, row{}), ""
	}
	var children []*Process
	for _, p := range group {
		children = append(children, t.children[p.ID]...)
	}
	groups := groupRepeats(children)
	for i, child := range groups {
		if i < len(groups)-1 {
			t.add(child, stem+"├─ ", stem+"│  ")
		} else {
			t.add(child, stem+"└─ ", stem+"   ")
		}
	}
}

// groupRepeats never puts a process that failed or leaked with one that did not.
func groupRepeats(siblings []*Process) [][]*Process {
	kinds, repeats := make([]string, len(siblings)), map[string]int{}
	for i, p := range siblings {
		kinds[i] = fmt.Sprintf("%v %t %s", p.Exit, p.Leaked, p.Program())
		repeats[kinds[i]]++
	}
	var groups [][]*Process
	places := map[string]int{}
	for i, p := range siblings {
		key := kinds[i]
		if repeats[key] <= fewRepeats {
			key += "\x00" + strings.Join(p.Argv, "\x00")
		}
		if _, known := places[key]; !known {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], p)
	}
	return groups
}

// groupRow gives the arguments that all share, the sums of their times, and the most memory.
func groupRow(style Style, group []*Process, branch string) row {
	first := group[0]
	shared, varies := len(first.Argv), false
	var duration, cpu Milliseconds
	var memory int64
	for _, p := range group {
		duration, cpu, memory = duration+p.Duration, cpu+p.CPU, max(memory, p.PeakMemory)
		varies = varies || !slices.Equal(p.Argv, first.Argv)
		for shared > 1 && (len(p.Argv) < shared || !slices.Equal(p.Argv[1:shared], first.Argv[1:shared])) {
			shared--
		}
	}
	text := CommandLine(append([]string{first.Program()}, first.Argv[min(1, shared):shared]...)...)
	if varies {
		text += " …"
	}
	outcome := status(style, first.Exit)
	if first.Leaked {
		outcome = style.Red("leaked")
	}
	columns := []string{outcome, style.Dim(duration.String()), style.Dim("cpu " + cpu.String())}
	if memory > 0 {
		columns = append(columns, style.Dim(Bytes(memory)))
	}
	return row{lead: style.Dim(branch) + times(style, len(group)), text: text, columns: columns}
}
