package cli

import "github.com/spf13/cobra"

func (a *app) authorityCommands() []*cobra.Command { return nil }
