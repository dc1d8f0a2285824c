version: 1
main: .
