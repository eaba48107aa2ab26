//! `agentos serve` and its JSON API.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    os::unix::fs::PermissionsExt,
};

use agentos_mock_model::Reply;
use serde_json::{Value, json};

use crate::support::{Running, World, assert_contains, eventually, fixture, with_marker};

const SERVE: &[&str] = &["serve", "--port", "0", "--json"];

pub(super) struct Served {
    process: Running,
    address: String,
    /// The headers of a request that is in order.
    pub(super) headers: String,
}

impl Served {
    pub(super) fn start(world: &World) -> Self {
        Self::of(world, world.spawn(SERVE))
    }

    fn of(world: &World, mut process: Running) -> Self {
        let address =
            process.wait_for_json(|_| true)["url"].as_str().unwrap().replace("http://", "");
        let token = world.read(world.home.join("token"));
        let headers = format!("host: {address}\r\nauthorization: Bearer {}\r\n", token.trim());
        Self { process, address, headers }
    }

    /// The status, the headers and the body. With HTTP/1.0, that is not chunked.
    pub(super) fn raw(
        &self,
        route: &str,
        headers: &str,
        body: impl AsRef<[u8]>,
    ) -> (u16, String, String) {
        let body = body.as_ref();
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let mut reply = String::new();
        let head = format!("{route} HTTP/1.0\r\n{headers}content-length: {}", body.len());
        stream.write_all(&[head.as_bytes(), b"\r\n\r\n", body].concat()).unwrap();
        stream.read_to_string(&mut reply).unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        (head[9..12].parse().unwrap(), head.to_owned(), body.to_owned())
    }

    #[track_caller]
    fn json(&self, route: &str, body: &str) -> Value {
        let (status, _, body) = self.raw(route, &self.headers, body);
        assert_eq!(status, 200, "{route}: {body}");
        serde_json::from_str(&body).unwrap()
    }

    #[track_caller]
    pub(super) fn get(&self, path: &str) -> Value {
        self.json(&format!("GET /api/{path}"), "")
    }

    #[track_caller]
    pub(super) fn post(&self, path: &str, body: Value) -> Value {
        self.json(&format!("POST /api/{path}"), &body.to_string())
    }
}

#[test]
fn bad_request_is_refused_with_the_cause_and_the_server_goes_on() {
    let world = World::new();
    let server = Served::start(&world);
    let good = server.headers.as_str();
    let host = format!("host: {}\r\n", server.address);
    let guessed = format!("{host}authorization: Bearer guess\r\n");
    let foreign_page = format!("{good}origin: http://example.test\r\n");
    let foreign_name = good.replace(&server.address, "example.test");
    let huge = format!("\"{}\"", "x".repeat(8 << 20));
    for route in ["POST /api/calls", "POST /mcp"] {
        for (headers, body, status, cause) in [
            (host.as_str(), "", 401, "there is no token"),
            (&guessed, "", 401, "the token is wrong"),
            (&foreign_page, "", 403, "the Origin"),
            (&foreign_name, "", 403, "the Host"),
            (good, &huge, 413, "over the limit of 8 MiB"),
            (good, "{\"tool\": ", 400, "not JSON: EOF while parsing a value at line 1 column 9"),
        ] {
            let refusal = server.raw(route, headers, body);
            assert_eq!(refusal.0, status, "{route}: {}", refusal.2);
            assert_contains(&refusal.2, cause);
        }
    }
    for (route, headers, body, status, cause) in [
        ("GET /", foreign_name.as_str(), "", 403, "the Host"),
        ("GET /socket.io/?EIO=4&transport=polling", &foreign_page, "", 403, "the Origin"),
        ("POST /api/calls", good, r#"{"tol": "x"}"#, 400, "unknown field `tol`"),
        ("POST /api/calls", good, &"[".repeat(100_000), 400, "not JSON"),
        ("GET /api/calls", good, "", 405, "does not take GET"),
        ("GET /api/threads/..%2Fx", good, "", 400, "not a valid thread id"),
        ("POST /api/threads/none/messages", good, r#"{"text": "Hi"}"#, 404, "none"),
        ("GET /../token", good, "", 404, "there is no route"),
    ] {
        let refusal = server.raw(route, headers, body);
        assert_eq!(refusal.0, status, "{route}: {}", refusal.2);
        assert_contains(&refusal.2, cause);
    }
    let (status, head, page) = server.raw("GET /", &host, "");
    assert!(status == 200 && head.contains("default-src 'self'") && page.contains("<html"));
    assert_eq!(server.get("status")["folder"], json!(world.folder));
    assert!(server.address.starts_with("127.0.0.1:"));
    let mode = fs::metadata(world.home.join("token")).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
}

#[test]
fn turn_is_run_timed_remembered_and_undone() {
    let write = Reply::call("files_write", json!({"path": "a.txt", "content": "apple"}));
    let world = World::with_script([write, Reply::text("Written.")]);
    let server = Served::start(&world);
    let id = server.post("threads", json!({"title": "Fruit"}))["id"].take();
    let thread = format!("threads/{}", id.as_str().unwrap());
    let ended = server.post(&format!("{thread}/messages"), json!({"text": "Write an apple"}));
    assert_eq!((&ended["text"], world.read("a.txt")), (&json!("Written."), "apple".into()));
    assert_eq!(server.get("threads")[0]["title"], "Fruit");
    assert_eq!(server.get("history")[0]["id"], ended["undo"]);
    assert_eq!(server.get("memory?query=apple")[0]["goal"], "Write an apple");
    eventually(|| server.get(&format!("{thread}/calls"))[0]["undo"] == ended["undo"]);

    world.write("a.txt", "edited");
    assert_eq!(server.raw("POST /api/undo", &server.headers, "").0, 409);
    server.post("undo", json!({"force": true, "thread": id}));
    assert!(!world.exists("a.txt"));
    eventually(|| server.get(&thread).to_string().contains("The user undid"));
}

#[test]
fn call_can_be_previewed_and_needs_a_yes_to_steer_later_runs() {
    let world = World::new();
    let server = Served::start(&world);
    let mut call =
        json!({"tool": "files_write", "arguments": {"path": "AGENTS.md", "content": "x\n"}});
    assert_eq!(server.post("calls", call.clone())["error"]["code"], "denied");
    call["dry_run"] = json!(true);
    assert_contains(
        server.post("calls", call.clone())["changes"][0]["diff"].as_str().unwrap(),
        "+x",
    );
    assert!(!world.exists("AGENTS.md"));
    (call["dry_run"], call["yes"]) = (json!(false), json!(true));
    assert_eq!(
        (&server.post("calls", call)["ok"], world.exists("AGENTS.md")),
        (&json!(true), true)
    );
}

#[test]
fn plugins_show_their_reloads_and_their_health() {
    let world = World::new();
    world.install("steady", &["--yes"]);
    let server = Served::start(&world);
    let steady = || {
        let plugins = server.get("plugins");
        plugins.as_array().unwrap().iter().find(|it| it["name"] == "steady").unwrap().clone()
    };
    assert_eq!((&steady()["health"], &steady()["reloads"]), (&json!("ok"), &json!([])));
    let file = world.home.join("plugins/steady/plugin.wasm");
    world.write(&file, with_marker(&fs::read(fixture("steady")).unwrap(), 1));
    eventually(|| steady()["reloads"][0].is_string());
    world.write(&file, "broken");
    eventually(|| steady()["health"] == "failing");
    assert_contains(steady()["problem"].as_str().unwrap(), "cannot load");
}

#[test]
fn reminder_fires_and_sigterm_stops_a_busy_server_cleanly() {
    let world = World::with_script([Reply::text("Hold on").then_hang()]);
    world.configure("notify_command: [/bin/true]");
    let mut server = Served::start(&world);
    world.call_tool("tasks_create", json!({"title": "Stretch", "due": "in 1 second"})).text();
    server.process.wait_for("Stretch");
    eventually(|| server.get("inbox").to_string().contains("Stretch"));

    let port = server.address.rsplit(':').next().unwrap();
    world.run(&["serve", "--port", port]).fails("choose another: --port N");
    let task = json!({"title": "Report", "due": "in 1 second", "agent": "assistant"});
    world.run(&["call", "tasks_create", &task.to_string(), "--yes"]).ok();
    world.model.wait_for_requests(1);
    server.process.terminate().ok();
    assert_contains(&world.run(&["inbox"]).ok().stdout, "Report");
}

#[test]
fn inbox_is_paged_and_an_item_is_dismissed_only_as_it_was_shown() {
    let world = World::new();
    let item = |number: u8| {
        let time = format!("2026-01-0{number}T09:00:00Z");
        let id = format!("{number:016x}");
        json!({"id": id, "time": time, "source": "tasks", "text": "Tea", "thread": null})
    };
    for number in 1..=3 {
        let path = world.home.join(format!("inbox/{number:016x}.json"));
        world.write(path, item(number).to_string());
    }
    let listed = |number, seen: bool| {
        let mut listed = item(number);
        listed["seen"] = seen.into();
        listed
    };
    let server = Served::start(&world);
    let shown = |id, time| json!({"id": item(id)["id"], "time": item(time)["time"]});
    let items = json!({"items": [shown(2, 2), shown(3, 1)]});
    assert_eq!(server.post("inbox/dismiss", items.clone()), json!({"dismissed": 1}));
    assert_eq!(server.post("inbox/dismiss", items), json!({"dismissed": 0}));

    assert_eq!(server.get("inbox"), json!([item(1), item(2), item(3)]));
    assert_eq!(server.get("inbox?seen=false"), json!([listed(3, false), listed(1, false)]));
    assert_eq!(server.get("inbox?limit=2"), json!([listed(3, false), listed(2, true)]));
    let (_, head, _) = server.raw("GET /api/inbox?limit=2", &server.headers, "");
    let next = head.split_once("</api/").unwrap().1.split_once('>').unwrap().0;
    assert_eq!(server.get(next), json!([listed(1, false)]));

    for (route, body, cause) in [
        ("GET /api/inbox?seen=maybe", "", "`seen` must be true or false"),
        ("POST /api/inbox/dismiss", r#"{"items": [{"id": "1"}]}"#, "missing field `time`"),
    ] {
        let (status, _, reply) = server.raw(route, &server.headers, body);
        assert_eq!(status, 400);
        assert_contains(&reply, cause);
    }
}

#[test]
fn service_and_link_are_printed_and_a_weak_token_is_refused() {
    let world = World::new();
    let unit = world.run(&["serve", "--print-service", "systemd", "--port", "9000"]).ok().stdout;
    let program = env!("CARGO_BIN_EXE_agentos");
    let folder = world.folder.display();
    assert_contains(
        &unit,
        &format!(r#"ExecStart="{program}" "serve" "-C" "{folder}" "--port" "9000""#),
    );
    assert_contains(&unit, &format!("\"AGENTOS_HOME={}\"", world.home.display()));
    assert_contains(&world.run(&["serve", "--print-service", "launchd"]).ok().stdout, "<plist");

    world.write(world.home.join("token"), "\u{feff}my-own-long-token-1\r\n");
    let link = world.run(&["serve", "--print-link"]).ok().stdout;
    assert_eq!(link, "http://127.0.0.1:7411/#token=my-own-long-token-1\n");
    world.write(world.home.join("token"), "\n");
    world.run(&["serve", "--port", "0"]).fails("Delete it, and a new token is made");
}

#[test]
fn request_past_a_limit_is_refused_before_it_is_parsed() {
    const PING: &str = "2";
    const CHANGED: &str = r#"42["changed""#;
    let world = World::new();
    drop(Served::start(&world));
    let server = Served::of(&world, Running::start(world.capped(SERVE)));
    let zeros = |bytes: usize| format!(r#"{{"a": [{}0]}}"#, "0,".repeat(bytes / 2));
    let anyone = format!("host: {}\r\n", server.address);
    let open_socket = || {
        let socket = "/socket.io/?EIO=4&transport=polling";
        let handshake = server.raw(&format!("GET {socket}"), &anyone, "").2;
        let id = serde_json::from_str::<Value>(&handshake[1..]).unwrap()["sid"].take();
        format!("{socket}&sid={}", id.as_str().unwrap())
    };
    let exchange = |socket: &str, packet: &str| {
        server.raw(&format!("POST {socket}"), &anyone, packet);
        std::iter::repeat_with(|| server.raw(&format!("GET {socket}"), &anyone, "").2)
            .find(|reply| reply.split('\x1e').any(|it| it != PING && !it.starts_with(CHANGED)))
            .unwrap()
    };
    assert_contains(
        &exchange(&open_socket(), &format!("40{}", zeros(30 << 20))),
        "`auth` is over the limit of 16 KiB",
    );

    let socket = open_socket();
    let token = world.read(world.home.join("token"));
    assert_contains(&exchange(&socket, &format!("40{}", json!({"token": token.trim()}))), "sid");
    let oversized = [(7 << 20, "limit of 250000 JSON values"), (16 << 20, "limit of 8 MiB")];
    for (bytes, problem) in oversized {
        assert_contains(&exchange(&socket, &format!(r#"421["send",{}]"#, zeros(bytes))), problem);
    }

    for route in ["POST /api/calls", "POST /mcp"] {
        for (bytes, problem) in oversized {
            let (status, _, body) = server.raw(route, &server.headers, zeros(bytes));
            assert_eq!(status, 413);
            assert_contains(&body, problem);
        }
    }
}

#[test]
fn forced_undo_covers_only_what_its_preview_showed() {
    let world = World::new();
    let server = Served::start(&world);
    server
        .post("calls", json!({"tool": "files_write", "arguments": {"path": "a", "content": "1"}}));
    let preview = || server.post("undo", json!({"force": true, "dry_run": true}))["shown"].take();
    world.write("a", "mine");
    let stale = preview();
    world.write("a", "saved while the dialog is open");
    let current = preview();
    let body = json!({"force": true, "shown": stale}).to_string();
    assert_eq!(server.raw("POST /api/undo", &server.headers, &body).0, 409);
    assert_eq!(world.read("a"), "saved while the dialog is open");
    server.post("undo", json!({"force": true, "shown": current}));
    assert!(!world.exists("a"));
}
