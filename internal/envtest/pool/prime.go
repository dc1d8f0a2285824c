package pool

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	extensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// primeLimit bounds the work for a suite that installs far more kinds than it uses.
const primeLimit = 16

// planeClient makes the pool's own requests to a plane.
type planeClient struct {
	http           *http.Client
	address, token string
}

// client trusts the certificate that the plane serves now, and so no other server that may have its port.
func (p *plane) client() (planeClient, error) {
	cert, err := os.ReadFile(p.path(servingCertFile))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(cert)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, TLSHandshakeTimeout: 5 * time.Second, DisableCompression: true}
	return planeClient{&http.Client{Transport: transport}, p.address, p.token}, err
}

func (c planeClient) open(ctx context.Context, path string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+c.address+path, nil)
	if err != nil {
		return nil, err
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	return c.http.Do(request)
}

// status returns the status of a GET, or 0 if there was no answer.
func (c planeClient) status(ctx context.Context, path string) int {
	response, err := c.open(ctx, path)
	if err != nil {
		return 0
	}
	defer func() { _ = response.Body.Close() }()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode
}

// primeKinds reads each new kind once, until ctx ends. The API server sets up a kind's storage at the first
// request for it and, if that is a watch, tells the client to come back in a second. Failure costs only that second.
func (p *plane) primeKinds(ctx context.Context) {
	client, err := p.client()
	if err != nil {
		return
	}
	defer client.http.CloseIdleConnections()
	response, err := client.open(ctx, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions?watch=true&resourceVersion=0")
	if err != nil {
		return
	}
	defer func() { _ = response.Body.Close() }()

	primed := map[string]bool{}
	for events := json.NewDecoder(response.Body); len(primed) < primeLimit; {
		var event struct {
			Object extensionsv1.CustomResourceDefinition
		}
		if events.Decode(&event) != nil {
			return
		}
		crd := event.Object
		served := slices.IndexFunc(crd.Spec.Versions, func(v extensionsv1.CustomResourceDefinitionVersion) bool { return v.Served })
		if !apihelpers.IsCRDConditionTrue(&crd, extensionsv1.Established) || served < 0 || primed[crd.Name] {
			continue
		}
		primed[crd.Name] = true
		// A name that nothing has calls no conversion webhook.
		path := "/apis/" + crd.Spec.Group + "/" + crd.Spec.Versions[served].Name + "/"
		if crd.Spec.Scope == extensionsv1.NamespaceScoped {
			path += "namespaces/default/"
		}
		path += crd.Spec.Names.Plural + "/ctrldev-no-such-object"
		// The server's own view of the CRD may be a moment behind this one.
		client.status(ctx, path)
		time.Sleep(10 * time.Millisecond)
		client.status(ctx, path)
	}
}
