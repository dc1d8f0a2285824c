apiVersion: v2
name: workers
version: 0.1.0
