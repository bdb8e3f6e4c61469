# procwit versus examples/versus --old gawk --new mawk
# The two agree on this one.
run: [awk, '{ total[$1] += $2 } END { printf "%d fig, %d pear\n", total["fig"], total["pear"] }']
terminal: false
stdin: "fig 2\npear 5\nfig 1\n"
expect:
  stdout: 3 fig, 5 pear
