# The Node REPL, which redraws its line and previews results as you type.
run: [node]
steps:
  - wait: "> "
  - line: const words = ["pear", "fig", "plum"]
  - line: words.sort().join("+")
  - wait: fig+pear+plum
  - line: .exit
expect:
  exit: 0
