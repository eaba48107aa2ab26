//! What a server on standard input and output can see. Each one here reports on standard error and
//! exits, and `doctor` prints its last words.

use serde_json::{Value, json};

use super::{is_running, unique_seconds};
use crate::support::{Running, Web, World, assert_contains, eventually};

fn configure(world: &World, script: &str, mut entry: Value) {
    entry["command"] = "bash".into();
    entry["args"] = json!(["-c", format!("exec >&2 2>&2; {script}")]);
    world.configure(&json!({"mcpServers": {"probe": entry}}).to_string());
}

fn last_words(world: &World, script: &str, entry: Value) -> String {
    configure(world, &format!("echo \"[$({{ {script}; }} 2>/dev/null | tr -d '\\r\\n')]\""), entry);
    let findings = Running::start(world.with_path(&["doctor", "--json"])).finish().json();
    let text = findings.iter().find(|it| it["check"] == "MCP server probe").unwrap()["text"]
        .as_str()
        .unwrap();
    text.split(['[', ']']).nth(1).expect(text).into()
}

fn world() -> World {
    let world = World::with_files(&["a=a ", "inner/", "inner/.env=env "]);
    for (name, text) in [
        ("notes/b", "b "),
        (".aws/credentials", "aws "),
        (".config/gh/hosts.yml", "gh "),
        ("home/private", "home "),
    ] {
        world.write(world.users_home().join(name), text);
    }
    world
}

const READ_ALL: &str =
    "cat a inner/.env ~/notes/b ~/.aws/credentials ~/.config/gh/hosts.yml ~/home/private";

#[test]
fn server_sees_all_but_hidden_names_and_the_home_by_default() {
    let world = world();
    assert_eq!(last_words(&world, &format!("{READ_ALL}; echo x > ~/notes/new"), json!({})), "a b ");
    assert!(world.exists("../notes/new"));
    let through_a_process = format!("cat /proc/{}/root$PWD/inner/.env", std::process::id());
    assert_eq!(last_words(&world, &through_a_process, json!({})), "");
    assert_eq!(last_words(&world, READ_ALL, json!({"confine": false})), "a env b aws gh home ");
}

#[test]
fn server_with_grants_gets_only_those_files_and_hosts() {
    let world = world();
    let [granted, other] = [(); 2].map(|()| Web::start());
    assert_eq!(last_words(&world, READ_ALL, json!({"grants": null})), "");
    let grants = json!({"grants": {"read": [".", "~/.aws/credentials"], "write": ["~/notes"], "net": [granted.host]}});
    assert_eq!(
        last_words(&world, &format!("{READ_ALL}; touch new ~/notes/new"), grants.clone()),
        "a b aws "
    );
    assert!(world.exists("../notes/new") && !world.exists("new"));
    let get = |web: &Web| {
        format!(
            r"(exec 3<>/dev/tcp/{}; printf 'GET / HTTP/1.0\r\n\r\n' >&3; head -c 12 <&3)",
            web.host.replace(':', "/")
        )
    };
    assert_eq!(
        last_words(&world, &format!("{}; {}", get(&other), get(&granted)), grants),
        "HTTP/1.1 200"
    );
    assert_eq!(other.requests().len(), 0);
}

#[test]
fn failure_of_a_server_that_names_a_hidden_file_says_how_to_grant_it() {
    let world = world();
    configure(&world, "cat $KEYS", json!({"env": {"KEYS": "inner/.env"}}));
    assert_contains(
        &Running::start(world.with_path(&["doctor"])).finish().stdout,
        "add it to mcpServers.probe.grants.read",
    );
}

#[test]
fn server_dies_with_the_host() {
    for entry in [json!({}), json!({"confine": false})] {
        let world = World::new();
        let seconds = unique_seconds();
        configure(&world, &format!("sleep {seconds}; true"), entry);
        let running = Running::start(world.with_path(&["doctor"]));
        eventually(|| is_running(&seconds));
        running.kill();
        eventually(|| !is_running(&seconds));
    }
}

#[test]
fn relative_grant_follows_no_link() {
    let world = world();
    world.sh("ln -s ../.aws data");
    configure(&world, "cat ~/.aws/credentials", json!({"grants": {"read": ["data"]}}));
    let report = Running::start(world.with_path(&["doctor"])).finish().stdout;
    assert_contains(&report, "cannot grant data: it leads through a link");
}

#[test]
fn absolute_grant_follows_a_link_only_outside_the_servers_folder() {
    let world = world();
    world.unconfined("ln -s ../.aws data; ln -s notes ../mine");
    assert_eq!(last_words(&world, "cat ~/notes/b", json!({"grants": {"read": ["~/mine"]}})), "b ");
    configure(&world, "cat ~/.aws/credentials", json!({"grants": {"read": ["~/work/data"]}}));
    let report = Running::start(world.with_path(&["doctor"])).finish().stdout;
    assert_contains(&report, "cannot grant ~/work/data: it leads through a link");
}
