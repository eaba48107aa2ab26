use serde_json::json;

use super::Plugin;
use crate::bundled::site::{Site, page, redirect};

pub(super) fn check(plugin: &mut Plugin) {
    let result = json!({"title": "Otters", "url": "https://a.test/", "content": "They swim."});
    let site = Site::start([
        redirect("/old", "/new"),
        page("/new", "text/html", "<h1>Otters</h1><p>They swim."),
        page("/app", "text/html", "<script>run()</script>"),
        page("/long", "text/plain", "A line of text.\n".repeat(1500)),
        page("/search", "application/json", json!({"results": [result]}).to_string()),
    ]);
    let grants = json!({"net": [site.host]});
    let settings = json!({"searxng": site.url("/")});
    let config = json!({"source": "bundled", "grants": grants, "settings": settings});
    plugin.world.run(&["plugins", "list"]).ok();
    plugin.world.write(plugin.world.home.join("plugins/web/config.yaml"), config.to_string());

    plugin.check(
        "fetch",
        json!({"url": site.url("/old")}),
        json!({"url": site.url("/new"), "text": "# Otters\n\nThey swim.\n", "truncated": false}),
    );
    let warning = "The page has no text. It may need JavaScript, which is not run.";
    plugin.check(
        "fetch",
        json!({"url": site.url("/app")}),
        json!({"url": site.url("/app"), "text": "", "truncated": true, "warnings": [warning]}),
    );
    let url = site.url("/long");
    let lines = |count| "A line of text.\n".repeat(count);
    let first = json!({"url": url, "text": lines(1000), "truncated": true, "next": {"page": 2}});
    let second = json!({"url": url, "text": lines(500), "truncated": false});
    assert_eq!(plugin.pages("fetch", json!({"url": url})), [first, second]);

    for (path, success, status, body) in [
        ("/new", true, 200, "<h1>Otters</h1><p>They swim."),
        ("/absent", false, 404, "<p>No such page"),
    ] {
        let mut data = plugin.data("request", json!({"url": site.url(path)}));
        let headers = data.as_object_mut().unwrap().shift_remove("headers").unwrap();
        assert_eq!(headers["content-type"], "text/html");
        let expected =
            json!({"success": success, "status": status, "body": body, "truncated": false});
        assert_eq!(data, expected);
    }

    let item = json!({"title": "Otters", "url": "https://a.test/", "snippet": "They swim."});
    plugin.check("search", json!({"query": "otters"}), json!({"items": [item]}));
}
