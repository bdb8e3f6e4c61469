# A server on a port that the system picks, and a request to it.
run: [python3, -m, http.server, "0", --bind, 127.0.0.1]
files: {index.html: "<h1>It works</h1>\n"}
normalize: [timestamps]
steps:
  - wait: {port: any, as: PORT}
  - wait: "port ${PORT}"
  - exec: [curl, -sS, "http://127.0.0.1:${PORT}/"]
    expect: {stdout: It works}
  - wait: '"GET / HTTP/1.1" 200'
  - stop: true
expect:
  ports: any
