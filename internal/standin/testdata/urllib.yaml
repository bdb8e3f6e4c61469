run: [python3, client.py]
files:
  client.py: |
    import http.client, json, os, urllib.error, urllib.request
    base = os.environ["HTTP_URL"]
    order = urllib.request.Request(base + "/orders", json.dumps({"item": "tea"}).encode(), {"Content-Type": "application/json"})
    print(json.load(urllib.request.urlopen(order))["ordered"])  # through a redirect
    for line in urllib.request.urlopen(base + "/events"):
        print(line.decode().strip())
    try:
        urllib.request.urlopen(base + "/missing")
    except urllib.error.HTTPError as error:
        print("status", error.code)
    try:
        urllib.request.urlopen(base + "/cut").read()
    except http.client.IncompleteRead as error:
        print("cut after", error.partial.decode())
http:
  - {method: POST, path: /orders, request_json: {item: {as: ITEM}}, status: 303, headers: {Location: /orders/1}}
  - {path: /orders/1, body: '{"ordered": "${ITEM}"}'}
  - {path: /events, body: ["packed\n", {after: 10ms, text: "sent\n"}]}
  - {path: /missing, status: 404}
  - {path: /cut, body: half, cut: true}
expect:
  order: [tea, packed, sent, status 404, cut after half]
