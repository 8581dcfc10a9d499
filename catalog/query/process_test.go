package query

import (
	"io"
	"os"
	"path/filepath"
	"testing"
)

// A service that is killed does nothing but close its pipes.
func TestChild_EndsWithItsInputEvenWhileBusy(t *testing.T) {
	scratch := t.TempDir()
	p, err := startProcess(setup{SpillDir: filepath.Join(scratch, "spill"), MemoryBytes: DefaultMemoryBytes})
	if err != nil {
		t.Fatal(err)
	}
	defer p.stop()
	if environment := p.cmd.Environ(); len(environment) > 1 { // PWD
		t.Errorf("the child has the environment %q", environment)
	}
	if _, err := p.ask(request{Operation: runQuery, SQL: "SELECT max(hash(i)) FROM range(1000000000000) t(i)"}); err != nil {
		t.Fatal(err)
	}
	p.input.Close()
	if _, err := io.Copy(io.Discard, p.output); err != nil {
		t.Fatal(err)
	}
	<-p.exited
	if _, err := os.Stat(scratch); !os.IsNotExist(err) || !p.cmd.ProcessState.Success() {
		t.Errorf("the child ended with %s, and its folder gives %v", p.cmd.ProcessState, err)
	}
}
