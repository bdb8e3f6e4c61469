# A client must reconnect when its connection is cut. Needs Node.js 20.10 or later.
name: reconnect after a cut
run: [node, --experimental-websocket, --no-warnings, client.mjs]
files:
  client.mjs: |
    function connect() {
      const socket = new WebSocket(`${process.env.WS_URL}/feed`);
      socket.onmessage = ({data}) => {
        console.log(data);
        if (data.startsWith("welcome")) socket.send(JSON.stringify({ping: 7}));
      };
      socket.onclose = ({code}) => {
        console.log(`closed ${code}`);
        if (code !== 1000) connect();
      };
    }
    connect();
websocket:
  - {path: /feed, send: welcome, next: first, times: 1}
  - {path: /feed, receive: {}, state: first, cut: true, next: second}
  - {path: /feed, send: welcome back, state: second}
  - {path: /feed, receive_json: {ping: {as: N}}, state: second, send: "pong ${N}", close: 1000}
expect:
  order: [welcome, closed 1006, welcome back, {message: ping}, pong 7, closed 1000]
