package tools

import (
	_ "helm.sh/helm/v4/pkg/cmd" // Helm's commands
)
