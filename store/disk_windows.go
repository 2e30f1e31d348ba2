package store

import "golang.org/x/sys/windows"

func freeBytes(dir string) (free int64, known bool) {
	var available uint64
	name, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &available, nil, nil)
	}
	return int64(available), err == nil
}

// Windows cannot sync a folder; NTFS journals a rename.
func syncDir(string) error { return nil }
