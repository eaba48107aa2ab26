use serde_json::{Value, json};

use super::*;
use crate::{PluginConfig, manifest};

/// Returns what is in force, what is not granted and what is unused.
fn summarize(capabilities: Value, effect: &str, config: Value) -> [Vec<String>; 3] {
    let tools = json!([{"name": "act", "effect": effect}]);
    let manifest = json!({"name": "a", "capabilities": capabilities, "tools": tools});
    let config: PluginConfig = serde_json::from_value(config).unwrap();
    let manifest = manifest::effective(manifest::parse(&manifest.to_string()).unwrap(), &config);
    let summary = PermissionSummary::new(&manifest, &config.grants);
    let words = |list: Vec<DescribedGrant>| list.into_iter().map(|it| it.words).collect();
    let in_force = summary.in_force.into_iter().map(|Permission { kind, value, .. }| {
        format!("{kind:?} {}", value.unwrap_or_default()).trim().to_owned()
    });
    [in_force.collect(), words(summary.not_granted), words(summary.unused)]
}

#[test]
fn read_only_plugin_has_only_what_reading_can_use() {
    let asked = json!({
        "files": "write", "net": ["*"], "commands": ["*"], "timers": true, "knowledge": true,
        "publish": ["plugin.*"],
    });
    let grants = json!({
        "write": ["."], "net": ["a.test", "POST b.test"], "commands": ["make"], "timers": true,
        "knowledge": true, "publish": ["plugin.done"], "approved": ["act"],
    });
    let [in_force, _, unused] = summarize(asked.clone(), "external", json!({"grants": grants}));
    assert_eq!(
        in_force.join("; "),
        "Write .; Net a.test; Net POST b.test; Publish plugin.done; Command make; Approved act; \
         Timers; WriteNotes"
    );
    assert_eq!(unused, [""; 0]);

    let config = json!({"grants": grants, "read_only": true});
    let [in_force, _, unused] = summarize(asked, "external", config);
    assert_eq!(in_force, ["Read .", "Net GET a.test", "ReadNotes"]);
    assert_eq!(
        unused.join(" "),
        "--allow-net 'POST b.test' --allow-publish plugin.done --allow-command make \
         --allow-tool act --allow-timers"
    );
}

#[test]
fn writing_takes_the_request_and_a_tool_that_writes() {
    for (files, effect, expected) in
        [("write", "write", "Write ."), ("read", "write", "Read ."), ("write", "read", "Read .")]
    {
        let config = json!({"grants": {"write": ["."]}});
        assert_eq!(summarize(json!({"files": files}), effect, config)[0], [expected]);
    }
}

#[test]
fn wide_grant_counts_only_as_far_as_it_is_asked_for() {
    let asked = json!({
        "net": ["GET,PUT api.a.test"], "commands": ["git status"], "publish": ["plugin.done"],
        "models": true,
    });
    let grants = json!({"net": ["*:443"], "commands": ["git"], "publish": ["*"], "read": ["."]});
    assert_eq!(
        summarize(asked, "write", json!({"grants": grants})),
        [
            vec!["Net GET,PUT api.a.test:443", "Publish plugin.done", "ConfinedCommand git status"],
            vec!["use your models, at your cost"],
            vec!["--allow-read ."],
        ]
    );
}
