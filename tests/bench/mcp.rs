//! `agentos mcp` against the reference file server, both over stdio and driven by one client.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
    time::{Duration, Instant},
};

use agentos_test_models::peers;
use serde_json::{Value, json};

use crate::{Finding, Kibibytes, medians, report, resident, scratch, timed};

const REFERENCE: &str = "server-filesystem";
/// Each round is a burst, as an agent's calls are, and the bursts give V8 time to warm up.
const READS_PER_ROUND: usize = 200;

struct Session {
    server: Child,
    replies: BufReader<ChildStdout>,
    last_id: u64,
}

impl Session {
    /// Returns with the list of tools in hand.
    fn start(command: &mut Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = command.spawn().unwrap();
        let replies = BufReader::with_capacity(1 << 16, server.stdout.take().unwrap());
        let mut session = Self { server, replies, last_id: 0 };
        let info = json!({"name": "bench", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info});
        session.request("initialize", &hello);
        session.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string());
        assert!(
            session.request("tools/list", &json!({})).1["tools"].as_array().unwrap().len() > 10
        );
        session
    }

    fn send(&mut self, line: &str) {
        self.server.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// The time is from the request's write to the reply's last byte.
    fn request(&mut self, method: &str, params: &Value) -> (Duration, Value) {
        self.last_id += 1;
        let request =
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params});
        let request = request.to_string();
        let mut line = String::new();
        let time = timed(|| {
            self.send(&request);
            self.replies.read_line(&mut line).unwrap()
        });
        (time, serde_json::from_str::<Value>(&line).unwrap()["result"].take())
    }

    fn resident(&self) -> Kibibytes {
        resident(self.server.id())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.server.kill().unwrap();
        self.server.wait().unwrap();
    }
}

pub(crate) fn run() -> bool {
    let home = scratch("mcp-home");
    let folder = scratch("mcp");
    let file = folder.join("a.txt");
    let text = format!("{:<63}\n", "A line of 64 bytes.").repeat(64);
    fs::write(&file, &text).unwrap();
    let mut ours = Command::new(env!("CARGO_BIN_EXE_agentos"));
    ours.arg("mcp").current_dir(&folder).env_clear().env("AGENTOS_HOME", &home).env("HOME", &home);
    // Straight under Node, without the time that `npx` would add.
    let package = peers().join("clients/node_modules/@modelcontextprotocol").join(REFERENCE);
    let mut theirs = Command::new("node");
    theirs.arg(package.join("dist/index.js")).arg(&folder);
    let mut commands = [ours, theirs];
    // A plugin is compiled at its first call, once for all later processes.
    let first = json!({"name": "files_read", "arguments": {"path": file}});
    Session::start(&mut commands[0]).request("tools/call", &first);

    let starts = medians(21, || {
        commands.each_mut().map(|command| {
            let started = Instant::now();
            let _session = Session::start(command);
            started.elapsed()
        })
    });

    let mut sessions = commands.each_mut().map(Session::start);
    let calls =
        ["files_read", "read_text_file"].map(|it| json!({"name": it, "arguments": {"path": file}}));
    let read = |session: &mut Session, call: &Value| {
        let (time, result) = session.request("tools/call", call);
        assert_eq!(result["content"][0]["text"], text);
        [time]
    };
    // Node's heap grows with use, so the fairer time for it is after one call.
    let memory = [0, 1].map(|it| (read(&mut sessions[it], &calls[it]), sessions[it].resident()).1);
    let reads = medians(25, || {
        [0, 1].map(|it| medians(READS_PER_ROUND, || read(&mut sessions[it], &calls[it]))[0])
    });

    fn finding<T: Copy>(what: &str, [ours, theirs]: [T; 2], times_better: f64) -> Finding<T> {
        let what = format!("MCP: {what}");
        let target = Some(1.0 / times_better);
        Finding { what, ours, baseline: (REFERENCE, theirs), target }
    }
    report(vec![
        finding("reading a 4 KB file", reads, 3.0),
        finding("start to tool list", starts, 15.0),
    ]) & report(vec![
        finding("memory after one read", memory, 2.0),
        finding("memory after 5,000 reads", sessions.each_ref().map(Session::resident), 2.0),
    ])
}
