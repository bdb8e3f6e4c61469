name: a golden is missing, written, met, and then broken
terminal: false
files:
  greet.procwit.yaml: "run: [./greet]\n"
  greet: "#!/bin/sh\necho \"hello from $PWD\"\necho 1 > count\n"
run: |
  try() { echo "\$ procwit test $*"; procwit test --artifacts "$TMPDIR" "$@"; echo "exit $?"; }
  try --json | grep '"status"'
  try --update
  cat greet.golden
  try
  printf '#!/bin/sh\necho goodbye\necho 2 > count\n' > greet
  try
normalize: [durations]
golden: [exit, output]
