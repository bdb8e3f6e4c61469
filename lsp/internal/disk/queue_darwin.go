package disk

import "syscall"

// A queue does not exist here, so every file is looked at.
type queue struct{}

func newQueue(string) *queue                         { return nil }
func (*queue) watch(string) bool                     { return false }
func (*queue) drain() (paths []string, trusted bool) { return nil, false }
func (*queue) close()                                {}

func changeTime(stat *syscall.Stat_t) int64 { return stat.Ctimespec.Nano() }
