package main

import "github.com/spf13/cobra"

func auditorCommands() []*cobra.Command { return []*cobra.Command{replayCommand()} }
