name: compare shows the first difference, and suggests a rule
terminal: 110x40
files:
  a.yaml: "{run: [sh, say], files: {say: 'echo built; echo took 5ms'}}"
  b.yaml: "{run: [sh, say], files: {say: 'echo built; echo took 7ms'}}"
run: |
  procwit run a.yaml -o "$TMPDIR/a.pwcap" >/dev/null
  procwit run b.yaml -o "$TMPDIR/b.pwcap" >/dev/null
  cd "$TMPDIR"
  procwit compare a.pwcap b.pwcap --ignore processes; echo "exit $?"
  procwit compare a.pwcap b.pwcap --ignore processes --normalize durations; echo "exit $?"
normalize: [{match: 'at [\d.]+m?s and [\d.]+m?s', as: times}]
golden: [exit, output]
