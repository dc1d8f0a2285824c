package host

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// valuePart matches each part of an argument or a variable that could be a path.
var valuePart = regexp.MustCompile(`[^=,:\s]+`)

// mountPaths returns where the container has files.
func mountPaths(container *corev1.Container) []string {
	var paths []string
	for _, mount := range container.VolumeMounts {
		paths = append(paths, mount.MountPath)
	}
	return paths
}

// within reports whether file is dir or is below it.
func within(file, dir string) bool {
	return file == dir || strings.HasPrefix(file, strings.TrimSuffix(dir, "/")+"/")
}

// repoint makes the paths in text that lead into the container's mounts lead into tree.
func repoint(text string, container *corev1.Container, tree string) string {
	mounts := mountPaths(container)
	// A directory that only holds mounts counts, as /etc/certs does for /etc/certs/tls.crt by subPath.
	for _, mount := range container.VolumeMounts {
		if parent := path.Dir(mount.MountPath); mount.SubPath != "" && path.Dir(parent) != "/" && path.Clean(text[strings.LastIndex(text, "=")+1:]) == parent {
			mounts = append(mounts, parent)
		}
	}
	return valuePart.ReplaceAllStringFunc(text, func(part string) string {
		scheme, file := "", part
		switch {
		case strings.HasPrefix(part, "///"): // as in file:///etc/config
			scheme, file = "//", part[2:]
		case strings.HasPrefix(part, "//"): // the rest of a URL
			return part
		case !path.IsAbs(part):
			// A bare word is far more often a plain value than a relative path.
			if !strings.ContainsAny(part, "./") {
				return part
			}
			file = path.Join(cmp.Or(container.WorkingDir, "/"), part)
			if slices.ContainsFunc(mounts, func(mount string) bool { return within(container.WorkingDir, mount) }) {
				return part // the process starts in that mount too
			}
		}
		if !slices.ContainsFunc(mounts, func(mount string) bool { return within(path.Clean(file), mount) }) {
			return part
		}
		return scheme + tree + file
	})
}

// fixedPaths returns the outermost of the mounts, leaving out any that would hide a path in needed.
func fixedPaths(mounts, needed []string) []string {
	var paths []string
	for _, mount := range slices.Sorted(slices.Values(mounts)) {
		if !hides(mount, needed) && !slices.ContainsFunc(paths, func(outer string) bool { return within(mount, outer) }) {
			paths = append(paths, mount)
		}
	}
	return paths
}

// withMissingParents returns for each path the outermost directory on the way to it that this machine lacks, or else the path itself.
func withMissingParents(paths []string) (widened []string) {
	for _, at := range paths {
		for {
			if _, err := os.Lstat(path.Dir(at)); err == nil {
				break
			}
			at = path.Dir(at)
		}
		widened = append(widened, at)
	}
	return widened
}

// resolvedNames maps to each path the name that it has once this machine's links on the way to it are followed,
// such as /etc on macOS and /var/run on Linux. filepath.EvalSymlinks looks for the path there.
func resolvedNames(paths, needed []string) map[string]string {
	names := map[string]string{}
	for _, at := range paths {
		parent, err := filepath.EvalSymlinks(path.Dir(at))
		if name := path.Join(parent, path.Base(at)); err == nil && name != at && !hides(name, needed) {
			names[name] = at
		}
	}
	return names
}

func hides(mount string, needed []string) bool {
	return slices.ContainsFunc(needed, func(file string) bool { return within(file, mount) })
}
