//go:build unix

package store

import (
	"errors"
	"os"
	"syscall"
)

func freeBytes(dir string) (free int64, known bool) {
	var stats syscall.Statfs_t
	err := syscall.Statfs(dir, &stats)
	return int64(stats.Bavail) * int64(stats.Bsize), err == nil && stats.Blocks > 0 //nolint:unconvert // the types differ by system
}

func syncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
