package fault_test

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/procwit/procwit/internal/fault"
)

func TestADescriptionSurvivesWrappingAndTravel(t *testing.T) {
	err := fmt.Errorf("loading: %w", fault.New(fault.Input, "cannot read %s: %w", "x", fs.ErrNotExist).Cure("Make %s.", "x"))
	want := fault.Description{Category: fault.Input, Message: "loading: cannot read x: file does not exist", Remedy: "Make x."}
	for _, got := range []fault.Description{fault.Describe(err), fault.Describe(want.Err())} {
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
	if !errors.Is(err, fs.ErrNotExist) {
		t.Error("the cause is lost")
	}
}

func TestAnUnknownErrorIsProcwitsOwn(t *testing.T) {
	if got := fault.Describe(errors.New("odd")); got.Category != fault.System {
		t.Errorf("got %+v", got)
	}
}
