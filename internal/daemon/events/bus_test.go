package events

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"
)

func line(payload any) Observation {
	return Observation{Monitor: "m", Project: "/p", Kind: "line", Payload: fmt.Append(nil, payload)}
}

// publish returns nil for a repeat.
func publish(t *testing.T, bus *Bus, seen Observation) *Event {
	t.Helper()
	event, err := bus.Publish(Monitor, seen)
	if err != nil {
		t.Fatal(err)
	}
	return event
}

func waiting(s *Subscriber) Batch {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	return s.Next(ended)
}

func TestAnIDDependsOnlyOnTheMonitorAndThePayload(t *testing.T) {
	id := func(seen Observation) string { return publish(t, NewBus(), seen).ID }
	first := line(`{"a": 1, "b": {"c": [1, 2], "d": "é"}}`)
	// Subscribers keep ids across restarts and upgrades.
	if got := id(first); got != "172b9634ee0838f7e6830860cb866cb0" || id(line(`{"b":{"d":"\u00e9","c":[1,2]},"a":1}`)) != got {
		t.Fatalf("the id is %s, or depends on the order of keys", got)
	}
	otherMonitor := first
	otherMonitor.Monitor = "n"
	fromSupervisor, _ := NewBus().Publish(Supervisor, first)
	ids := map[string]bool{id(first): true, id(otherMonitor): true, fromSupervisor.ID: true}
	for _, payload := range []string{`{"a": 1, "b": {"c": [2, 1], "d": "é"}}`, "9007199254740992", "9007199254740993"} {
		ids[id(line(payload))] = true
	}
	if len(ids) != 6 {
		t.Fatalf("six different events have the ids %v", ids)
	}
}

func TestARepeatIsDroppedForFiveMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bus := NewBus()
		publish(t, bus, line(0))
		time.Sleep(5*time.Minute - time.Second)
		if publish(t, bus, line(0)) != nil {
			t.Fatal("a repeat passed")
		}
		time.Sleep(time.Second)
		if publish(t, bus, line(0)) == nil {
			t.Fatal("it is still a repeat after five minutes")
		}
	})
}

func TestARepeatIsDroppedWithinTheLast1000(t *testing.T) {
	bus := NewBus()
	for i := range 1000 {
		publish(t, bus, line(i))
	}
	if publish(t, bus, line(0)) != nil {
		t.Fatal("a repeat passed")
	}
	publish(t, bus, line(1000))
	if publish(t, bus, line(0)) == nil {
		t.Fatal("more than 1,000 ids are kept")
	}
}

func TestAStateIsARepeatOnlyUntilAnotherComesBetween(t *testing.T) {
	bus := NewBus()
	for i, c := range []struct {
		kind          string
		quiet, passes bool
	}{{"open", false, true}, {"open", false, false}, {"closed", false, true}, {"open", false, true}, {"closed", true, false}, {"open", false, true}} {
		event := publish(t, bus, Observation{Monitor: "port", Kind: c.kind, Payload: []byte("{}"), State: true, Quiet: c.quiet})
		if (event != nil) != c.passes {
			t.Fatalf("state %d gave %+v", i, event)
		}
	}
}

func TestALongPayloadIsCutOnACharacterBoundary(t *testing.T) {
	bus := NewBus()
	if event := publish(t, bus, line(`"`+strings.Repeat("x", MaxPayload-2)+`"`)); event.Truncated {
		t.Fatal("a payload of the largest size was cut")
	}
	for shift := range 4 {
		whole := `"` + strings.Repeat("x", shift) + strings.Repeat("😀", MaxPayload/4)
		event := publish(t, bus, line(whole+`"`))
		var kept string
		if err := json.Unmarshal(event.Payload, &kept); err != nil || !event.Truncated || !strings.HasPrefix(whole, kept) ||
			!utf8.ValidString(kept) || len(kept) > MaxPayload || len(kept) <= MaxPayload-4 {
			t.Fatalf("shift %d: kept %d bytes, flagged %t, %v", shift, len(kept), event.Truncated, err)
		}
		if publish(t, bus, line(whole+`!"`)) == nil {
			t.Fatal("a payload that differs past the cut was taken for a repeat")
		}
	}
}

func TestAFullQueueDropsCountsAndDelaysNobody(t *testing.T) {
	bus := NewBus()
	dropsOldest, _ := bus.Subscribe(Subscription{})
	dropsNewest, _ := bus.Subscribe(Subscription{DropNewest: true})
	keepsUp, _ := bus.Subscribe(Subscription{})
	for i := range 1000 {
		publish(t, bus, line(i))
		if batch := waiting(keepsUp); len(batch.Events) != 1 || batch.Dropped != 0 {
			t.Fatalf("the reader that keeps up got %+v", batch)
		}
	}
	for first, subscriber := range map[string]*Subscriber{"744": dropsOldest, "0": dropsNewest} {
		if batch := waiting(subscriber); len(batch.Events) != 256 || batch.Dropped != 744 || string(batch.Events[0].Payload) != first {
			t.Fatalf("%d events from %s, and %d dropped", len(batch.Events), batch.Events[0].Payload, batch.Dropped)
		}
		if batch := waiting(subscriber); batch.Dropped != 0 {
			t.Fatal("drops were reported twice")
		}
	}
}

func TestARootKeepsOtherProjectsOut(t *testing.T) {
	bus := NewBus()
	subscriber, _ := bus.Subscribe(Subscription{Root: "/p/sub"})
	for _, project := range []string{"/p", "/p/sub/inner", "/p/subway", "/q", ""} {
		seen := line(0)
		seen.Project = project
		publish(t, bus, seen)
	}
	_, recent := bus.Subscribe(Subscription{Root: "/p/sub"})
	for _, got := range [][]Event{recent, waiting(subscriber).Events} {
		if len(got) != 2 || got[0].Project != "/p" || got[1].Project != "/p/sub/inner" {
			t.Fatalf("got %+v", got)
		}
	}
}
