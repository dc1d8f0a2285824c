package deploy

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kube/guest"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

// The API server gives these failures no reason code, so their text is all there is.
var (
	failedCall = regexp.MustCompile(`failed calling webhook "([^"]+)"`)
	noAnswer   = regexp.MustCompile(`Post "?https://|could not get REST client|context deadline exceeded`)
)

// unreachableWebhook returns the name of the admission webhook that gave no answer, if that is why err happened.
func unreachableWebhook(err error) string {
	if err == nil || !noAnswer.MatchString(err.Error()) {
		return ""
	}
	if match := failedCall.FindStringSubmatch(err.Error()); match != nil {
		return match[1]
	}
	return ""
}

func conversionFailed(err error) bool { return mentions(err, "conversion webhook for") }

func serviceMissing(err error) bool { return mentions(err, `service "`) && mentions(err, "not found") }

func tooLarge(err error) bool {
	return apierrors.IsRequestEntityTooLargeError(err) || mentions(err, "request is too large", "larger than max")
}

func mentions(err error, phrases ...string) bool {
	for _, phrase := range phrases {
		if err != nil && strings.Contains(err.Error(), phrase) {
			return true
		}
	}
	return false
}

// explain turns the failure to apply an item into a cause and a next step.
func explain(it *item) error {
	err := fmt.Errorf("the cluster refuses %s: %s", it, brief(it.err))
	if hint := nextStep(it); hint != "" {
		return failure.Hint(err, "%s", hint)
	}
	return failure.Hint(err, "correct it in the manifests")
}

func nextStep(it *item) string {
	crd := it.Kind == manifest.KindCRD
	recreate := fmt.Sprintf("run `ctrldev kubectl delete crd %s`, which deletes all objects of that kind, and try again", it.Name)
	switch {
	case mentions(it.err, guest.NotOurs):
		return "`ctrldev up --dry-run` shows what is someone else's"
	case errors.Is(it.err, errBeingDeleted):
		return "wait for its finalizers; or `ctrldev reset`, which deletes all of the project's custom resources and removes their finalizers"
	case crd && mentions(it.err, "status.storedVersions"):
		return "objects may be stored in a version that the CRD no longer has: keep that version, or " + recreate
	case crd && mentions(it.err, "field is immutable"):
		return "a CRD keeps its scope and names for life: " + recreate
	case crd && apierrors.IsInvalid(it.err):
		return "correct the Go type or marker behind that part of the schema, then run `ctrldev generate`"
	case mentions(it.err, "field is immutable", "is immutable after creation", "updates to statefulset spec"):
		return fmt.Sprintf("that field cannot change: run `ctrldev kubectl delete %s %s -n %s` and try again",
			it.Resource, it.Name, cmp.Or(it.Namespace, "default"))
	case unreachableWebhook(it.err) != "", conversionFailed(it.err), mentions(it.err, "failed calling webhook"):
		return webhookHint(it.err)
	}
	return ""
}

func webhookHint(err error) string {
	switch {
	case mentions(err, "could not find the requested resource"):
		return "the manager serves nothing at that webhook's path: compare its marker with what main registers"
	case mentions(err, "x509:", "could not get REST client"):
		return "nothing gave the webhook a certificate and a matching caBundle: add a Certificate and the cert-manager.io/inject-ca-from annotation to the overlay"
	case mentions(err, "deadline exceeded", "Client.Timeout", "i/o timeout"):
		return "if the manager is paused in a debugger, continue it; `--webhooks ignore` lets writes pass meanwhile"
	case serviceMissing(err):
		return "the webhook names a Service that the overlay does not create"
	default:
		return "see `ctrldev logs` for whether the manager serves webhooks, and on the Service's target port; `--webhooks off` runs without them"
	}
}

// brief shortens what the API server says, which can quote a whole schema.
func brief(err error) string {
	const limit = 700
	text := strings.TrimPrefix(err.Error(), "Internal error occurred: ")
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit*2/3]+" ... "+text[len(text)-limit/3:], "")
	}
	return text
}
