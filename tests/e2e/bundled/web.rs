use serde_json::json;

use super::site::{Page, Site, page, redirect};
use crate::support::{Called, World, assert_contains};

fn granted(pages: impl Into<Vec<Page>>) -> (World, Site) {
    let world = World::new();
    let site = Site::start(pages);
    world.grant("web", &["--allow-net", &site.host]);
    (world, site)
}

fn fetch(world: &World, site: &Site, path: &str) -> Called {
    world.call_tool("web_fetch", json!({"url": site.url(path)}))
}

fn choose_engine(world: &World, site: &Site, engine: &str) {
    let grants = json!({"net": [site.host]});
    let config =
        json!({"source": "bundled", "grants": grants, "settings": {engine: site.url("/")}});
    world.write(world.home.join("plugins/web/config.yaml"), config.to_string());
}

#[test]
fn page_is_decoded_and_its_links_start_where_the_redirects_ended() {
    let html = b"<meta charset=windows-1251><nav>Menu</nav><script>run()</script>\
                 <h1>\xc4\xe0</h1><p>See <a href=next>the next</a>.";
    let (world, site) = granted([redirect("/", "/docs/a"), page("/docs/a", "text/html", html)]);
    let expected = format!("# Да\n\nSee [the next]({}).\n", site.url("/docs/next"));
    assert_eq!(fetch(&world, &site, "/").text(), expected);
}

#[test]
fn text_is_as_it_was_sent_and_all_else_is_explained() {
    let (world, site) = granted([
        page("/json", "application/json", "{\"a\":  \"<b>\"}"),
        page("/image", "image/png", b"\x89PNG"),
        page("/app", "text/html", "<div id=root></div><script>run()</script>"),
        page("/deep", "text/html", "<div><b><ul><li>".repeat(1000) + "deep"),
    ]);
    assert_eq!(fetch(&world, &site, "/json").text(), "{\"a\":  \"<b>\"}");
    assert_contains(fetch(&world, &site, "/app").text(), "JavaScript");
    assert_contains(fetch(&world, &site, "/deep").text(), "deep");
    fetch(&world, &site, "/image").fails("failed", "it is image/png, 4 bytes");
    fetch(&world, &site, "/absent").fails("not-found", "status 404\n  No such page");
}

#[test]
fn long_page_comes_in_pages() {
    let (world, site) =
        granted([page("/", "text/html", "<p>A paragraph.".repeat(2000) + "<p>End")]);
    assert!(
        fetch(&world, &site, "/").text().ends_with("[Page 1 of 2. Get the next with page=2.]\n")
    );
    let second = world.call_tool("web_fetch", json!({"url": site.url("/"), "page": 2}));
    assert!(second.text().starts_with("A paragraph.") && second.text().ends_with("End\n"));
}

#[test]
fn new_host_is_asked_about_before_it_is_reached() {
    let world = World::new();
    let site = Site::start([page("/", "text/plain", "Hello")]);
    let url = format!("url={}", site.url("/"));
    let call = |flag, answer| world.pipe(&["call", "web_fetch", &url, flag], answer);
    fetch(&world, &site, "/").fails("denied", &format!("--allow-net {}", site.host));
    call("--yes", "").exits(1);
    call("--interactive", "n\n").fails(&format!("would reach {}", site.host));
    assert_eq!(site.requests().len(), 0);

    assert_eq!(call("--interactive", "y\n").ok().stdout, "Hello");
    fetch(&world, &site, "/").fails("denied", &site.host);
    call("--interactive", "a\n").ok();
    assert_eq!(fetch(&world, &site, "/").text(), "Hello");
}

#[test]
fn redirect_to_a_new_host_is_asked_about_but_never_repeats_a_post() {
    let other = Site::start([page("/", "text/plain", "Hello")]);
    let (world, site) = granted([redirect("/", &other.url("/"))]);
    let url = format!("url={}", site.url("/"));
    world.pipe(&["call", "web_request", &url, "method=POST", "--interactive"], "y\ny\n").exits(1);
    assert_eq!((site.requests().len(), other.requests().len()), (1, 0));

    let output = world.pipe(&["call", "web_fetch", &url, "--interactive"], "y\n").ok();
    assert_contains(&output.stderr, &format!("would reach {}", other.host));
}

#[test]
fn only_a_get_or_a_head_is_sent_unasked() {
    let (world, site) = granted([page("/", "text/html", "<b>raw</b>")]);
    let request = |method| json!({"url": site.url("/"), "method": method, "headers": {"X-A": "b"}});
    let got = world.call_tool("web_request", request(None));
    assert!(got.text().starts_with("Status 200\n") && got.text().ends_with("\n\n<b>raw</b>"));
    assert!(!world.call_tool("web_request", request(Some("HEAD"))).text().contains("raw"));
    world.call_tool("web_request", request(Some("DELETE"))).fails("denied", "nobody to ask");
    assert_eq!(site.requests().len(), 2);

    let mut post = request(Some("post"));
    post["body"] = r#"{"a": 1}"#.into();
    world.run(&["call", "web_request", &post.to_string(), "--yes"]).ok();
    for part in ["POST / ", "x-a: b", "content-type: application/json", "\r\n\r\n{\"a\": 1}"] {
        assert_contains(&site.requests()[2], part);
    }
}

#[test]
fn search_with_no_engine_says_how_to_set_one_up() {
    let result = World::new().call_tool("web_search", json!({"query": "otters"}));
    result.fails("unavailable", "searxng: ");
    result.fails("unavailable", "secrets set BRAVE_API_KEY");
}

#[test]
fn search_goes_through_searxng() {
    let results = json!({"results": [
        {"title": "Otters", "url": "https://a.test/", "content": "They swim."},
        {"title": "Vec<T>", "url": "https://b.test/", "content": null},
    ]});
    let (world, site) = granted([page("/search", "application/json", results.to_string())]);
    choose_engine(&world, &site, "searxng");
    let found = world.call_tool("web_search", json!({"query": "otters & co"}));
    assert_eq!(found.text(), "Otters\nhttps://a.test/\nThey swim.\n\nVec<T>\nhttps://b.test/");
    assert_contains(&site.requests()[0], "GET /search?q=otters%20%26%20co&format=json ");
}

#[test]
fn search_goes_through_brave_with_its_key() {
    let description = "They <strong>swim</strong> &amp; dive.";
    let result = json!({"title": "Otters", "url": "https://a.test/", "description": description});
    let results = json!({"type": "search", "web": {"results": [result]}}).to_string();
    let (world, site) = granted([page("/res/v1/web/search", "application/json", results)]);
    choose_engine(&world, &site, "brave");
    world.pipe(&["secrets", "set", "BRAVE_API_KEY", "--origin", &site.url("")], "test-key").ok();
    let found = world.call_tool("web_search", json!({"query": "otters"}));
    assert_eq!(found.text(), "Otters\nhttps://a.test/\nThey swim & dive.");
    assert_contains(&site.requests()[0], "x-subscription-token: test-key");
}

#[test]
fn reply_that_was_compressed_unasked_is_read() {
    // Each holds the text "hello", stored as it is.
    let bodies: [(&str, &[u8]); 4] = [
        ("gzip", b"\x1f\x8b\x08\0\0\0\0\0\0\x03\x01\x05\0\xfa\xffhello\x86\xa6\x10\x36\x05\0\0\0"),
        ("deflate", b"\x78\x01\x01\x05\0\xfa\xffhello\x06\x2c\x02\x15"),
        ("br", b"\x0b\x02\x80hello\x03"),
        ("zstd", b"\x28\xb5\x2f\xfd\x20\x05\x29\0\0hello"),
    ];
    for (coding, body) in bodies {
        let (world, site) =
            granted([page("/", &format!("text/plain\r\ncontent-encoding: {coding}"), body)]);
        assert_eq!(fetch(&world, &site, "/").text(), "hello", "{coding}");
    }
}

#[test]
fn page_that_sends_the_reader_on_is_followed() {
    let html = |path, source: &str| page(path, "text/html", source);
    let article = "word ".repeat(50);
    let (world, site) = granted([
        html("/end", "The end."),
        html("/meta", "<META HTTP-EQUIV=Refresh CONTENT=\"0; URL='end'\">Moved."),
        page("/header", "text/plain\r\nrefresh: 1;url=/meta", ""),
        html("/script", r#"<script>window.location.replace("\/end" + location.hash)</script>"#),
        html("/frame", "<frameset><frame src=end></frameset>"),
        html("/reloads", "<meta http-equiv=refresh content=0>Scores."),
        html("/maybe", "<script>if (old) location.href = '/end'</script>Short."),
        html("/later", &format!("<meta http-equiv=refresh content='600;url=/end'>{article}")),
        html("/ping", "<meta http-equiv=refresh content='0;url=/pong'>"),
        html("/pong", "<meta http-equiv=refresh content='0;url=/ping'>"),
        html("/away", "<meta http-equiv=refresh content='0;url=http://127.0.0.1:1/'>"),
    ]);
    for path in ["/meta", "/header", "/script", "/frame"] {
        let result = fetch(&world, &site, path);
        assert_eq!(
            (result.text(), &result.0["data"]["url"]),
            ("The end.\n", &json!(site.url("/end"))),
            "{path}"
        );
    }
    for (path, text) in [("/reloads", "Scores."), ("/maybe", "Short."), ("/later", article.trim())]
    {
        assert_eq!(fetch(&world, &site, path).text().trim(), text);
    }
    fetch(&world, &site, "/ping").fails("failed", "more than 5 times");
    fetch(&world, &site, "/away").fails("denied", "127.0.0.1:1");
}

#[test]
fn cookie_goes_along_a_redirect_and_is_then_forgotten() {
    let (world, site) = granted([
        redirect(
            "/",
            "/end\r\nset-cookie: seen=1; Path=/\r\nset-cookie: other=2; Domain=other.test",
        ),
        page(
            "/meta",
            "text/html\r\nset-cookie: seen=2",
            "<meta http-equiv=refresh content='0;url=/end'>",
        ),
        page("/end", "text/plain", "The end."),
    ]);
    for (path, expected) in [("/", Some("seen=1")), ("/meta", Some("seen=2")), ("/end", None)] {
        fetch(&world, &site, path).text();
        let request = site.requests().pop().unwrap();
        assert_eq!(request.lines().find_map(|line| line.strip_prefix("cookie: ")), expected);
    }
}

#[test]
fn request_goes_through_the_users_proxy_under_the_same_rules() {
    let (world, site) = granted([page("/", "text/plain", "direct")]);
    let proxy = Site::start([
        page("http://site.invalid/", "text/plain", "proxied"),
        redirect("http://site.invalid/on", "http://other.invalid/"),
    ]);
    world.grant("web", &["--allow-net", "site.invalid"]);
    let fetch = |url: &str| {
        let mut command = world.command(&["call", "web_fetch", &format!("url={url}")]);
        command.env("http_proxy", format!("http://me:pw@{}", proxy.host));
        crate::support::Running::start(command).finish()
    };
    assert_contains(&fetch("http://site.invalid/").ok().stdout, "proxied");
    assert_contains(&proxy.requests()[0], "proxy-authorization: Basic bWU6cHc=");
    assert_contains(&fetch(&site.url("/")).ok().stdout, "direct");
    fetch("http://site.invalid/on").fails("other.invalid");
    assert_eq!(proxy.requests().len(), 2);
}
