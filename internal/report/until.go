package report

import (
	"context"
	"time"

	"github.com/procwit/procwit/capture"
)

// Until makes a source fail once ctx has ended.
func Until(ctx context.Context, source capture.Source) capture.Source {
	return func() (capture.Events, error) {
		events, err := source()
		if err != nil {
			return nil, err
		}
		return eventsUntil{events, ctx}, nil
	}
}

type eventsUntil struct {
	capture.Events
	ctx context.Context
}

func (e eventsUntil) Next() (time.Duration, capture.Event, error) {
	if e.ctx.Err() != nil {
		return 0, nil, context.Cause(e.ctx)
	}
	return e.Events.Next()
}
