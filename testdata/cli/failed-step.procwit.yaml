name: a failure shows the step's line and the screen, and a typo fails alone
terminal: false
files:
  prompt.procwit.yaml: |
    run: printf 'Colour? '; read colour; echo "I like $colour"
    steps:
      - line: red
      - wait: I like blue
    expect: {exit: 0}
  sound.procwit.yaml: "{run: [echo], expect: {exit: 0}}"
  typo.procwit.yaml: "run: [echo]\nsteps:\n  - presss: Enter\n"
run: [procwit, test, --artifacts, captures]
normalize: [durations]
golden: [exit, output]
