package project_test

import (
	"testing"

	"github.com/ctrldev/ctrldev/internal/manifest/render/rendertest"
)

func TestMain(m *testing.M) { rendertest.Main(m) }
