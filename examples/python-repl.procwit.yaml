# A dialogue with the Python REPL. Each line waits until Python reads the terminal.
run: [python3, -q]
env: {PYTHON_BASIC_REPL: "1"}
steps:
  - line: squares = [n * n for n in range(5)]
  - line: sum(squares)
  - wait: "30"
  - line: open("squares.txt", "w").write(str(squares))
  - press: Ctrl+D
expect:
  files:
    squares.txt: {equals: "[0, 1, 4, 9, 16]"}
