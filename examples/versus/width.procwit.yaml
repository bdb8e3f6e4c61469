# They part on this one: gawk counts characters, and mawk counts bytes.
run: [awk, '{ print $1, length($1) }']
terminal: false
stdin: "tea\ncafé\n"
expect:
  stdout: tea 3
