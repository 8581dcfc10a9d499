package main

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"sluice/internal/fault"
	"sluice/internal/project"
)

//go:embed starter
var starterFiles embed.FS

// starterName is the pipeline's name and catalog in the embedded pipeline.yml.
const starterName = "starter"

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init DIR",
		Short: "Make a starter pipeline, with sample data and a test",
		Long: `Write a small pipeline that runs as it is, named after its folder. If the folder has
any of its files already, nothing is written.`,
		Example: "  sluice init ./sales",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			name, err := writeStarter(args[0])
			if err != nil {
				return err
			}
			fmt.Printf("Made the pipeline %s. Next:\n  sluice test %s\n  sluice run %[2]s\n  sluice sql 'SELECT * FROM %[1]s.gold.daily_sales'\n", name, fault.ShellWord(args[0]))
			return nil
		},
	}
}

func writeStarter(dir string) (name string, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	starter, err := fs.Sub(starterFiles, "starter")
	if err != nil {
		return "", err
	}
	if err := requireRoom(dir, starter); err != nil {
		return "", err
	}
	if err := os.CopyFS(dir, starter); err != nil {
		return "", err
	}
	settings, err := fs.ReadFile(starter, project.PipelineFile)
	if err != nil {
		return "", err
	}
	name = nameFor(dir)
	return name, os.WriteFile(filepath.Join(dir, project.PipelineFile), []byte(strings.ReplaceAll(string(settings), starterName, name)), 0o666)
}

func requireRoom(dir string, starter fs.FS) error {
	if exists(filepath.Join(dir, project.JobFile)) {
		return fault.Userf("%s is a job's folder: choose another", dir)
	}
	return fs.WalkDir(starter, ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(dir, name)
		if _, missing := os.Lstat(path); err != nil || missing != nil {
			return err
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() && entry.IsDir() {
			return nil
		}
		return fault.Userf("%s exists already, so nothing was written: choose another folder", path)
	})
}

// nameFor makes a folder's name into one that SQL takes without quotes.
func nameFor(dir string) string {
	const longest = 64
	name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(filepath.Base(dir)), "_"), "_")
	if name == "" || name[0] <= '9' || name == "system" {
		name = strings.TrimSuffix("pipeline_"+name, "_")
	}
	return name[:min(len(name), longest)]
}
