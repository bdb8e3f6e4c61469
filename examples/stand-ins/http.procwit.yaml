# A client signs in and uses its token. The routes are a state machine, and the
# name from the first request comes back in later replies.
name: sign in, then use the token
run: |
  curl -sS -o /dev/null -w '%{http_code}\n' "$HTTP_URL/v1/user"
  token=$(curl -sS "$HTTP_URL/login" -d '{"user": "ada"}')
  curl -sS -H "Authorization: Bearer $token" "$HTTP_URL/v1/user"
http:
  - method: POST
    path: /login
    request_json: {user: {as: USER}}
    body: token-for-${USER}
    next: signed-in
  - method: GET
    path: /v1/user
    request_headers: {Authorization: "Bearer token-for-${USER}"}
    state: signed-in
    body: '{"name": "${USER}"}'
  - {path: /v1/user, status: 401, times: 1}
expect:
  order: ["401", {request: POST /login}, '{"name": "ada"}']
  calls: [{request: GET /v1/user, times: 2}]
