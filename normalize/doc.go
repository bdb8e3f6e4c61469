// Package normalize tells what belongs to one run from what a program did.
//
// [Identities] finds, in a line of text, what a run's own evidence explains:
// its folders, PIDs, ephemeral ports and temporary names. A [Rule] covers what
// no evidence explains, such as timestamps, and applies only when named. A
// [Pairing] says whether a line of one run matches a line of another.
//
// In such lines, whatever stands between ‹ and › is a mark, such as a style,
// and not text that the program wrote. Rules see a line without its marks.
//
// A [Masker] hides secrets in a stream of events before they are stored.
package normalize
