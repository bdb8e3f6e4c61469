# Staging part of a change at git's prompt. Fixed dates give the same commit in every run.
run: |
  set -e
  git init -q -b main
  seq 20 > numbers.txt
  git add . && git commit -qm "Count to twenty"
  sed -i -e 's/^2$/two/' -e 's/^19$/nineteen/' numbers.txt
  git add --patch
  git commit -m "Spell out two"
env:
  GIT_AUTHOR_NAME: Test
  GIT_AUTHOR_EMAIL: test@example.com
  GIT_AUTHOR_DATE: "2020-01-01T00:00:00Z"
  GIT_COMMITTER_NAME: Test
  GIT_COMMITTER_EMAIL: test@example.com
  GIT_COMMITTER_DATE: "2020-01-01T00:00:00Z"
ignore: [.git]
steps:
  - wait: Stage this hunk
  - line: "y"
  - wait: Stage this hunk
  - line: "n"
  - wait: {until: exit}
  - exec: [git, diff]
    expect: {stdout: {contains: +nineteen, lacks: +two}}
expect:
  output: 1 file changed, 1 insertion(+), 1 deletion(-)
  never_ran: git push
