//go:build !linux

package pyworker

var sandboxes = []sandbox{unconfined}
