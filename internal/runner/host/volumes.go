package host

import (
	"cmp"
	"io/fs"
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"
)

type file struct {
	data string
	mode fs.FileMode
}

// contents maps paths in a volume, which start with a slash, to the files there.
type contents map[string]file

// add takes the first of modes that is stated. Rooting the name keeps ".." from leading out of the volume.
func (c contents) add(name, data string, unstated fs.FileMode, modes ...*int32) {
	mode := unstated
	if stated := cmp.Or(modes...); stated != nil {
		// The manager owns the file here, where in a pod it may read it through its group.
		mode = fs.FileMode(*stated)&fs.ModePerm | 0o400
	}
	if unstated == secretMode {
		mode &= 0o700
	}
	c[path.Join("/", name)] = file{data, mode}
}

// The kubelet gives every file the public mode, but there the pod is the boundary.
const publicMode, secretMode = 0o644, 0o600

// volumeInputs is what a pod's volumes are filled from.
type volumeInputs struct {
	pod  *corev1.Pod
	read reader
	// token returns a token of the pod's ServiceAccount; the empty audience is the API server.
	token func(audience string, life time.Duration) (string, error)
	// account fills the volume that every pod gets for the API server.
	account contents
}

// projectionsOf puts every kind of volume that is filled from the API in one form. It is nil for the others.
func projectionsOf(volume corev1.VolumeSource) []corev1.VolumeProjection {
	switch {
	case volume.Projected != nil:
		return volume.Projected.Sources
	case volume.Secret != nil:
		return []corev1.VolumeProjection{{Secret: &corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: volume.Secret.SecretName},
			Items:                volume.Secret.Items, Optional: volume.Secret.Optional,
		}}}
	case volume.ConfigMap != nil:
		return []corev1.VolumeProjection{{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: volume.ConfigMap.LocalObjectReference,
			Items:                volume.ConfigMap.Items, Optional: volume.ConfigMap.Optional,
		}}}
	case volume.DownwardAPI != nil:
		return []corev1.VolumeProjection{{DownwardAPI: &corev1.DownwardAPIProjection{Items: volume.DownwardAPI.Items}}}
	}
	return nil
}

// mountedSources returns the Secrets and ConfigMaps that the pod's container mounts.
func mountedSources(pod *corev1.Pod) map[source]bool {
	sources := map[source]bool{}
	for _, mount := range pod.Spec.Containers[0].VolumeMounts {
		for _, projection := range projectionsOf(volumeNamed(&pod.Spec, mount.Name)) {
			if projection.Secret != nil {
				sources[source{secretKind, projection.Secret.Name}] = true
			}
			if projection.ConfigMap != nil {
				sources[source{configMapKind, projection.ConfigMap.Name}] = true
			}
		}
	}
	return sources
}

func defaultModeOf(volume corev1.VolumeSource) *int32 {
	switch {
	case volume.Projected != nil:
		return volume.Projected.DefaultMode
	case volume.Secret != nil:
		return volume.Secret.DefaultMode
	case volume.ConfigMap != nil:
		return volume.ConfigMap.DefaultMode
	case volume.DownwardAPI != nil:
		return volume.DownwardAPI.DefaultMode
	}
	return nil
}

// subPath returns the part of its volume that a mount shows, which is "/" for all of it.
func (in volumeInputs) subPath(mount corev1.VolumeMount) (string, error) {
	if mount.SubPathExpr == "" {
		return path.Join("/", mount.SubPath), nil
	}
	env, err := environment(in.pod, in.read, nil)
	return path.Join("/", expand(mount.SubPathExpr, env)), err
}

// files returns what a volume that is filled from the API holds.
func (in volumeInputs) files(name string) (contents, error) {
	if name == accountVolume {
		return in.account, nil
	}
	volume, files := volumeNamed(&in.pod.Spec, name), contents{}
	for _, projection := range projectionsOf(volume) {
		var err error
		switch mode := defaultModeOf(volume); {
		case projection.Secret != nil:
			err = in.addEntries(files, source{secretKind, projection.Secret.Name}, projection.Secret.Items, projection.Secret.Optional, mode)
		case projection.ConfigMap != nil:
			err = in.addEntries(files, source{configMapKind, projection.ConfigMap.Name}, projection.ConfigMap.Items, projection.ConfigMap.Optional, mode)
		case projection.DownwardAPI != nil:
			err = in.addFields(files, projection.DownwardAPI.Items, mode)
		case projection.ServiceAccountToken != nil:
			err = in.addToken(files, projection.ServiceAccountToken, mode)
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (in volumeInputs) addEntries(files contents, from source, items []corev1.KeyToPath, optional *bool, mode *int32) error {
	unstated := fs.FileMode(publicMode)
	if from.kind == secretKind {
		unstated = secretMode
	}
	if len(items) == 0 {
		entries, err := in.read.all(from, optional)
		for key, value := range entries {
			files.add(key, string(value), unstated, mode)
		}
		return err
	}
	for _, item := range items {
		value, found, err := in.read.one(from, item.Key, optional)
		if err != nil {
			return err
		}
		if found {
			files.add(item.Path, string(value), unstated, item.Mode, mode)
		}
	}
	return nil
}

func (in volumeInputs) addFields(files contents, items []corev1.DownwardAPIVolumeFile, mode *int32) error {
	for _, item := range items {
		value, _, err := valueFrom(in.pod, &corev1.EnvVarSource{FieldRef: item.FieldRef, ResourceFieldRef: item.ResourceFieldRef}, in.read)
		if err != nil {
			return err
		}
		files.add(item.Path, value, publicMode, item.Mode, mode)
	}
	return nil
}

func (in volumeInputs) addToken(files contents, projection *corev1.ServiceAccountTokenProjection, mode *int32) error {
	life := projectedTokenLife
	if seconds := projection.ExpirationSeconds; seconds != nil {
		life = time.Duration(*seconds) * time.Second
	}
	token, err := in.token(projection.Audience, life)
	files.add(cmp.Or(projection.Path, "token"), token, secretMode, mode)
	return err
}
