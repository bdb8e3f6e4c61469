//go:build !portable

package sampler

// arm64 lacks the older waiting calls; no call has these numbers.
const (
	sysSelect = -2 - iota
	sysPoll
	sysEpollWait
)
