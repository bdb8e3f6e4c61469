# The keys that need pipes, or a real folder.
run: sort | uniq -c
terminal: false
stdin: "b\na\n"
dir: ..
expect:
  exit: nonzero
  stdout: {equals: "1 a\n"}
  stderr: [one, two]
  ports: []
  order: [[a, b], [c, d]]
