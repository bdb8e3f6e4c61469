package keeper

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"runtime"
)

// A format is the kind of an executable file.
type format int

const (
	otherFormat format = iota // unreadable, or run by some other program
	nativeELF
	textFile
)

func formatOf(path string) format {
	file, err := os.Open(path)
	if err != nil {
		return otherFormat
	}
	defer file.Close()
	const machineOffset = 18
	head := make([]byte, 128)
	n, _ := file.Read(head)
	native := elf.EM_X86_64
	if runtime.GOARCH == "arm64" {
		native = elf.EM_AARCH64
	}
	switch {
	case bytes.HasPrefix(head, []byte(elf.ELFMAG)) && elf.Machine(binary.NativeEndian.Uint16(head[machineOffset:])) == native:
		return nativeELF
	case bytes.IndexByte(head[:n], 0) < 0:
		return textFile
	}
	return otherFormat
}
