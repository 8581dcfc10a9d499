package landing

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// writersOf asks for a read lease, which Linux refuses exactly while a process
// has the file open for writing. Only the file's owner, or a process with
// CAP_LEASE, may ask; and the answer says nothing of other machines.
func writersOf(file *os.File) writers {
	var system unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &system) != nil {
		return unknownWriters
	}
	switch system.Type {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC, unix.V9FS_MAGIC:
		return unknownWriters
	}
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if errors.Is(err, unix.EAGAIN) {
		return someWriters
	} else if err != nil {
		return unknownWriters
	}
	// A lease that is kept would block the next writer. Closing the file ends it too.
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
	return noWriters
}
