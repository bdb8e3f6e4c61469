// Package capture is procwit's evidence format.
//
// A run is one ordered stream of events. A [Writer] stores the stream as the
// run goes, a [Reader] replays it, and anything that consumes it, live or
// replayed, is a [Sink]. [Facts] folds a stream into what most readers want:
// the processes, ports, files and gaps.
//
// On disk a capture is zstd-compressed JSON Lines. Each line is
// [microseconds, kind, body]; the first is a [Header], and the last a seal
// with the SHA-256 digest of all lines before it, which is the capture's id.
// A capture that was cut short opens up to its last whole line.
package capture
