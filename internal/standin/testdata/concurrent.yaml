run: curl -s --no-progress-meter --parallel --parallel-immediate --parallel-max 200 "$HTTP_URL/ticket?n=[1-200]" | sort | uniq -c
http:
  - {path: /ticket, times: 100, delay: 100ms, body: "yes\n"}
  - {path: /ticket, status: 429, body: "no\n"}
expect:
  output: [100 no, 100 yes]
