// Package normalize tells what belongs to one run from what a program did.
//
// A [Masker] hides secrets in a stream of events before they are stored.
package normalize
