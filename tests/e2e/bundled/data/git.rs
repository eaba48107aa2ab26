use serde_json::json;

use super::Plugin;
use crate::bundled::repository::run_script;

pub(super) fn check(plugin: &mut Plugin) {
    let world = plugin.world;
    run_script(
        world,
        "git init -q -b main; echo one > a; for n in $(seq 21); do save $n; done
         echo two > a; touch loose",
    );
    plugin.check(
        "status",
        json!({}),
        json!({
            "branch": "main",
            "upstream": null,
            "ahead": 0,
            "behind": 0,
            "items": [
                {"path": "a", "state": "unstaged", "change": "modified"},
                {"path": "loose", "state": "untracked"},
            ],
            "truncated": false,
        }),
    );
    let patch = run_script(world, "git diff");
    plugin.check(
        "diff",
        json!({}),
        json!({"text": patch, "files": 1, "added": 1, "removed": 1, "truncated": false}),
    );

    let ids = run_script(world, "git log --format=%h");
    let commits = ids.lines().zip((1..=21).rev()).map(|(id, number)| {
        json!({"id": id, "date": "2026-01-02", "author": "Ada", "subject": number.to_string()})
    });
    let commits: Vec<_> = commits.collect();
    let first = json!({"items": commits[..20], "truncated": true, "next": {"page": 2}});
    let second = json!({"items": commits[20..], "truncated": false});
    assert_eq!(plugin.pages("log", json!({})), [first, second]);

    let patch = run_script(world, "seq 4000 > a; git diff");
    let pages = plugin.pages("diff", json!({}));
    let texts: Vec<_> = pages.iter().map(|page| page["text"].as_str().unwrap()).collect();
    assert_eq!((texts.len(), texts.concat()), (2, patch));

    run_script(world, "seq 200000 > a; echo key > .env; git add .env");
    plugin.check(
        "diff",
        json!({}),
        json!({
            "text": "[The diff is too large to show. Read the file itself.]\na +200000 -1\n",
            "files": 1,
            "added": 200_000,
            "removed": 1,
            "truncated": true,
            "warnings": ["Hidden files are left out."],
        }),
    );
}
