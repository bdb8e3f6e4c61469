//go:build portable || !linux

package harness_test

const portableBuild = true
