package host

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/ctrldev/ctrldev/internal/state"
)

// mounts keeps the container's mounts on disk, each at its path below the tree.
type mounts struct {
	dir dir
	// latest is what each mount should hold, and written what it does, by path.
	latest, written map[string]mounted
}

// mounted is the content of one mount.
type mounted struct {
	files contents
	// projected is true of a volume that is filled from the API, and partial of a mount that has a subPath.
	projected, partial bool
	// link, if set, is the directory that the mount shares with another, or with the pods to come.
	link string
}

func newMounts(d dir) *mounts {
	return &mounts{dir: d, latest: map[string]mounted{}, written: map[string]mounted{}}
}

// update brings whole volumes up to date. One that lacks something stays as it is, and holds up no other.
func (m *mounts) update(in volumeInputs) error {
	var failures []error
	for _, mount := range in.pod.Spec.Containers[0].VolumeMounts {
		content, err := m.resolve(in, mount)
		if err != nil {
			failures = append(failures, fmt.Errorf("the manager's mount at %s: %w", mount.MountPath, err))
			continue
		}
		m.latest[mount.MountPath] = content
	}
	return errors.Join(append(failures, m.write(false))...)
}

// rebind is for the start of a process, the only time when a mount with a subPath sees a change.
func (m *mounts) rebind() error { return m.write(true) }

// forgetDamaged has the next write make anew the mounts that a pod could not have changed, and that have changed.
func (m *mounts) forgetDamaged() (found bool) {
	for at, content := range m.written {
		if content.projected && !intact(filepath.Join(m.dir.tree(), at), content.files) {
			delete(m.written, at)
			found = true
		}
	}
	return found
}

func (m *mounts) write(starting bool) error {
	// Sorted, so that a mount comes after the one that it is in.
	for _, at := range slices.Sorted(maps.Keys(m.latest)) {
		content, target := m.latest[at], filepath.Join(m.dir.tree(), at)
		if before, had := m.written[at]; had && (content.partial && !starting || maps.Equal(before.files, content.files)) {
			continue
		}
		var err error
		switch {
		case content.link != "":
			err = linkDirectory(target, content.link)
		case !content.projected:
			err = state.MkdirAll(target)
		case content.partial:
			err = writeFiles(target, content.files)
		default:
			err = writeVolume(target, content.files)
		}
		if err != nil {
			return fmt.Errorf("the manager's mount at %s: %w", at, err)
		}
		m.written[at] = content
	}
	return nil
}

func (m *mounts) resolve(in volumeInputs, mount corev1.VolumeMount) (mounted, error) {
	subPath, err := in.subPath(mount)
	if err != nil {
		return mounted{}, err
	}
	volume := volumeNamed(&in.pod.Spec, mount.Name)
	content := mounted{files: contents{}, projected: mount.Name == accountVolume || projectionsOf(volume) != nil, partial: subPath != "/"}
	if claim := volume.PersistentVolumeClaim; claim != nil {
		content.link = filepath.Join(m.dir.claims(), path.Join("/", claim.ClaimName), subPath)
		return content, nil
	}
	if !content.projected {
		content.link, err = m.sharedWith(in, mount, subPath)
		return content, err
	}
	files, err := in.files(mount.Name)
	for name, file := range files {
		if within(name, subPath) {
			content.files[path.Join("/", strings.TrimPrefix(name, subPath))] = file
		}
	}
	return content, err
}

// sharedWith returns where the files of a mount are if another mount of its volume has them too. The widest has them for real.
func (m *mounts) sharedWith(in volumeInputs, mount corev1.VolumeMount, subPath string) (link string, err error) {
	widest, at := subPath, mount.MountPath
	for _, other := range in.pod.Spec.Containers[0].VolumeMounts {
		if other.Name != mount.Name {
			continue
		}
		part, err := in.subPath(other)
		if err != nil {
			return "", err
		}
		if within(widest, part) && (part != widest || other.MountPath < at) {
			widest, at = part, other.MountPath
		}
	}
	link = filepath.Join(m.dir.tree(), at, strings.TrimPrefix(subPath, widest))
	if link == filepath.Join(m.dir.tree(), mount.MountPath) {
		return "", nil
	}
	return link, nil
}
