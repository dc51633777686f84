package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/handoff-pipeline/handoff/internal/state"
)

// release is set by the linker in release archives.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}

func versionCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			v := struct {
				Version   string `json:"version"`
				Go        string `json:"go"`
				LogFormat int    `json:"log_format"`
			}{version(), runtime.Version(), state.Format}
			if asJSON {
				return printJSON(cmd, v)
			}
			return printText(cmd, fmt.Sprintf("handoff %s, %s, log format %d", v.Version, v.Go, v.LogFormat))
		},
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}
