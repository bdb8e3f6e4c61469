//go:build !linux

package lsp

import (
	"os"
	"syscall"
)

func widenPipes(...any) {}

// unread is not known here, so a write that fits the pipe counts as read.
func unread(*os.File) int64 { return 0 }

func hasMemory(int) bool { return false }

// An exitWatch learns nothing here, so only workers known by name count.
type exitWatch struct{}

func watchExit(int) *exitWatch                                     { return &exitWatch{} }
func (*exitWatch) status() (status syscall.WaitStatus, known bool) { return 0, false }
func (*exitWatch) close()                                          {}
