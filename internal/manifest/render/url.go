package render

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/ctrldev/ctrldev/internal/download"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
)

func readURL(ctx context.Context, text string) (manifest.Set, error) {
	address, err := download.Parse(text)
	if err != nil {
		return nil, err
	}
	return download.Once(ctx, address, manifest.MaxFileSize, func(data []byte) (manifest.Set, error) {
		objects, err := manifest.Parse(address.String(), data)
		switch {
		case err != nil && strings.HasPrefix(http.DetectContentType(data), "text/html"):
			return nil, failure.Hint(fmt.Errorf("%s is a web page, not a manifest", address), "give the URL of the raw file")
		case err == nil && len(objects) == 0:
			return nil, failure.Hint(fmt.Errorf("%s holds no objects", address), "give the URL of a YAML or JSON manifest")
		}
		return objects, err
	})
}
