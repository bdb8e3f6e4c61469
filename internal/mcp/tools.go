package mcp

import (
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func (s *server) addTools() {
	looks := &sdk.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}
	adds := &sdk.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false)}
	// With a grant a program can write real folders and reach the network.
	acts := &sdk.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(true)}

	addTool(s, sdk.Tool{Name: "run", Title: "Run a scenario", Annotations: acts, Description: `Run a scenario to its end, judge it, and keep a capture. Give path or scenario. A scenario is YAML, and only run is required:
run: [mytool, init]        # a list is argv; a string runs under sh -c
files: {config.toml: TEXT} # written into a fresh workspace, the working folder; copy: [PATH] brings in files of the project
timeout: 30s
steps: [{wait: "Name:"}, {line: demo}, {press: [Down, Enter]}]   # as for terminal_step
expect: {exit: 0, output: created, files: {out.txt: {contains: demo}}}
These keys need the user's approval: dir (work in a real folder, such as .), write, inherit (variable names), secrets, network (loopback or external).`,
	}, (*call).run)

	addTool(s, sdk.Tool{Name: "show", Title: "Read a capture", Annotations: looks,
		Description: "Read a capture, a page at a time: its summary, all of its output, its processes, or its file changes with their content.",
	}, (*call).show)

	addTool(s, sdk.Tool{Name: "compare", Title: "Compare two captures", Annotations: looks,
		Description: "Say whether two captures show the same behaviour, and where they first differ. Each run's own PIDs, ports and folders match the other's.",
	}, (*call).compare)

	addTool(s, sdk.Tool{Name: "terminal_open", Title: "Open a live terminal", Annotations: acts,
		Description: "Start a program in a live terminal, and return its first screen. Drive it with terminal_step, and end it with terminal_close.",
	}, (*call).openTerminal)

	addTool(s, sdk.Tool{Name: "terminal_step", Title: "Type, press or wait", Annotations: acts, Description: `Do steps in a live terminal, up to the first that fails, and return the screen. With no steps it only reads the screen.
Input waits until the program reads: {"line": "text, then Enter"}, {"type": "text"}, {"paste": "text"}, {"press": ["Escape", "Ctrl+C", "Down", "F5"]}, {"click": "text on the screen"}.
Waits: {"wait": "new output"}, {"wait": {"screen": "text"}}, {"wait": {"gone": "text"}}, {"wait": {"until": "exit"}}, {"wait": {"port": "any", "as": "PORT"}}. Any step takes "timeout": "5s".
Also {"resize": "100x30"}, {"signal": "TERM"}, {"eof": true}, {"checkpoint": "name"}.
End with a wait for what you expect: the replay then checks it too.`,
	}, (*call).stepTerminal)

	addTool(s, sdk.Tool{Name: "terminal_close", Title: "Close a live terminal", Annotations: &sdk.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(false)},
		Description: "End a live terminal and all that it started. Returns its capture, and a scenario that replays the steps that succeeded.",
	}, (*call).closeTerminal)

	addTool(s, sdk.Tool{Name: "lsp", Title: "Ask a language server", Annotations: looks, Description: `Ask a warm language server about the files as they are on disk now. The kinds:
definition, references, implementation, hover, callers: with path, line and column.
rename: with those and name; returns diffs, and changes nothing.
symbols: with path. search: with name. diagnostics: with path.
An answer that may be stale or incomplete has unconfirmed. The first use needs the user's approval.`,
	}, (*call).lsp)

	addTool(s, sdk.Tool{Name: "message_send", Title: "Send a message", Annotations: adds,
		Description: "Send a message to a peer of your group or to your supervisor, or reply to one. With wait_seconds it is a question, and the result has its reply.",
	}, (*call).send)

	addTool(s, sdk.Tool{Name: "message_receive", Title: "Receive messages", Annotations: adds,
		Description: "Take your new messages, and list your peers. Answer one of kind ask with message_send and reply_to. Only the user can answer one of kind approval.",
	}, (*call).receive)

	addTool(s, sdk.Tool{Name: "delegate", Title: "Delegate to a child", Annotations: adds,
		Description: "Make a capability with which a child agent reaches you, as supervisor, from any group. It grants no permission.",
	}, (*call).delegate)

	addTool(s, sdk.Tool{Name: "events", Title: "Read events", Annotations: looks,
		Description: "Take this project's events since your last call: what `procwit watch` monitors saw, and language servers that started, crashed or recovered.",
	}, (*call).events)
}
