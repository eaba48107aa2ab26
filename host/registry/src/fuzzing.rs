#[path = "../../../tests/fuzz/driver.rs"]
mod driver;

use agentos_protocol::host_rule::HostRule;

use crate::{Grants, manifest, requested_permissions};

#[test]
fn fuzz_manifests() {
    let seed = r##"{"name": "weather", "subscriptions": [{"topic": "plugin.*", "effect": "read"}],
        "capabilities": {"files": "write", "net": ["GET *.example.com:8080"], "commands": ["git log"],
            "publish": ["plugin.a"], "timers": true,
            "secrets": [{"name": "KEY", "origin": "https://a.example.com:8080", "send": {"query": "k"}}]},
        "tools": [{"name": "save", "paths": {"file": "write"}, "read_when": {"file": [null]},
            "parameters": {"type": "object", "properties": {"file": {"type": "string"}, "a": {"$ref": "#"}}}}]}"##;
    manifest::parse(seed).unwrap();
    driver::fuzz(&[seed], |bytes| {
        let Ok(read) = manifest::parse(&String::from_utf8_lossy(bytes)) else { return };
        requested_permissions(&read, &Grants::default());
        manifest::check_schemas(&read).ok();
        assert_eq!(manifest::parse(&serde_json::to_string(&read).unwrap()), Ok(read));
    });
}

#[test]
fn fuzz_hosts() {
    driver::fuzz(
        &["GET *.example.com", "[::1]:8080", "*", "127.0.0.1:80", "bücher.example", "."],
        |bytes| {
            let Ok(rule) = String::from_utf8_lossy(bytes).parse::<HostRule>() else { return };
            assert_eq!(
                rule.to_string().parse::<HostRule>().ok(),
                Some(rule),
                "a grant is stored as text"
            );
        },
    );
}
