package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"vclab/internal/archive"
	"vclab/internal/store"
	"vclab/inventory"
)

// scripts/release sets these when it links. Any other build has what Go recorded.
var releaseVersion, releaseCommit string

type buildJSON struct {
	Version  string `json:"version"`
	Commit   string `json:"commit"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
	State    int    `json:"state_format"`
	Metadata int    `json:"metadata_format"`
	Archive  int    `json:"archive_format"`
}

func (a *app) versionCommand() *cobra.Command {
	return a.reports(&cobra.Command{
		Use:   "version",
		Short: "Show the version, and the formats that it writes",
		Long: `Show the version, and those of the state file, the domains' metadata and the archives that it writes.
It reads every earlier format, and refuses a later one.`,
		Example: "  vclab version\n  vclab version --json",
		Args:    arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			v := thisBuild()
			if a.json {
				return printJSON(a.stdout, v)
			}
			fmt.Fprintf(a.stdout, "vclab %s\ncommit   %s\nbuilt    with %s for %s\nformats  state %d, metadata %d, archive %d\n",
				v.Version, v.Commit, v.Go, v.Platform, v.State, v.Metadata, v.Archive)
			return nil
		},
	})
}

func thisBuild() buildJSON {
	var version, commit string
	if build, ok := debug.ReadBuildInfo(); ok {
		version = strings.TrimPrefix(build.Main.Version, "v")
		for _, s := range build.Settings {
			if s.Key == "vcs.revision" {
				commit = s.Value
			}
		}
	}
	return buildJSON{
		Version: cmp.Or(releaseVersion, version, "(devel)"), Commit: cmp.Or(releaseCommit, commit, "unknown"),
		Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
		State: store.Format(), Metadata: inventory.StampVersion, Archive: archive.Format,
	}
}
