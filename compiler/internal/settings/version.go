package settings

import "fmt"

// Version is a major version of Salt.
type Version int

// The versions whose behaviour is known.
const (
	Salt3006 Version = 3006
	Salt3007 Version = 3007
	Salt3008 Version = 3008
)

// Versions lists them, the oldest first.
var Versions = []Version{Salt3006, Salt3007, Salt3008}

// Salt3006Patched is 3006 from 3006.26, when it took over fixes that change what a tree compiles to.
// Only a session is started with it; from there on it is Salt3006, and patched.
const Salt3006Patched Version = 300626

// Major returns one of Versions.
func (v Version) Major() Version {
	if v == Salt3006Patched {
		return Salt3006
	}
	return v
}

// VersionOf returns the known version that is nearest to a release such as 3006.9. It is false for any other text.
func VersionOf(release string) (Version, bool) {
	var major, patch int
	if read, _ := fmt.Sscanf(release, "%d.%d", &major, &patch); read == 0 {
		return 0, false
	}
	if Version(major) == Salt3006 && patch >= 26 {
		return Salt3006Patched, true
	}
	return min(max(Version(major), Salt3006), Salt3008), true
}
