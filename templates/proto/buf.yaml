# ctrldev reads the roots of imports from here. buf itself is not needed.
version: v2
modules:
- path: proto
