//! The proxy, and servers on the machine's loopback.

use serde_json::json;

use super::called;
use crate::support::{Running, Web, World, assert_contains};

/// A script that sends `request` to `address`, and prints the reply.
fn send(address: &str, request: &str) -> String {
    format!("to={address}; exec 3<>/dev/tcp/${{to/:/\\/}} && printf '{request}' >&3 && cat <&3")
}

fn get(web: &Web) -> String {
    send(&web.host, r"GET /direct HTTP/1.0\r\n\r\n")
}

fn through_proxy(request: &str) -> String {
    send("${HTTPS_PROXY#http://}", request)
}

pub(super) fn tunnel(host: &str) -> String {
    through_proxy(&format!(r"CONNECT {host} HTTP/1.1\r\n\r\nGET /tunnelled HTTP/1.0\r\n\r\n"))
}

#[test]
fn host_is_refused_until_it_is_granted_and_its_use_is_on_record() {
    let web = Web::start();
    let world = World::new();
    let fix = format!("agentos plugins grant shell --allow-net {}", web.host);
    assert_contains(&world.sh_fails(&get(&web)), &fix);
    assert_contains(&world.sh(&tunnel(&web.host)), "403 Forbidden");
    // Neither of these names a private address.
    world.grant("shell", &["--allow-net", "*"]);
    assert_contains(&world.start_shell(&tunnel(&web.host), &["--yes"]).finish().stdout, &fix);
    assert_eq!((web.requests(), world.history()), (vec![], vec![]));

    world.grant("shell", &["--allow-net", &web.host]);
    assert_contains(&world.sh(&get(&web)), "GET /direct");
    assert_contains(&world.sh(&tunnel(&web.host)), "GET /tunnelled");
    assert_contains(world.history()[0]["external"][0].as_str().unwrap(), "which used the network");
    let audit = world.log_lines("audit");
    assert!(audit.iter().any(|line| line["decision"] == "reached" && line["reason"] == *web.host));
    assert!(audit.iter().any(|line| line["decision"] == "refused" && line["check"] == "running"));
}

#[test]
fn rule_for_get_opens_no_tunnel_and_no_second_request() {
    let web = Web::start();
    let world = World::new();
    world.grant("shell", &["--allow-net", &format!("GET {}", web.host)]);
    let post = |target: &str| format!(r"POST {target} HTTP/1.1\r\ncontent-length: 1\r\n\r\nx");
    assert_contains(&world.sh(&tunnel(&web.host)), "403");
    assert_contains(&world.sh(&through_proxy(&post(&web.url("/")))), "403");
    assert_contains(&world.sh(&send(&web.host, &post("/"))), "403");
    assert_eq!(web.requests().len(), 0);
    let two = format!(
        r"GET {} HTTP/1.1\r\nhost: other.test\r\n\r\n{}",
        web.url("/first"),
        post("/second")
    );
    assert_contains(world.shell(&through_proxy(&two)).text(), "200");
    assert_contains(&world.sh(&get(&web)), "200");
    assert_eq!(
        web.requests()[0],
        format!("GET /first HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n\r\n", web.host)
    );
}

#[test]
fn new_host_is_asked_about_once_while_the_command_waits() {
    let web = Web::start();
    let world = World::new();
    let script = format!("{0}; {0}", tunnel(&web.host));
    for (answer, requests) in [("n\n", 0), ("y\n", 2), ("a\n", 4)] {
        let mut running = world.start_shell(&script, &["--interactive"]);
        running.send(answer);
        assert_eq!(running.finish().ok().stderr.matches("Allow it?").count(), 1);
        assert_eq!(web.requests().len(), requests);
    }
    assert_contains(&world.sh(&get(&web)), "200");
}

#[test]
fn dry_run_has_no_network_unless_the_user_says_so() {
    let web = Web::start();
    let world = World::new();
    world.grant("shell", &["--allow-net", &web.host]);
    let result = called(&world.start_shell(&get(&web), &["--dry-run", "--yes", "--json"]).finish());
    assert_contains(result.text(), "A dry run has no network");
    assert_eq!(web.requests().len(), 0);

    let mut running = world.start_shell(&get(&web), &["--dry-run", "--interactive"]);
    running.send("y\n");
    assert_contains(&running.finish().ok().stderr, "although this is a dry run");
    Running::start(world.with_path(&[
        "exec",
        "--dry-run",
        "--allow-net",
        &web.host,
        "bash",
        "-c",
        &get(&web),
    ]))
    .finish()
    .ok();
    assert_eq!(web.requests().len(), 2);
}

#[test]
fn connection_goes_on_through_the_users_proxy_whose_password_stays_outside() {
    let proxy = Web::start();
    let world = World::new();
    world.grant("shell", &["--allow-net", "packages.invalid"]);
    let script = format!(
        "env; {}; {}",
        through_proxy(r"GET http://packages.invalid/a HTTP/1.1\r\n\r\n"),
        tunnel("other.invalid:443")
    );
    let mut command = world.with_path(&["exec", "bash", "-c", &script]);
    let address = format!("http://me:hunter2@{}", proxy.host);
    command.envs([("HTTP_PROXY", &address), ("HTTPS_PROXY", &address)]);
    let output = Running::start(command).finish().ok();
    assert!(!output.stdout.contains("hunter2"));
    assert_contains(&output.stderr, "may not reach other.invalid");
    let [request] = &proxy.requests()[..] else { panic!("{:?}", proxy.requests()) };
    assert!(
        request.starts_with("GET http://packages.invalid/a ")
            && request.contains("proxy-authorization: Basic")
    );
}

#[test]
fn agent_without_a_host_cannot_reach_it_whatever_the_plugin_has() {
    use agentos_mock_model::Reply;

    let web = Web::start();
    let world = World::with_script([
        Reply::call("shell_run", json!({"command": get(&web)})),
        Reply::text("Done."),
    ]);
    world.grant("shell", &["--allow-net", &web.host]);
    world.define_agent("offline", "instructions: Work.\ngrants: {write: [.]}");
    Running::start(world.with_path(&["run", "Go", "--agent", "offline"])).finish().ok();
    assert_contains(world.model.requests()[1].results()[0], "add it to `grants.net`");
    assert_eq!(web.requests().len(), 0);
}

#[test]
fn loopback_is_its_only_interface() {
    let interfaces = World::new().sh("tail -n +3 /proc/net/dev | grep -v ' 0 *0 *0 *0 *0 *0 *0 *0 *0 *0'; tail -n +2 /proc/net/route");
    assert!(interfaces.lines().all(|line| line.trim_start().starts_with("lo:")), "{interfaces}");
}
