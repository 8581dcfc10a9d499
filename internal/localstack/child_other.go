//go:build !linux

package localstack

import (
	"errors"
	"os/exec"
	"strconv"
	"syscall"
)

// startTethered starts cmd beside a shell that sends it orphanSignal when our
// end of a pipe closes, as only Linux has a signal for a parent's death.
func startTethered(cmd *exec.Cmd, orphanSignal syscall.Signal) (wait func() error, err error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	watcher := exec.Command("/bin/sh", "-c", `read line; kill -"$0" "$1"`, strconv.Itoa(int(orphanSignal)), strconv.Itoa(cmd.Process.Pid))
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err = watcher.StdinPipe(); err == nil {
		err = watcher.Start()
	}
	if err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	return func() error {
		err := cmd.Wait()
		_ = watcher.Process.Kill()
		_ = watcher.Wait()
		return err
	}, nil
}
