//go:build !linux && !darwin

package wire

import "errors"

func peerCredentials(int) (uid, pid int, err error) { return 0, 0, errors.ErrUnsupported }
