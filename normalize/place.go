package normalize

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/procwit/procwit/capture"
)

// Place names a process by its ancestors and its normalized argv, as in
// "the program > make all > cc -c a.c". Twins have the same place.
func (ids *Identities) Place(process *capture.Process) string {
	var unnamed []*capture.Process
	for p := process; p != nil && ids.places[p.ID] == ""; p = ids.facts.Process(p.Parent) {
		unnamed = append(unnamed, p)
	}
	for _, p := range slices.Backward(unnamed) {
		switch {
		case p.Parent != 0:
			ids.places[p.ID] = abridged(ids.places[p.Parent] + " > " + ids.program(p))
		case p.Command != 0:
			ids.places[p.ID] = "exec " + strconv.Itoa(p.Command)
		case p == ids.facts.Processes[0]:
			// Its argv is left out: two implementations are each the program.
			ids.places[p.ID] = "the program"
		default:
			ids.places[p.ID] = abridged(ids.program(p))
		}
	}
	return ids.places[process.ID]
}

func (ids *Identities) program(p *capture.Process) string {
	if len(p.Programs) == 0 || len(p.Argv) == 0 {
		return "(fork)"
	}
	// Where a program is installed differs between machines.
	words := strings.Join(append([]string{path.Base(p.Argv[0])}, p.Argv[1:]...), " ")
	quoted := strconv.Quote(strings.TrimSpace(Shape(ids.Generic(words))))
	return quoted[1 : len(quoted)-1]
}

// abridged keeps a place short, and distinct, however deep the tree is.
func abridged(place string) string {
	const longest = 160
	if len(place) <= longest {
		return place
	}
	digest := sha256.Sum256([]byte(place))
	return fmt.Sprintf("%x…%s", digest[:6], strings.ToValidUTF8(place[len(place)-longest/2:], ""))
}

func (ids *Identities) listener(listen capture.Listen) string {
	if listen.StandIn != "" {
		return "the " + listen.StandIn + " stand-in"
	}
	if process := ids.facts.Process(listen.Process); process != nil {
		return ids.Place(process)
	}
	return "an unknown process"
}
