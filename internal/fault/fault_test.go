package fault_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"sluice/internal/fault"
)

func TestClassOf(t *testing.T) {
	for i, test := range []struct {
		err  error
		want fault.Class
	}{
		{io.EOF, fault.Passing},
		{fmt.Errorf("read: %w", fault.Userf("bad")), fault.User},
		{fmt.Errorf("check: %w", fault.At(fault.Position{}, "bad")), fault.User},
		{fault.As(fault.Fenced, fault.Userf("bad")), fault.Fenced},
		{errors.Join(io.EOF, fault.As(fault.DataLost, io.EOF)), fault.DataLost},
	} {
		if got := fault.ClassOf(test.err); got != test.want {
			t.Errorf("case %d: got %s, want %s", i, got, test.want)
		}
	}
	if fault.As(fault.User, nil) != nil || !errors.Is(fault.As(fault.User, io.EOF), io.EOF) {
		t.Error("As changed what an error is")
	}
}

func TestFindings_SortsAndDropsRepeats(t *testing.T) {
	var findings fault.Findings
	if findings.Add(fault.Position{}, nil); findings.Err() != nil {
		t.Fatalf("got %v, want none", findings)
	}
	findings.Add(fault.Position{File: "b.sql"}, io.EOF)
	findings.Addf(fault.Position{File: "a.sql", Line: 10, Column: 1}, "late")
	for range 2 {
		findings.Add(fault.Position{File: "unused"}, fault.At(fault.Position{File: "a.sql", Line: 9, Column: 2}, "early"))
	}
	if got, want := findings.Err().Error(), "a.sql:9:2: early\na.sql:10:1: late\nb.sql: EOF"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSuggest(t *testing.T) {
	for typed, want := range map[string]string{
		"ORDRES":  "; did you mean orders?",
		"itemz":   "; did you mean item?",
		"nothing": "",
	} {
		if got := fault.Suggest(typed, []string{"orders", "items", "item"}); got != want {
			t.Errorf("%s: got %q, want %q", typed, got, want)
		}
	}
}
