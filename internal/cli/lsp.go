package cli

import "github.com/spf13/cobra"

func (a *app) lspCommands() []*cobra.Command { return nil }
