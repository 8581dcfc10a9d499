package option_test

import (
	"maps"
	"strings"
	"testing"

	"sluice/internal/fault"
	"sluice/internal/option"
)

var specs = []option.Spec{
	{Name: "path", Required: true, Positional: true},
	{Name: "format", Choices: []string{"csv", "json"}, Default: "csv"},
	{Name: "header", Kind: option.Bool},
	{Name: "maxFiles", Aliases: []string{"limit"}, Kind: option.Count},
	{Name: "password", Default: "none"},
}

func TestCheck_GivesDeclaredNames(t *testing.T) {
	secret := option.SecretRef{Scope: "s", Key: "k"}
	got, err := option.Check("read", fault.Position{}, specs, []option.Given{
		{Value: "/data"}, {Name: "HEADER", Value: "TRUE"}, {Name: "Limit", Value: "7"}, {Name: "password", Secret: &secret},
	})
	want := option.Values{"path": "/data", "format": "csv", "header": "true", "maxFiles": "7"}
	if err != nil || !maps.Equal(got.Values, want) || got.Secrets["password"] != secret {
		t.Fatalf("got %v, %v; want %v", got, err, want)
	}
	if !got.Values.Bool("header") || got.Values.Count("maxFiles") != 7 {
		t.Errorf("typed values of %v are wrong", got.Values)
	}
}

func TestCheck_Mistakes(t *testing.T) {
	path := option.Given{Value: "/data"}
	for want, given := range map[string][]option.Given{
		"read needs the option path":             nil,
		"takes this argument by name":            {path, path},
		"no option formt; did you mean format?":  {path, {Name: "formt"}},
		"option maxFiles is given twice":         {path, {Name: "limit", Value: "1"}, {Name: "maxfiles", Value: "1"}},
		"must be one of csv, json":               {path, {Name: "format", Value: "xml"}},
		"must be one of true, false\noption max": {path, {Name: "header", Value: "yes"}, {Name: "limit", Value: "0"}},
	} {
		if _, err := option.Check("read", fault.Position{}, specs, given); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
