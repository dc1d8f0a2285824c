apiVersion: v2
name: depot
version: 0.1.0
