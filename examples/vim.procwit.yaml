# An edit in a full-screen program, judged by its screen and by the file it saves.
run: [vim, --clean, notes.txt]
files:
  notes.txt: "first line\nsecond line\n"
steps:
  - wait: {screen: second line}
  - type: jddoa new line
  - press: Escape
  - checkpoint: {name: edited, when: {gone: INSERT}}
  - line: ":wq"
expect:
  files:
    notes.txt: {equals: "first line\na new line\n"}
