// Package harness runs a program in a pseudo-terminal, and turns what it does
// into a capture.
//
// [Run] runs a whole scenario and judges it. [Open] starts one and leaves its
// steps to the caller. [Record] runs a command as the user's shell would. Each
// takes a permit, for which [Request] or [RecordRequest] says what to ask.
//
// A run's processes belong to a keeper, which is the calling program started
// again. Importing this package sets that up: the keeper takes over during
// package initialization, before main.
package harness
