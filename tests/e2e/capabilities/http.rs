use serde_json::json;

use crate::support::{Called, Web, World, assert_contains};

fn get(world: &World, url: String) -> Called {
    world.call_tool("reach_fetch", json!({"url": url}))
}

fn granted(web: &Web) -> World {
    World::with_reach(&["--allow-net", &web.host, "--allow-tool", "fetch"])
}

#[test]
fn host_is_refused_until_it_is_granted_and_after_it_is_revoked() {
    let web = Web::start();
    let other = Web::start();
    let world = World::with_reach(&[]);
    let fix = format!("agentos plugins grant reach --allow-net {}", web.host);
    get(&world, web.url("/")).fails("denied", &fix);

    world.grant("reach", &["--allow-net", &web.host]);
    assert_contains(get(&world, web.url("/a b?c=é")).text(), "200 text/plain GET /a%20b?c=%C3%A9 ");
    get(&world, other.url("/")).fails("denied", &format!("It is granted: {}", web.host));

    world.run(&["plugins", "revoke", "reach", "--allow-net", &web.host]).ok();
    get(&world, web.url("/")).fails("denied", &fix);
    assert_eq!((web.requests().len(), other.requests().len()), (1, 0));
}

#[test]
fn grant_covers_only_its_methods() {
    let web = Web::start();
    let only_get = format!("GET {}", web.host);
    let world = World::with_reach(&["--allow-net", &only_get, "--allow-tool", "fetch"]);
    let post = || {
        let arguments = json!({"url": web.url("/"), "method": "POST", "body_bytes": 3_000_000});
        world.call_tool("reach_fetch", arguments)
    };
    get(&world, web.url("/")).text();
    post().fails("denied", "may not send a POST");
    assert_eq!(web.requests().len(), 1);

    world.grant("reach", &["--allow-net", &format!("POST {}", web.host)]);
    assert_contains(post().text(), "content-length: 3000000");
}

#[test]
fn only_a_plain_get_goes_unapproved() {
    let web = Web::start();
    let world = World::with_reach(&["--allow-net", &web.host]);
    let url = web.url("/");
    let fetch = |arguments| world.call_tool("reach_fetch", arguments);
    fetch(json!({"url": url, "method": "DELETE"})).fails("denied", "nobody to ask");
    fetch(json!({"url": url, "body_bytes": 1})).fails("denied", "Its effect is `read`");
    fetch(json!({"url": url, "headers": {"X-HTTP-Method-Override": "DELETE"}}))
        .fails("denied", "Its effect is `read`");
    fetch(json!({"url": url, "method": "GET"})).text();
    assert_eq!(web.requests().len(), 1);
}

#[test]
fn loopback_must_be_granted_by_itself() {
    let web = Web::start();
    let world = World::with_reach(&["--allow-net", "*"]);
    let by_name = web.url("/").replace("127.0.0.1", "localhost");
    for url in [web.url("/"), by_name.clone()] {
        get(&world, url).fails("denied", "loopback or private address");
    }
    assert_eq!(web.requests().len(), 0);

    world.grant("reach", &["--allow-net", &web.host]);
    assert_contains(get(&world, by_name).text(), "host: localhost:");
}

#[test]
fn each_redirect_is_checked() {
    let web = Web::start();
    let other = Web::start();
    let world = granted(&web);
    let away = web.url(&format!("/redirect/302/{}", other.url("/end")));
    get(&world, away.clone()).fails("denied", &format!("may not reach {}", other.host));
    world.grant("reach", &["--allow-net", "*"]);
    get(&world, away.clone()).fails("denied", "loopback or private address");

    world.grant("reach", &["--allow-net", &format!("GET {}", other.host)]);
    let post = |status| {
        let url = away.replace("/302/", status);
        world.call_tool("reach_fetch", json!({"url": url, "method": "POST", "body_bytes": 1}))
    };
    post("/307/").fails("denied", &other.host);
    assert_eq!(other.requests().len(), 0);
    assert_contains(post("/303/").text(), "GET /end ");
    get(&world, web.url("/loop")).fails("failed", "redirected more than 10 times");
}

#[test]
fn size_is_capped_both_ways() {
    let web = Web::start();
    let world = granted(&web);
    let large = || world.call_tool("reach_peek", json!({"steps": [{"get": web.url("/large")}]}));
    large().text();

    world.configure("limits: {http_mib: 1}");
    large().fails("limit", "limits.http_mib");
    let upload = json!({"url": web.url("/"), "method": "PUT", "body_bytes": 2 << 20});
    world.call_tool("reach_fetch", upload).fails("limit", "limits.http_mib");
    assert_eq!(web.requests().len(), 2);
}

#[test]
fn silent_server_is_given_up_on() {
    let web = Web::start();
    let world = granted(&web);
    let impatient = json!({"url": web.url("/hang"), "timeout_millis": 50});
    world.call_tool("reach_fetch", impatient).fails("timeout", "did not answer in time");

    world.configure("limits: {call_seconds: 0.3}");
    get(&world, web.url("/hang")).fails("timeout", "limits.call_seconds");
}
