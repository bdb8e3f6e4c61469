//go:build e2e

package standin_test

import "testing"

func TestE2ERealClientsCompareSameTwentyTimes(t *testing.T) { compareRuns(t, 20) }
