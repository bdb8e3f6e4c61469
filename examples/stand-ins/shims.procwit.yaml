# A release script against a fake git. No repository is touched, and the push
# that fails here would be hard to arrange for real.
name: a failed push takes the tag back
run: [./release.sh]
shims:
  git:
    - {args: [status, --porcelain]}
    - {args: [describe, ...], stdout: "v1.4.9\n"}
    - {args: [tag, -a, {as: TAG}, ...], times: 1, next: tagged}
    - args: [push, origin, "${TAG}"]
      state: tagged
      stderr: ["Enumerating objects: 1, done.\n", {after: 20ms, text: "! [remote rejected] ${TAG}\n"}]
      exit: 1
    - {args: [tag, -d, "${TAG}"], state: tagged, next: start}
expect:
  exit: 1
  output: could not release v1.4.10
  order: [{call: git push}, {call: git tag -d}]
golden: [calls]
