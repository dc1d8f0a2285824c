package project_test

import (
	"testing"

	"github.com/ctrldev/ctrldev/internal/manifest/manifesttest"
)

func TestMain(m *testing.M) { manifesttest.Main(m) }
