package harness

import (
	"github.com/procwit/procwit/capture"
	"github.com/procwit/procwit/internal/standin"
	"github.com/procwit/procwit/scenarios"
)

// An orderJudge ticks off the events of an order as they occur.
type orderJudge struct {
	order scenarios.Order
	// met counts the events that have occurred.
	met int
	// tails hold, by lane, the text in which the next event may have begun.
	tails [2][]byte
	// programs holds each process's argv, for telling who listens.
	programs map[int]capture.Argv
}

func (j *orderJudge) next() scenarios.Condition {
	if j.met == len(j.order.Events) {
		return nil
	}
	return j.order.Events[j.met]
}

func (j *orderJudge) addText(lane int, text []byte) {
	for {
		wanted, ok := j.next().(scenarios.ForOutput)
		if !ok {
			return
		}
		s, all := searchText(wanted.Text), append(j.tails[lane], text...)
		match := s.find(all)
		if match == nil {
			j.tails[lane] = append(all[:0], all[s.resume(all):]...)
			return
		}
		j.met, j.tails, text = j.met+1, [2][]byte{}, all[match[1]:]
	}
}

func (j *orderJudge) add(event capture.Event) {
	if j.programs == nil {
		j.programs = map[int]capture.Argv{}
	}
	switch e := event.(type) {
	case capture.Fork:
		j.programs[e.ID] = j.programs[e.Parent]
	case capture.Exec:
		j.programs[e.ID] = e.Argv
	case capture.Exit:
		delete(j.programs, e.ID)
	}
	if j.fits(event) {
		j.met++
	}
}

func (j *orderJudge) fits(event capture.Event) bool {
	switch wanted := j.next().(type) {
	case scenarios.ForProcess:
		e, ok := event.(capture.Exec)
		return ok && wanted.Process.Matches(e.Argv)
	case scenarios.ForPort:
		e, ok := event.(capture.Listen)
		return ok && e.StandIn == "" && (wanted.Port == 0 || wanted.Port == e.Port) &&
			(wanted.Process == "" || wanted.Process.Matches(j.programs[e.Process]))
	case scenarios.ForCall, scenarios.ForRequest, scenarios.ForMessage:
		e, ok := event.(capture.Call)
		return ok && standin.Fits(wanted, e, nil)
	case scenarios.ForCheckpoint:
		e, ok := event.(capture.Checkpoint)
		return ok && e.Name == wanted.Name
	case scenarios.ForExit:
		e, ok := event.(capture.Ended)
		return ok && e.Command == 0
	}
	return false
}

// verdict says why the order does not hold, or is "".
func (j *orderJudge) verdict() string {
	switch {
	case j.next() == nil:
		return ""
	case j.met == 0:
		return scenarios.Describe(j.next()) + " did not occur"
	}
	return scenarios.Describe(j.next()) + " did not occur after " + scenarios.Describe(j.order.Events[j.met-1])
}
