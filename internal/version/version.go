// Package version names this build of procwit.
package version

// Number is procwit's version. A release build may set it with -ldflags -X.
var Number = "0.1.0"
