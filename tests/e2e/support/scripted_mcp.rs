//! An MCP server in a shell script, with fixed answers.

use serde_json::{Value, json};

use super::World;

/// Answers each request with the file that is named after its method.
const SCRIPT: &str = r#"while read -r line; do
    id=$(printf %s "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
    method=$(printf %s "$line" | sed -n 's/.*"method":"\([a-z/]*\)".*/\1/p' | tr / -)
    [ -n "$id" ] || continue
    case $line in *inputResponses*) method=answered; printf '%s\n' "$line" >>"$0/answers" ;; esac
    printf '{"jsonrpc":"2.0","id":%s,' "$id"
    cat "$0/$method" 2>/dev/null || printf '"error":{"code":-32601,"message":"Unknown"}'
    echo '}'
done"#;

impl World {
    /// Returns the config entry of a server that has these tools, and gives every call this result.
    pub(crate) fn scripted_server(&self, tools: Value, result: Value) -> Value {
        let folder = self.folder.with_file_name("server");
        let greeting = json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "scripted", "version": "1"},
        });
        for (method, answer) in [
            ("initialize", greeting),
            ("tools-list", json!({"tools": tools})),
            ("tools-call", result),
        ] {
            self.write(folder.join(method), format!(r#""result":{answer}"#));
        }
        let environment = json!({"PATH": "/usr/bin:/bin"});
        json!({"command": "/bin/sh", "args": ["-c", SCRIPT, folder], "env": environment, "safe": ["*"]})
    }

    /// Configures a server `shop`, whose tool `order` asks for a size and a count.
    pub(crate) fn configure_asking_server(&self) {
        let properties = json!({
            "size": {"type": "string", "enum": ["small", "large"]},
            "count": {"type": "integer", "maximum": 9, "default": 1},
        });
        let schema = json!({"type": "object", "properties": properties, "required": ["size"]});
        let params = json!({"message": "Which \u{1b}[2Jone?", "requestedSchema": schema});
        let asking = json!({
            "resultType": "input_required",
            "inputRequests": {"order": {"method": "elicitation/create", "params": params}},
        });
        let server = self.scripted_server(json!([{"name": "order"}]), asking);
        let done = json!({"content": [{"type": "text", "text": "Noted."}]});
        self.write(self.folder.with_file_name("server/answered"), format!(r#""result":{done}"#));
        self.configure(&json!({"mcpServers": {"shop": server}}).to_string());
    }

    /// Returns the last answer that `shop` got.
    pub(crate) fn last_answer(&self) -> Value {
        let answers = self.read(self.folder.with_file_name("server/answers"));
        let mut request: Value = serde_json::from_str(answers.lines().last().unwrap()).unwrap();
        request["params"]["inputResponses"]["order"].take()
    }
}
