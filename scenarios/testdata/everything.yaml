# Every key of the language that goes with a terminal and a fresh workspace.
name: everything
run: [mytool, init, "${HERE}/x", 1.0]
program: tool
terminal: {cols: 100, rows: 30}
copy: [fixtures/site, {from: ../data.csv, to: in/}]
files:
  config.toml: |
    colour = true
  bin/run: {content: "echo hi\n", mode: 750}
  empty/: ""
env: {LOG_LEVEL: debug, RETRIES: 3}
inherit: [CC]
secrets: [PASSWORD]
write: [../cache]
network: loopback
repeatable: true
watch: [../cache]
ignore: ["**/*.log"]
timeout: 1m
idle_timeout: 5s
settle: 0s
stable_for: 20ms
normalize: [timestamps, {match: 'build [0-9a-f]{7}', as: build}]
golden: [exit, screens]
shims:
  git:
    - {args: [--version], stdout: "git version 9.9\n", exit: 0, times: 1}
    - {args: [commit, -m, {as: MESSAGE}, ...], stderr: [a, {after: 10ms, text: b}], exit: 3, next: committed}
    - {args: {glob: "push *"}, stdin: {contains: refs}, state: committed, delay: 5ms, signal: KILL}
http:
  - {method: GET, path: /v1/user, status: 500, times: 2}
  - method: POST
    path: {regex: '^/v1/user/(\d+)$', as: ID}
    query: {page: 2}
    request_headers: {Authorization: {equals: Bearer abc}}
    request_body: {contains: name}
    request_json: {user.name: Ada}
    headers: {Location: "/v1/user/${ID}"}
    body: [x, {after: 1ms, text: z}]
    cut: true
websocket:
  - {path: /private, status: 401}
  - {path: /feed, send: hello, cut: true, times: 1}
  - {path: /feed, receive: ping, send: pong}
  - {receive_json: {op: bye}, close: 1000}
steps:
  - wait: "Project name:"
    timeout: 2s
  - wait: {output: again}
  - wait: {regex: 'id (\d+)', as: ID}
  - wait: {screen: Pick a licence}
  - wait: {gone: Loading}
  - wait: {until: ready}
  - wait: {until: stable}
  - wait: {port: any, process: python3, as: PORT}
  - wait: {file: out.txt, contains: done}
  - wait: {process: git commit}
  - wait: {call: git push}
  - wait: {request: GET /v1/user}
  - wait: {message: ping}
  - type: abc
    at: 250ms
  - line: demo
  - paste: "a\nb"
  - secret: PASSWORD
  - press: [Down, Ctrl+C, Alt+Left, F5, j]
  - click: OK
  - resize: 120x40
  - resize: {cols: 90, rows: 20}
  - signal: TERM
  - eof: true
  - sleep: 200ms
  - checkpoint: chosen
  - checkpoint: {name: later, when: {screen: Done}, mask: '\d+ms'}
  - exec: [curl, "localhost:${PORT}"]
    stdin: {file: request.txt}
    expect: {exit: {code: 7}, stdout: {equals: ""}, stderr: refused, output: curl}
  - choose:
      - when: Overwrite?
        steps: [{line: "y"}]
      - when: {until: exit}
  - repeat: {until: {screen: Last}, max: 5, steps: [{press: Down}]}
  - stop: {grace: 1s}
  - stop: true
expect:
  exit: {signal: TERM}
  output: {contains: [created demo, done], lacks: panic, regex: '^took \d+'}
  screen: Done
  files:
    demo/README.md: {contains: "# demo", mode: 644}
    demo/LICENSE: true
    demo/tmp: {exists: false}
  ran: [git, git commit]
  never_ran: curl
  ports: [8080, any]
  calls: [{call: git push, times: 1}, {request: /v1/user}, {message: ping, times: 0}]
  order: [{process: git}, created, {port: any}, {call: git}, {request: GET /v1/user}, {checkpoint: chosen}, {until: exit}]
  leaks: allow
