package build

import "runtime/debug"

// LinkedVersion returns the version of a module that is linked into this program, or nothing if it is not.
func LinkedVersion(module string) string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	for _, linked := range append(info.Deps, &info.Main) {
		if linked.Path == module {
			return linked.Version
		}
	}
	return ""
}
