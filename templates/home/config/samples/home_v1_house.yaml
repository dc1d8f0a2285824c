apiVersion: home.example.com/v1
kind: House
metadata:
  name: default
spec:
  maxBrightness: 90
