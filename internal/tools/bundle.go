package tools

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/operator-framework/api/pkg/encoding"
	"github.com/operator-framework/api/pkg/manifests"
	"github.com/operator-framework/api/pkg/validation"
	validationerrors "github.com/operator-framework/api/pkg/validation/errors"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/olm"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
)

// validateBundle runs operator-framework's default validators for the parent process.
func validateBundle() int {
	var files olm.Files
	if err := json.NewDecoder(os.Stdin).Decode(&files); err != nil {
		fmt.Fprintln(os.Stderr, "to validate a bundle, run `ctrldev bundle --check` or `ctrldev inspect --bundle DIR`")
		return exitStatus(err)
	}
	var verdict render.Verdict
	if bundle, err := loadBundle(files); err != nil {
		verdict.Errors = []string{err.Error()}
	} else {
		for _, result := range validation.DefaultBundleValidators.Validate(bundle.ObjectsToValidate()...) {
			verdict.Errors, verdict.Warnings = append(verdict.Errors, phrase(result.Errors)...), append(verdict.Warnings, phrase(result.Warnings)...)
		}
	}
	return exitStatus(json.NewEncoder(os.Stdout).Encode(verdict))
}

// loadBundle stands in for the library's loader, which reads only from the disk, and only clean text.
func loadBundle(files olm.Files) (*manifests.Bundle, error) {
	parsed, err := olm.Parse(files)
	if err != nil {
		return nil, err
	}
	bundle := &manifests.Bundle{Name: parsed.CSV.Name, Package: parsed.Package(), CSV: parsed.CSV}
	for _, m := range parsed.Manifests {
		compressed, err := encoding.GzipBase64Encode(files[m.File])
		if err != nil {
			return nil, err
		}
		bundle.Size, bundle.CompressedSize = bundle.Size+int64(len(files[m.File])), bundle.CompressedSize+int64(len(compressed))
		if bundle.Objects = append(bundle.Objects, m.Unstructured); m.GetKind() == manifest.KindCRD {
			crd, err := manifest.Decode[apiextensionsv1.CustomResourceDefinition](m.Unstructured)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", m.File, err)
			}
			bundle.V1CRDs = append(bundle.V1CRDs, crd)
		}
	}
	return bundle, nil
}

// phrase leaves out a finding's level, and a value that its text has already.
func phrase(findings []validationerrors.Error) (lines []string) {
	for _, finding := range findings {
		line := finding.Detail
		if value := fmt.Sprint(finding.BadValue); finding.Field != "" && !strings.Contains(line, finding.Field) {
			line = finding.Field + ": " + line
		} else if finding.Field == "" && finding.BadValue != nil && value != "" && !strings.Contains(line, value) {
			line += ": " + value
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}
