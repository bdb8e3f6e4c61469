// Package lsp keeps a language server alive behind a connected editor.
//
// A [Supervisor] relays the Language Server Protocol between an editor and a
// server, byte for byte, and mirrors what the editor has said: its
// capabilities, settings, folders and unsaved text. When the server crashes,
// hangs or loses a worker, the supervisor starts another, replays that state,
// and sees to it that every request still gets exactly one reply.
//
// [History] is the restart policy on its own: exponential backoff, and
// quarantine within a sliding window. Package catalog finds servers and project
// roots, and package query asks questions of warm, supervised servers.
package lsp
