// Package project holds a pipeline's or a job's folder as a value, which the
// catalog stores as JSON, and reads the settings in it.
//
// Only Load touches the disk, so a deployed bundle means the same on every worker.
package project

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sluice/internal/fault"
)

// The files that make a folder a pipeline or a job.
const (
	PipelineFile = "pipeline.yml"
	JobFile      = "job.yml"
)

const (
	maxFileBytes   = 4 << 20
	maxBundleBytes = 16 << 20
	maxFiles       = 5000
)

// File is one file of a folder: UTF-8 with \n line ends, under a relative path
// with forward slashes.
type File struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// Bundle is the files that define a pipeline or a job.
type Bundle struct {
	// Dir is the absolute folder at which relative data paths start. It is empty
	// in a bundle deployed to a remote service.
	Dir   string `json:"dir,omitempty"`
	Files []File `json:"files"`
}

// Load reads a job's job.yml, or a pipeline's pipeline.yml, SQL files, mail
// templates and dashboards, in order of their paths. It leaves out tests/, hidden
// names, and folders that are pipelines or jobs themselves. It refuses a file over
// 4 MiB, and more than 16 MiB or 5,000 files in all.
func Load(dir string) (Bundle, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return Bundle{}, fmt.Errorf("load %s: %w", dir, err)
	}
	folder := os.DirFS(absolute)
	paths, err := list(folder)
	if err != nil {
		return Bundle{}, fault.Userf("load %s: %w", dir, err)
	}
	bundle := Bundle{Dir: absolute}
	var findings fault.Findings
	for _, name := range paths {
		text, err := readText(folder, name)
		findings.Add(fault.Position{File: name}, err)
		bundle.Files = append(bundle.Files, File{Path: name, Text: text})
	}
	return bundle, findings.Err()
}

// Decode reads the bundle that the catalog keeps for the pipeline or job of that name.
func Decode(name string, stored json.RawMessage) (bundle Bundle, err error) {
	if err := json.Unmarshal(stored, &bundle); err != nil {
		return Bundle{}, fmt.Errorf("read the definition of %s: %w", name, err)
	}
	return bundle, nil
}

// list finds the bundle's files and checks the limits before any is read.
func list(folder fs.FS) ([]string, error) {
	switch pipeline, job := exists(folder, PipelineFile), exists(folder, JobFile); {
	case pipeline && job:
		return nil, errors.New("it has both a pipeline.yml and a job.yml; move the job to a folder of its own")
	case !pipeline && !job:
		return nil, errors.New("it is not a folder with a pipeline.yml or a job.yml: name one that is, or make one with `sluice init`")
	case job:
		_, err := size(folder, JobFile)
		return []string{JobFile}, err
	}
	var paths []string
	var total int64
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := strings.HasPrefix(path.Base(name), ".")
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (hidden || name == TestFolder || exists(folder, name+"/"+PipelineFile) || exists(folder, name+"/"+JobFile)):
			return fs.SkipDir
		case entry.IsDir() || hidden || !belongs(name):
			return nil
		}
		n, err := size(folder, name)
		if paths, total = append(paths, name), total+n; len(paths) > maxFiles || total > maxBundleBytes {
			return fmt.Errorf("its SQL, templates and dashboards exceed %d files or %d MiB at %s; move what is not part of the pipeline elsewhere",
				maxFiles, maxBundleBytes>>20, name)
		}
		return err
	})
	slices.Sort(paths)
	return paths, err
}

func exists(folder fs.FS, name string) bool {
	_, err := fs.Stat(folder, name)
	return err == nil
}

func belongs(name string) bool {
	extension := strings.ToLower(path.Ext(name))
	return name == PipelineFile || isSQL(name) || extension == ".html" || extension == ".tmpl" ||
		path.Dir(name) == dashboardFolder && extension == ".yml"
}

func isSQL(name string) bool { return strings.EqualFold(path.Ext(name), ".sql") }

func size(folder fs.FS, name string) (int64, error) {
	info, err := fs.Stat(folder, name)
	switch {
	case err != nil:
		return 0, err
	case !info.Mode().IsRegular():
		return 0, fmt.Errorf("%s is not a regular file", name)
	case info.Size() > maxFileBytes:
		return 0, fmt.Errorf("%s is over the limit of %d MiB for one file; split it, or move it out of the pipeline's folder", name, maxFileBytes>>20)
	}
	return info.Size(), nil
}

func readText(folder fs.FS, name string) (string, error) {
	raw, err := fs.ReadFile(folder, name)
	if err != nil {
		return "", err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return "", err
	}
	// Replacing bad bytes would quietly change a string in someone's SQL.
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return "", errors.New("this file is not UTF-8 text; save it as UTF-8")
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n"), nil
}

// SQL returns the SQL files.
func (b Bundle) SQL() []File {
	return slices.DeleteFunc(slices.Clone(b.Files), func(f File) bool { return !isSQL(f.Path) })
}

// File returns the file at a path relative to the folder, such as ./mail/a.html.
func (b Bundle) File(name string) (File, bool) {
	name = path.Clean(name)
	for _, file := range b.Files {
		if file.Path == name {
			return file, true
		}
	}
	return File{}, false
}

// IsJob reports whether the bundle is a job and not a pipeline.
func (b Bundle) IsJob() bool {
	_, ok := b.File(JobFile)
	return ok
}
