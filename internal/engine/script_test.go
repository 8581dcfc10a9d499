package engine_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"sluice/internal/engine"
	"sluice/internal/project"
	"sluice/internal/store"
)

// TestScripts runs each testdata/*.txtar in a world of its own. A section's header
// is a command, and its body is the command's input or what it must give:
//
//	file PATH        write a file
//	backdated PATH   write a file that is older than all others
//	remove PATH      remove a file
//	check            the findings, warnings and unseen inputs of `sluice check`
//	plan             what a deployment would do, a dataset a line, or its error
//	deploy           deploy; the body is as for run
//	run [OPTION...]  deploy and run; each line of the body is part of the error, and
//	                 with none it must succeed. Options are dir=FOLDER, set:NAME=VALUE,
//	                 refresh=TABLES, full-refresh[=TABLES] and force
//	start, stop      run continuously
//	progress         the flows of the last run
//	query SQL        the rows, or "error: " and part of the message
//	await SQL        like query, but waits for the rows
//	await-progress   like progress, but waits
//	streams NAME...  make tables (k INT, t TIMESTAMP) that steps add rows to
//	step [NAME=ROWS...]  add rows, as in a=10,12..14 or a=1:5,2:7 (k:t, in seconds), and run;
//	                 the body is what is new in the tables named out*, and their watermarks
//	state            the rows in each hidden table of state
//	grant NAME       grant SELECT on a dataset
//
// $DIR stands for the world's folder.
func TestScripts(t *testing.T) {
	for _, path := range must(filepath.Glob("testdata/*.txtar"))(t) {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			s := script{world: newWorld(t)}
			for i, section := range must(txtar.ParseFile(path))(t).Files {
				verb, argument, _ := strings.Cut(section.Name, " ")
				body := strings.ReplaceAll(string(section.Data), "$DIR", s.dir)
				if got, ok := s.do(verb, argument, body); !ok {
					t.Fatalf("section %d, %s:\n--- got\n%s\n--- want\n%s", i+1, section.Name, got, body)
				}
			}
		})
	}
}

type script struct {
	*world
	stop func() error
	// shown counts the lines that steps have given.
	shown map[string]int
}

func (s *script) do(verb, argument, body string) (got string, ok bool) {
	switch verb {
	case "file":
		s.write(argument, body)
	case "backdated":
		s.write(argument, body)
		s.ok(os.Chtimes(filepath.Join(s.dir, argument), time.Time{}, s.landed.Add(-24*time.Hour)))
	case "remove":
		s.ok(os.Remove(filepath.Join(s.dir, argument)))
	case "check":
		got = s.check()
		return got, got == body
	case "plan":
		got = s.plan()
		return got, got == body
	case "deploy":
		_, err := s.deploy(argument, engine.DeployRequest{})
		return failsWith(err, body)
	case "run":
		return failsWith(s.run(parseRun(argument)), body)
	case "start":
		s.stop = s.stream(argument)
	case "stop":
		if err := s.stop(); !errors.Is(err, context.Canceled) {
			return failsWith(err, body)
		}
	case "progress":
		got = s.progress()
		return got, got == body
	case "query":
		got, err := s.query(argument)
		if message, fails := strings.CutPrefix(body, "error: "); fails || err != nil {
			got, ok = failsWith(err, message)
			return got, ok && fails
		}
		return got, got == body
	case "await":
		s.eventually(body, func() (string, error) { return s.query(argument) })
	case "await-progress":
		s.eventually(body, func() (string, error) { return s.progress(), nil })
	case "streams":
		s.makeStreams(strings.Fields(argument)...)
	case "step":
		got = s.step(strings.Fields(argument))
		return got, got == body
	case "state":
		got = s.state()
		return got, got == body
	case "grant":
		dataset := must(s.Store.Dataset(s.t.Context(), argument))(s.t)
		s.ok(s.Store.Grant(s.t.Context(), dataset.ID, admin.ID, []string{"SELECT"}))
	default:
		return "no such command", false
	}
	return "", true
}

func failsWith(err error, parts string) (got string, ok bool) {
	if err == nil {
		return "no error", parts == ""
	}
	for part := range strings.Lines(parts) {
		if !strings.Contains(err.Error(), strings.TrimSpace(part)) {
			return err.Error(), false
		}
	}
	return err.Error(), parts != ""
}

func parseRun(options string) (dir string, run store.Run) {
	run.Overrides = map[string]string{}
	for option := range strings.FieldsSeq(options) {
		name, value, _ := strings.Cut(option, "=")
		switch name {
		case "dir":
			dir = value
		case "refresh", "full-refresh":
			run.Refresh = &store.Refresh{Full: name == "full-refresh", Tables: strings.FieldsFunc(value, func(r rune) bool { return r == ',' })}
		case "force":
			run.Refresh.Force = true
		default:
			run.Overrides[strings.TrimPrefix(name, "set:")] = value
		}
	}
	return dir, run
}

func (s *script) check() string {
	report, err := engine.Check(s.t.Context(), must(project.Load(s.dir))(s.t), nil)
	var lines strings.Builder
	if err != nil {
		lines.WriteString(err.Error() + "\n")
	}
	for _, warning := range report.Warnings {
		lines.WriteString("warning: " + warning.String() + "\n")
	}
	for _, note := range report.Unseen {
		lines.WriteString("unseen: " + note + "\n")
	}
	return lines.String()
}
