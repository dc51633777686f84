package main

import "github.com/spf13/cobra"

func operatorCommands() []*cobra.Command {
	return []*cobra.Command{doctorCommand(), healthcheckCommand(), tokenCommand(), redriveCommand(), backupCommand(), restoreCommand(), secretCommand()}
}
