// Package keeper starts, confines, traces, samples and reaps a process tree.
// It is the only package that starts processes, and it needs a permit to.
//
// [Start] re-executes the running binary as a keeper: a process of its own,
// which this package's init function takes over before main. The keeper is the
// ancestor of everything that it spawns, adopts orphans, and holds one end of a
// socket whose other end is the caller's. When that lifeline breaks, however
// the caller ended, the keeper kills its tree and removes the run's folder.
//
// The caller's side is [Keeper] and [Process]. The keeper's side is the type
// server: its main thread reaps and traces, a second thread is confined and
// does all forking, and goroutines answer requests, sample, and handle the
// system calls that the seccomp filter hands over.
//
// Other systems than Linux, and Linux under the build tag "portable", get
// sampling and process groups, without tracing or confinement.
package keeper
