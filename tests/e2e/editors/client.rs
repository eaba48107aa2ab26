//! An editor's side of the protocol.

use std::{path::Path, process::Command};

use serde_json::{Value, json};

use crate::support::{Running, World};

pub(crate) struct Editor {
    pub(crate) agent: Running,
    last_id: u64,
    /// The number of the agent's messages that have been read.
    seen: usize,
    /// The updates since the last reply.
    updates: Vec<Value>,
}

/// A response, with the updates that came before it.
pub(crate) struct Exchange {
    pub(crate) response: Value,
    pub(crate) updates: Vec<Value>,
}

impl Editor {
    pub(crate) fn start(world: &World) -> Self {
        Self::of(world.command(&["acp"]))
    }

    pub(crate) fn of(command: Command) -> Self {
        let mut editor =
            Self { agent: Running::start(command), last_id: 0, seen: 0, updates: Vec::new() };
        let hello = editor.call("initialize", json!({"protocolVersion": 1}));
        assert_eq!(hello.result()["protocolVersion"], 1);
        editor
    }

    pub(crate) fn write(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.agent.send(format!("{message}\n"));
    }

    pub(crate) fn request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(json!({"id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    /// Reads on to the next message that `wanted` accepts.
    #[track_caller]
    pub(crate) fn next(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let message = self.agent.wait_for_line(self.seen);
            let message: Value = serde_json::from_str(&message).unwrap();
            self.seen += 1;
            if message["method"] == "session/update" {
                self.updates.push(message["params"]["update"].clone());
            }
            if wanted(&message) {
                return message;
            }
            assert_eq!(message.get("id"), None, "unexpected: {message}");
        }
    }

    #[track_caller]
    pub(crate) fn reply(&mut self, id: u64) -> Exchange {
        let response = self.next(|it| it["id"] == id && it["method"].is_null());
        Exchange { response, updates: std::mem::take(&mut self.updates) }
    }

    #[track_caller]
    pub(crate) fn call(&mut self, method: &str, params: Value) -> Exchange {
        let id = self.request(method, params);
        self.reply(id)
    }

    pub(crate) fn open(&mut self, folder: &Path) -> Value {
        self.open_with(folder, json!([]))
    }

    pub(crate) fn open_with(&mut self, folder: &Path, servers: Value) -> Value {
        let opened = self.call("session/new", json!({"cwd": folder, "mcpServers": servers}));
        opened.result()["sessionId"].clone()
    }

    pub(crate) fn load(&mut self, session: &Value, folder: &Path) -> Exchange {
        self.call("session/load", json!({"sessionId": session, "cwd": folder, "mcpServers": []}))
    }

    pub(crate) fn set_mode(&mut self, session: &Value, mode: &str) -> Exchange {
        self.call("session/set_mode", json!({"sessionId": session, "modeId": mode}))
    }

    pub(crate) fn begin(&mut self, session: &Value, text: &str) -> u64 {
        self.begin_with(session, json!([{"type": "text", "text": text}]))
    }

    pub(crate) fn begin_with(&mut self, session: &Value, blocks: Value) -> u64 {
        self.request("session/prompt", json!({"sessionId": session, "prompt": blocks}))
    }

    #[track_caller]
    pub(crate) fn prompt(&mut self, session: &Value, text: &str) -> Exchange {
        let id = self.begin(session, text);
        self.reply(id)
    }

    pub(crate) fn cancel(&mut self, session: &Value) {
        self.write(json!({"method": "session/cancel", "params": {"sessionId": session}}));
    }

    #[track_caller]
    pub(crate) fn question(&mut self) -> Value {
        self.next(|it| it["method"] == "session/request_permission")
    }

    pub(crate) fn choose(&mut self, question: &Value, option: &str) {
        let outcome = json!({"outcome": "selected", "optionId": option});
        self.write(json!({"id": question["id"], "result": {"outcome": outcome}}));
    }
}

impl Exchange {
    #[track_caller]
    pub(crate) fn result(&self) -> &Value {
        self.response.get("result").unwrap_or_else(|| panic!("{}", self.response))
    }

    #[track_caller]
    pub(crate) fn error(&self) -> &str {
        self.response["error"]["message"].as_str().unwrap_or_else(|| panic!("{}", self.response))
    }

    pub(crate) fn of_kind(&self, kind: &str) -> Vec<&Value> {
        self.updates.iter().filter(|it| it["sessionUpdate"] == kind).collect()
    }

    /// Returns the agent's message.
    pub(crate) fn text(&self) -> String {
        let chunks = self.of_kind("agent_message_chunk");
        chunks.iter().filter_map(|it| it["content"]["text"].as_str()).collect()
    }

    /// Returns each tool call as its updates have left it.
    pub(crate) fn calls(&self) -> Vec<Value> {
        let mut calls: Vec<Value> = self.of_kind("tool_call").into_iter().cloned().collect();
        for update in self.of_kind("tool_call_update") {
            let call = calls.iter_mut().find(|it| it["toolCallId"] == update["toolCallId"]);
            let call = call.unwrap().as_object_mut().unwrap();
            call.extend(update.as_object().unwrap().clone());
        }
        calls
    }
}

/// Returns the diffs in a tool call, each as its path, its old text and its new text.
pub(crate) fn diffs(call: &Value) -> Value {
    let diffs = call["content"].as_array().unwrap().iter().filter(|it| it["type"] == "diff");
    diffs.map(|it| json!([it["path"], it["oldText"], it["newText"]])).collect()
}

/// Returns the texts in a tool call.
pub(crate) fn texts(call: &Value) -> String {
    let content = call["content"].as_array().unwrap().iter();
    content.filter_map(|it| it["content"]["text"].as_str()).collect()
}
