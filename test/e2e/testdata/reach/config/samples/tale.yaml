apiVersion: example.com/v1
kind: Book
metadata: {name: tale}
