// Package compare says whether two runs did the same.
//
// [Captures] compares two captures. [MakeGolden] turns two runs that agree into
// a [Golden], a readable template against which later runs are checked. All
// are pure functions of their captures, and read any amount of output in
// bounded memory.
//
// Behaviour is compared one [capture.Dimension] at a time, as lines of text.
// In those lines whatever is not the program's own printable text stands
// between ‹ and ›: ‹bold red›styles‹/›, bytes such as ‹CR› or ‹xFF›, keys such
// as ‹Enter›, and remarks such as ‹no newline›.
package compare
