// Drives `procwit mcp` with the official TypeScript client, which holds every
// result to its tool's schema. Usage: node client.cjs PROCWIT LINE COLUMN
const assert = require("node:assert/strict");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { ElicitRequestSchema } = require("@modelcontextprotocol/sdk/types.js");

const [procwit, line, column] = process.argv.slice(2);

async function main() {
  const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: {} } });
  const asked = [];
  client.setRequestHandler(ElicitRequestSchema, async ({ params }) => {
    asked.push(params.message);
    return params.message.includes("Needs: lsp") ? { action: "accept", content: { allow: "connection" } } : { action: "decline" };
  });
  await client.connect(new StdioClientTransport({ command: procwit, args: ["mcp"], env: process.env }));

  for (const tool of (await client.listTools()).tools) {
    assert.ok(tool.description && tool.annotations && tool.outputSchema, tool.name);
  }
  const use = async (name, args) => {
    const result = await client.callTool({ name, arguments: args });
    assert.ok(!result.isError, result.content[0].text);
    assert.equal(result.structuredContent.failure, undefined);
    return result.structuredContent;
  };

  let view = await use("terminal_open", {
    scenario: 'run: [vim, notes.txt]\nfiles: {notes.txt: "first\\nsecond\\n"}',
    save: "vim.procwit.yaml",
  });
  const steps = (...steps) => use("terminal_step", { terminal: view.terminal, steps });
  assert.deepEqual(view.screen.slice(0, 3), ["first", "second", "~"]);
  view = await steps({ type: "ddGothird 漢字" }, { press: "Escape" });
  assert.deepEqual(view.screen.slice(0, 3), ["second", "third 漢字", "~"]);
  assert.deepEqual(view.cursor, { row: 1, column: 8 });
  view = await steps({ line: ":w" }, { wait: { screen: "written" } }, { line: ":q" });
  assert.equal(view.exit, "exit 0");
  const closed = await use("terminal_close", { terminal: view.terminal });

  const replay = await use("run", { path: closed.path });
  assert.equal(replay.verdict, "passed", replay.report);
  assert.match((await use("show", { capture: replay.capture, part: "files" })).text, /modified notes.txt.*\n {2}second\n {2}third 漢字\n/);
  const comparison = await use("compare", { a: closed.capture, b: replay.capture });
  assert.equal(comparison.verdict, "same", comparison.report);
  assert.deepEqual(asked, []);

  const position = { path: "main.go", line: Number(line), column: Number(column) };
  const { locations } = await use("lsp", { kind: "definition", ...position });
  assert.deepEqual(locations.map((l) => [l.path, l.line, l.column]), [["lib.go", 4, 6]]);
  assert.deepEqual((await use("lsp", { kind: "diagnostics" })).diagnostics, []);
  assert.match((await use("lsp", { kind: "hover", ...position })).hover, /It says hello/);
  assert.deepEqual((await use("lsp", { kind: "rename", name: "hail", ...position })).edits.map((e) => e.path), ["lib.go", "main.go"]);
  assert.equal((await use("events", {})).events[0].kind, "started");
  assert.equal(asked.length, 1);

  for (const path of ["../outside.go", "_aside/link.go"]) {
    for (const [name, args] of [["lsp", { kind: "symbols", path }], ["run", { path }], ["show", { capture: path }]]) {
      const result = await client.callTool({ name, arguments: args });
      const { error } = JSON.parse(result.content[0].text);
      assert.ok(result.isError);
      assert.equal(error.reason, "grant_required");
      assert.match(error.missing[0], /^read=.*\/outside\.go$/);
    }
  }
  await client.close();
  console.log("all held");
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
