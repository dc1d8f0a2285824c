greeting: default
extra: true
