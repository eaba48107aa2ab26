//! The API's routes for plugins and activity.

use std::fs;

use agentos_mock_model::Reply;
use serde_json::{Value, json};

use super::api::Served;
use crate::support::{Web, World, assert_contains, eventually, fixture, with_marker};

impl Served {
    fn plugin(&self, name: &str) -> Value {
        let plugins = self.get("plugins");
        plugins.as_array().unwrap().iter().find(|it| it["name"] == name).unwrap().clone()
    }

    #[track_caller]
    fn upload(&self, query: &str, wasm: &[u8]) -> Value {
        let route = format!("POST /api/plugins/upload?source=a.wasm&{query}");
        let (status, _, body) = self.raw(&route, &self.headers, wasm);
        assert_eq!(status, 200, "{body}");
        serde_json::from_str(&body).unwrap()
    }

    #[track_caller]
    fn refuses(&self, route: &str, body: impl AsRef<[u8]>, status: u16, cause: &str) {
        let (actual, _, reply) = self.raw(route, &self.headers, body);
        assert_eq!(actual, status, "{route}: {reply}");
        assert_contains(&reply, cause);
    }

    /// Follows the `Link` headers, and runs `between` after each page.
    fn all_pages(&self, path: &str, between: impl Fn()) -> Vec<Value> {
        let mut items = Vec::new();
        let mut next = Some(format!("/api/{path}"));
        while let Some(path) = next {
            let (_, head, body) = self.raw(&format!("GET {path}"), &self.headers, "");
            items.extend(serde_json::from_str::<Vec<Value>>(&body).unwrap());
            next = head.split_once("link: <").map(|it| it.1.split('>').next().unwrap().to_owned());
            between();
        }
        items
    }
}

fn set_settings(world: &World, plugin: &str, settings: Value) {
    let config = json!({"grants": {"net": ["127.0.0.1"], "knowledge": true}, "settings": settings});
    world.write(world.home.join(format!("plugins/{plugin}/config.yaml")), config.to_string());
}

#[test]
fn setting_that_breaks_the_schema_is_known_before_any_call_and_until_it_is_mended() {
    let world = World::new();
    world.install("program", &[]);
    let server = Served::start(&world);
    for (plugin, wrong, cause, right) in [
        ("knowledge", json!({"language": "klingon"}), "settings.language", json!({})),
        ("knowledge", json!({"langauge": "french"}), "langauge", json!({"language": "french"})),
        (
            "web",
            json!({"searxng": "not an address"}),
            "settings.searxng",
            json!({"searxng": "a.test:81/x"}),
        ),
        ("web", json!({"brave": "yes"}), "settings.brave", json!({"brave": true})),
        ("program", json!({"env": ["A=1"]}), "settings.env", json!({"env": {"A": 1}})),
    ] {
        set_settings(&world, plugin, wrong);
        let status = server.plugin(plugin);
        assert_eq!(status["health"], "failing");
        assert_contains(status["problem"].as_str().unwrap(), cause);
        assert_contains(&world.run(&["plugins", "list"]).ok().stdout, "wrong settings");
        assert_contains(&world.run(&["plugins", "inspect", plugin]).ok().stdout, cause);
        set_settings(&world, plugin, right);
        assert_eq!(server.plugin(plugin)["problem"], Value::Null);
    }
}

#[test]
fn call_that_blames_its_settings_is_remembered_until_they_change() {
    let world = World::new();
    let site = Web::start();
    world.run(&["plugins", "list"]).ok();
    set_settings(&world, "web", json!({"searxng": site.url("/no-engine")}));
    let search = || world.call_tool("web_search", json!({"query": "otters"}));
    search().fails("invalid-settings", "Check the address");
    let server = Served::start(&world);
    let problem = || server.plugin("web")["problem"].clone();
    assert_contains(problem().as_str().unwrap(), "web_search failed");
    world.call_tool("web_fetch", json!({"url": site.url("/")})).text();
    assert!(problem().is_string());

    set_settings(&world, "web", json!({"searxng": site.url("/other")}));
    assert_eq!(problem(), Value::Null);
}

#[test]
fn upload_is_installed_only_as_previewed_and_inherits_only_as_an_update() {
    let world = World::new();
    let server = Served::start(&world);
    let first = fs::read(fixture("steady")).unwrap();
    let [second, third] = [1, 2].map(|number| with_marker(&first, number));
    let pin = |wasm: &[u8]| {
        let preview = server.upload("dry_run=true&replace=true", wasm);
        format!("sha256={}", preview["sha256"].as_str().unwrap())
    };
    let pinned = pin(&first);
    assert!(!world.home.join("plugins/steady").exists());
    let route = "POST /api/plugins/upload?source=a.wasm";
    server.refuses(route, &first, 400, "`sha256` is missing");
    server.refuses(&format!("{route}&{pinned}"), &second, 400, "not the file that you expected");
    server.refuses(&format!("{route}&dry_run=true"), "text", 400, "cannot install a.wasm");
    server.refuses(route, vec![0; (128 << 20) + 1], 413, "128 MiB");
    let no_token = server.headers.replace("Bearer ", "Bearer x");
    assert_eq!(server.raw(&format!("{route}&{pinned}"), &no_token, "").0, 401);

    let grants = "grants=%7B%22write%22:[%22.%22]%7D";
    let installed = server.upload(&format!("{pinned}&{grants}"), &first);
    assert_eq!(installed["grants"], json!({"write": ["."]}));
    server.refuses(&format!("{route}&{}", pin(&second)), &second, 409, "already called steady");
    let updated = server.upload(&format!("{}&replace=true&update=true", pin(&second)), &second);
    assert_eq!(
        [&updated["grants"], &updated["can_roll_back"]],
        [&installed["grants"], &json!(true)]
    );
    let displaced = server.upload(&format!("{}&replace=true", pin(&third)), &third);
    assert_eq!([&displaced["grants"], &displaced["can_roll_back"]], [&json!({}), &json!(false)]);
}

#[test]
fn change_takes_effect_and_is_refused_for_another_build_than_was_shown() {
    let world = World::new();
    world.install("steady", &[]);
    let server = Served::start(&world);
    let first = server.plugin("steady")["sha256"].clone();
    let write = json!({"grants": {"write": ["."]}, "sha256": first});
    let append =
        || world.call_tool("steady_append", json!({"path": "a", "line": "x", "millis": 0}));
    assert_eq!(
        server.post("plugins/steady/grant", write.clone())["permissions"]["in_force"],
        json!([{"kind": "write", "value": ".", "grant": {"write": ["."]}}])
    );
    append().text();
    server.post("plugins/steady/revoke", write.clone());
    append().fails("denied", "--allow-write");
    assert_eq!(server.post("plugins/steady/disable", json!({}))["health"], "disabled");
    assert_eq!(server.post("plugins/steady/enable", json!({}))["health"], "ok");

    for (action, body, status, cause) in [
        ("steady/rollback", json!({}), 404, "no earlier build"),
        ("steady/revoke", write.clone(), 404, "does not have --allow-write"),
        ("steady/grant", json!({}), 400, "need `grants`"),
        ("steady/grant", json!({"grants": {"net": ["a/b"]}}), 400, "is not a host"),
        ("steady/disable", json!({"dry_run": true}), 400, "Only rollback"),
        ("steady/purge", json!({}), 404, "The actions are"),
        ("absent/disable", json!({}), 404, "no plugin is called"),
    ] {
        server.refuses(&format!("POST /api/plugins/{action}"), body.to_string(), status, cause);
    }

    let file = world.home.join("plugins/steady/plugin.wasm");
    world.write(&file, with_marker(&fs::read(fixture("steady")).unwrap(), 1));
    eventually(|| server.plugin("steady")["sha256"] != first);
    server.refuses("POST /api/plugins/steady/grant", write.to_string(), 409, "another build");
    assert_eq!(server.post("plugins/steady/rollback", json!({"dry_run": true}))["sha256"], first);
    let shown = json!({"sha256": first});
    assert_eq!(server.post("plugins/steady/rollback", shown.clone())["sha256"], first);
    server.refuses("POST /api/plugins/steady/rollback", shown.to_string(), 409, "another build");
}

#[test]
fn plugins_tools_and_agents_are_the_same_in_pages() {
    let world = World::new();
    let server = Served::start(&world);
    for list in ["plugins", "tools", "agents"] {
        assert_eq!(server.get(&format!("{list}?limit=2")).as_array().unwrap().len(), 2);
        assert_eq!(json!(server.all_pages(&format!("{list}?limit=2"), || ())), server.get(list));
    }
}

#[test]
fn activity_is_filtered_masked_and_paged_without_loss_while_it_grows() {
    let world = World::with_reach(&[]);
    let log = |text: &str| json!({"steps": [{"log": text}]});
    world.call_tool("reach_act", log("by hand, with sk-set-later")).text();
    world.call_tool("files_read", json!({"path": ".env"})).fails("denied", "hidden");
    world.define_agent("assistant", "instructions: Help.\ntools: [reach]");
    world.model.extend([Reply::call("reach_act", log("by an agent")), Reply::text("Done.")]);
    world.run(&["run", "Log it"]).ok();
    world.pipe(&["secrets", "set", "ANTHROPIC_API_KEY"], "sk-set-later").ok();
    let server = Served::start(&world);
    let summary = |query: &str| {
        let records = server.all_pages(&format!("activity?limit=2&{query}"), || ());
        let text =
            |it: &Value| it.get("message").unwrap_or(&it["decision"]).as_str().map(String::from);
        records.iter().filter_map(text).collect::<Vec<_>>().join("; ")
    };
    let by_agent = "finished; by an agent; allowed";
    assert_eq!(
        summary("tool=reach"),
        format!("{by_agent}; finished; by hand, with [secret]; allowed")
    );
    assert_eq!(summary("tool=reach_act&agent=assistant"), by_agent);
    assert_eq!(summary("tool=reach&kind=log&agent=assistant"), "by an agent");
    assert_eq!(summary("decision=refused&tool=files"), "refused");
    assert_eq!(summary("tool=reach_a"), "");
    assert!(!server.get("activity").to_string().contains("sk-set-later"));

    let before = server.get("activity?tool=reach");
    let grow = || drop(world.call_tool("reach_act", log("meanwhile")));
    assert_eq!(json!(server.all_pages("activity?tool=reach&limit=1", grow)), before);
    server.refuses("GET /api/activity?decision=maybe", "", 400, "refused");
    server.refuses("GET /api/activity?tol=files", "", 400, "unknown field `tol`");
    server.refuses("GET /api/activity?after=7", "", 400, "`Link` header");
}
