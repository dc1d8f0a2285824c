version: 1
main: .
overlay: deploy
samples: [samples]
env: [OUTSIDE]
check:
  settle: 500ms
  patience: 1s
  assert: ./assert-outside
  waive:
    - {property: level-triggered, sample: Widget/forbidden, reason: it never changes}
