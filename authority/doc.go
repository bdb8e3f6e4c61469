// Package authority decides what procwit may start, read and write.
//
// A [Request] names a capability and a scope. [Authority.Authorize] makes its
// paths canonical, holds it against the ceiling (the system's policy file,
// narrowed by the user's), and looks for one grant that covers all of it. The
// result is a [Permit], which nothing else can make, or a [Refusal] that says
// what is missing and how to grant it.
//
// The default grant needs no set-up: run a program, read what the user can read
// but for credential stores and procwit's own folders, write only the run's own
// folders, and use a private network. Every other grant is the default plus
// [Extras], and has a [Lifetime].
//
// An agent's requests go through a [Connection], which keeps them inside a
// root folder and holds the grants that a person gave by answering a [Card].
package authority
