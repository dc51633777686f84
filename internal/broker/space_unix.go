//go:build unix

package broker

import "golang.org/x/sys/unix"

// freeSpace returns how many bytes this process may add to a folder's disk.
func freeSpace(folder string) (int64, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(folder, &disk)
	return int64(disk.Bavail) * int64(disk.Bsize), err //nolint:gosec,unconvert // The types differ between systems.
}
