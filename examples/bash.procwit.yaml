# An interactive shell: completion, history and Ctrl+C.
run: [bash, --norc]
env: {PS1: "$ "}
files:
  shopping-list.txt: "eggs\nflour\n"
steps:
  - type: wc -l shop
  - press: [Tab, Enter]
  - wait: 2 shopping-list.txt
  - press: [Up, Enter]
  - wait: 2 shopping-list.txt
  - line: echo "this shell is $$, and wrote $(mktemp)"
  - line: sleep 1000
  - wait: {process: sleep}
  - press: Ctrl+C
  - line: echo "status $?"
  - line: exit
expect:
  output: status 130
