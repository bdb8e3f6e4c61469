//go:build !linux

package harness

// unreadBytes is FIONREAD, as the BSDs and macOS number it.
const unreadBytes = 0x4004667f
