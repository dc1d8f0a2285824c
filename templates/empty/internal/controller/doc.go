// Package controller holds the operator's reconcilers. `ctrldev create api` adds one.
package controller
