// Package suite runs many scenarios: each against its golden, or each with an
// old and a new program.
//
// [Find] discovers scenarios. A [Runner] tests them, updates their goldens, or
// holds two programs against each other, and keeps the captures of what went wrong.
package suite
