apiVersion: example.com/v1
kind: Widget
metadata: {name: sample}
spec: {size: 3}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: unfinished}
spec:
  # Nothing has been filled in.
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: huge}
spec: {size: 1000}
---
apiVersion: example.com/v1
kind: Gadget
metadata: {name: undefined}
