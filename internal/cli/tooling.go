package cli

import "github.com/spf13/cobra"

func (a *app) toolingCommands() []*cobra.Command { return nil }
