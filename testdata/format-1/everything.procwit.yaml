# This made everything.pwcap and everything.golden. Never edit the files in this
# folder: users have ones like them. A new format gets a folder of its own.
run: |
  printf '\033[1mName:\033[m '; read -r name
  printf 'pid %s in %s\n' $$ "$PWD" | tee made.txt; printf '\377\n' | tee binary
  rm old.txt; echo more >>kept.txt; ln -s made.txt link
  tool --version
  curl -s "$HTTP_URL/user"; echo " $HTTP_URL"
  sleep 1000 &
  read -r rest
  exit 3
files: {old.txt: "old\n", kept.txt: "kept\n"}
shims:
  tool: [{args: [--version], stdout: "tool 1.0\n"}]
http:
  - {method: GET, path: /user, body: '{"id": 7}'}
steps:
  - line: 中文
  - wait: {process: sleep}
  - checkpoint: halfway
  - resize: 100x30
  - exec: [cat, kept.txt]
  - line: ""
golden: true
expect: {exit: 3, leaks: allow}
