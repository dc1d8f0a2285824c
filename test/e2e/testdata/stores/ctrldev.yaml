version: 1
main: .
overlay: deploy
samples: [samples]
check:
  settle: 500ms
  patience: 1s
  waive:
    - {property: becomes-ready, sample: Store/operand, reason: it joins a real pod}
