apiVersion: view.example.com/v1
kind: MarkdownView
metadata:
  name: sample
spec:
  markdowns:
    SUMMARY.md: |
      # Summary

      - [Welcome](welcome.md)
      - [Things to try](try.md)
    welcome.md: |
      # Welcome

      This page is a field of the MarkdownView named `sample`.
      The operator put it in a ConfigMap and started mdBook to serve it.
    try.md: |
      # Things to try

      - Change this text with `kubectl edit markdownview sample`, and reload.
      - Delete the Service `viewer-sample`, and watch it come back.
      - Ask for too much: `kubectl scale markdownview sample --replicas=6`.
