use std::{fs::File, time::UNIX_EPOCH};

use serde_json::json;

use super::Plugin;

pub(super) fn check(plugin: &mut Plugin) {
    check_whole_results(plugin);
    check_cut_results(plugin);
    plugin.check("append", json!({"path": "log", "text": "a"}), json!({"path": "log", "bytes": 2}));
}

fn check_whole_results(plugin: &mut Plugin) {
    let path = "d/a.txt";
    plugin.check(
        "write",
        json!({"path": path, "content": "one\ntwo\n"}),
        json!({"path": path, "bytes": 8}),
    );
    plugin.check(
        "edit",
        json!({"path": path, "old": "one", "new": "tree"}),
        json!({"path": path, "replacements": 1}),
    );
    plugin.check("read", json!({"path": path}), json!({"text": "tree\ntwo\n", "truncated": false}));
    plugin.check(
        "list",
        json!({"path": "."}),
        json!({"items": [{"name": "d", "type": "folder"}], "truncated": false}),
    );
    plugin.check(
        "glob",
        json!({"pattern": "*.txt"}),
        json!({"items": [{"path": path}], "truncated": false}),
    );
    plugin.check(
        "grep",
        json!({"pattern": "w"}),
        json!({"items": [{"path": path, "line": 2, "text": "two"}], "truncated": false}),
    );
    plugin.check("grep", json!({"pattern": "absent"}), json!({"items": [], "truncated": false}));
    plugin.check(
        "replace",
        json!({"pattern": "^t", "new": "T"}),
        json!({
            "replacements": 2,
            "files": 1,
            "items": [{"path": path, "replacements": 2}],
            "truncated": false,
        }),
    );
    plugin.check("mkdir", json!({"path": "d/m"}), json!({"path": "d/m"}));
    plugin.check(
        "copy",
        json!({"from": path, "to": "d/m/b"}),
        json!({"from": path, "to": "d/m/b", "files": 1}),
    );
    plugin.check("move", json!({"from": "d", "to": "e"}), json!({"from": "d", "to": "e"}));
    plugin.check("delete", json!({"path": "e"}), json!({"path": "e"}));
}

fn check_cut_results(plugin: &mut Plugin) {
    plugin.world.write("log", "an entry\n".repeat(10_000));
    let first = json!({
        "text": "an entry\n".repeat(5555),
        "truncated": true,
        "next": {"offset": 5556},
        "warnings": ["The file goes on. Read the rest with offset=5556."],
    });
    let second = json!({"text": "an entry\n".repeat(4445), "truncated": false});
    assert_eq!(plugin.pages("read", json!({"path": "log"})), [first, second]);

    let items = (1..=2839).map(|line| json!({"path": "log", "line": line, "text": "an entry"}));
    let warning = "The output is cut at 50 KB. Narrow `pattern`, `path` or `glob` to get the rest.";
    plugin.check(
        "grep",
        json!({"pattern": "entry"}),
        json!({"items": Vec::from_iter(items), "truncated": true, "warnings": [warning]}),
    );

    plugin.world.write(".env", "");
    File::open(plugin.world.folder.join("log")).unwrap().set_modified(UNIX_EPOCH).unwrap();
    let log =
        json!({"name": "log", "type": "file", "size": 90_000, "modified": "1970-01-01T00:00:00Z"});
    let warning = "1 entry is hidden from tools. See files.hidden in config.yaml.";
    plugin.check(
        "list",
        json!({"path": "."}),
        json!({"items": [log], "truncated": true, "warnings": [warning]}),
    );
}
