package localstack

import (
	"fmt"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// secbitNoSetuidFixup makes access(2) honour capabilities. PostgreSQL checks
// its own programs with that call.
const secbitNoSetuidFixup = 1 << 2

// startTethered starts cmd so that it gets orphanSignal when the calling thread
// ends. It changes that thread, which must not be used again.
func startTethered(cmd *exec.Cmd, orphanSignal syscall.Signal) (wait func() error, err error) {
	cmd.SysProcAttr.Pdeathsig = orphanSignal
	if cmd.SysProcAttr.Credential != nil {
		if cmd.SysProcAttr.AmbientCaps, err = folderCapability(); err != nil {
			return nil, err
		}
	}
	return cmd.Wait, cmd.Start()
}

// folderCapability lets an unprivileged child pass through root's private
// folders, where its data and programs may lie, without our opening those to
// anyone else. It picks the weakest that we hold; containers often lack the first.
func folderCapability() ([]uintptr, error) {
	var held [2]unix.CapUserData
	if err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &held[0]); err != nil {
		return nil, fmt.Errorf("read capabilities: %w", err)
	}
	holds := func(capability uintptr) bool { return held[0].Effective&(1<<capability) != 0 }
	if holds(unix.CAP_SETPCAP) {
		if err := unix.Prctl(unix.PR_SET_SECUREBITS, secbitNoSetuidFixup, 0, 0, 0); err != nil {
			return nil, fmt.Errorf("set secure bits: %w", err)
		}
	}
	for _, capability := range []uintptr{unix.CAP_DAC_READ_SEARCH, unix.CAP_DAC_OVERRIDE} {
		if holds(capability) {
			return []uintptr{capability}, nil
		}
	}
	return nil, nil
}
