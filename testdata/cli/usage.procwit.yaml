name: bad usage gets its cause, its cure and exit code 2
terminal: false
run: |
  try() { echo "\$ procwit $*"; procwit "$@" 2>&1; echo "exit $?"; }
  try tset
  try test
  try test --json
  try test --shard 0/4
  try compare a.pwcap
  try compare a.pwcap b.pwcap
  try compare . .
  try versus a.yaml --old ls
