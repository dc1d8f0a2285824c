apiVersion: home.example.com/v1
kind: Room
metadata:
  name: kitchen
spec:
  lights: [ceiling, counter]
  brightness: 70
