run: [curl, --silent, --fail, --retry, "3", --retry-delay, "1", "${HTTP_URL}/v1/user"]
http:
  - {method: GET, path: /v1/user, status: 500, times: 2}
  - {method: GET, path: /v1/user, body: '{"id": 7}'}
expect:
  output: '{"id": 7}'
  calls: [{request: GET /v1/user, times: 3}]
