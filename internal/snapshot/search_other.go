//go:build !linux

package snapshot

const searchOnly = 0
