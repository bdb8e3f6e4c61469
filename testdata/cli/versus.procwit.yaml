name: versus reports stability, the first difference, and the costs
terminal: false
files:
  say.procwit.yaml: "run: [say, world]\n"
run: [procwit, versus, say.procwit.yaml, --old, echo hello, --new, echo hullo, --artifacts, captures]
expect:
  exit: 1
  order: ["old echo hello: stable in 3 runs", "new echo hullo: stable in 3 runs", "line 1, column 2", "- hello world", "+ hullo world", new/old, memory]
  files: {captures/say.old.pwcap: true, captures/say.new.pwcap: true}
