//go:build linux && !portable

package harness_test

const portableBuild = false
