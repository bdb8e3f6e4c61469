// Package daemon is the one process per user that outlives commands, and its
// client. It holds warm language servers, approval cards, messages and events.
//
// [Dial] connects to it, and starts it if need be; [Serve] is the daemon itself.
// They speak JSON-RPC 2.0 on a Unix socket in an owner-only folder. Package wire
// authenticates the records, and methods.go lists what they can ask.
package daemon
