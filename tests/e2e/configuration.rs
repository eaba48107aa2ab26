//! YAML as people write it, and the patterns that hide files.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::{World, assert_contains};

#[test]
fn section_whose_lines_are_commented_out_is_empty() {
    let world = World::new();
    let sections =
        ["limits", "voice", "providers", "local_models", "mcpServers", "disabled_commands"];
    let bare = sections.map(|key| format!("{key}:\n  # a: 1\n")).concat();
    for config in
        [bare, "files:\n  hidden:\n  #  - x\nproviders:\n  ollama:\n".into(), "files:\n".into()]
    {
        world.configure(&config);
        world.call_tool("files_list", json!({"path": "."})).text();
    }
    world.write(
        world.home.join("plugins/files/config.yaml"),
        "source: bundled\ngrants:\n  write:\n  # - .\n",
    );
    world.call_tool("files_list", json!({"path": "."})).fails("denied", "It is granted: nothing");
}

#[test]
fn unquoted_pattern_is_told_to_be_quoted() {
    let world = World::new();
    for (list, value) in
        [("\n    - *.db", "*.db"), (" [a, *.db]", "*.db"), ("\n    - !.env.test", "!.env.test")]
    {
        world.configure(&format!("files:\n  hidden:{list}\n"));
        world.run(&["tools"]).fails(&format!("Put the value in quotes: \"{value}\""));
    }
}

#[test]
fn commands_that_edit_a_plugins_config_keep_its_comments() {
    let world = World::new();
    world.run(&["plugins", "list"]).ok();
    let file = world.home.join("plugins/files/config.yaml");
    let written = "# Mine.\nsource: bundled  # ours\ngrants:\n  # Only here.\n  write:\n    - .  # the project\n\n# settings:\n#   a: 1\n";
    world.write(&file, written);
    world.grant("files", &["--allow-write", "out"]);
    assert_eq!(world.read(&file), written.replace("project\n", "project\n    - out\n"));
    for command in [
        "grant files --allow-read /usr",
        "disable files",
        "enable files",
        "revoke files --allow-write out",
        "revoke files",
        "grant files --allow-read .",
    ] {
        world.run(&[&["plugins"], &command.split(' ').collect::<Vec<_>>()[..]].concat()).ok();
        let text = world.read(&file);
        for comment in
            ["# Mine.", "# ours", "# Only here.", "# the project", "# settings:\n#   a: 1\n"]
        {
            assert_eq!(text.matches(comment).count(), 1, "{command}: {comment:?} in\n{text}");
        }
    }
    world.call_tool("files_list", json!({"path": "."})).text();
    world
        .call_tool("files_write", json!({"path": "a", "content": ""}))
        .fails("denied", "--allow-write");
}

#[test]
fn hidden_takes_the_patterns_of_gitignore_and_of_globs() {
    let world = World::new();
    symlink(world.folder.join("clients"), world.home.with_file_name("linked")).unwrap();
    for (patterns, hidden, visible) in [
        ("'private/**/*.csv'", "private/a/b/c.csv", "private/a/b/c.txt"),
        ("'private/**/*.csv'", "private/C.CSV", "public/c.csv"),
        ("'~/work/clients/private'", "clients/private/a", "old/clients/private/a"),
        ("'~/linked/private/'", "clients/private/a", "clients/a"),
        ("'*.{csv,xlsx}'", "deep/sums.xlsx", "sums.xls"),
        ("'tax-20[0-9]?.txt'", "tax-2024.txt", "tax-20x4.txt"),
        ("'app/[id]/keys'", "app/[id]/keys", "app/id/keys"),
        ("'logs/**', '!logs/ok.txt'", "logs/a.txt", "logs/ok.txt"),
    ] {
        world.configure(&format!("files: {{hidden: [{patterns}]}}"));
        let results = world.run_batch(&[hidden, visible].map(|path| {
            world.write(path, "text");
            ("files_read", json!({"path": path}))
        }));
        results[0].fails("denied", "matches the hidden pattern");
        assert_eq!(results[1].text(), "text");
    }
}

#[test]
fn pattern_that_cannot_work_is_refused() {
    let world = World::new();
    for pattern in [
        "*.{csv",
        "*.csv,*.xlsx",
        "log{1..3}",
        "*.@(csv|xlsx)",
        "[é].txt",
        "*.{csv, xlsx}",
        "{~/clients,~/tax}",
        "a[",
        "../private",
        "$HOME/private",
        "~ana/private",
        r"clients\private",
        "/",
        "",
    ] {
        world.configure(&format!("files: {{read_only: ['{pattern}']}}"));
        world
            .run(&["tools"])
            .fails(&format!("files.read_only in config.yaml: `{pattern}` cannot work"));
    }
}

#[test]
fn listing_counts_what_it_hides_and_a_keynote_file_is_no_key() {
    let world = World::with_files(&[
        ".env=1",
        "server.key=-----BEGIN",
        "ssl.key/",
        "Pitch deck.key=PK\x03\x04",
    ]);
    assert_eq!(
        world.call_tool("files_list", json!({"path": "."})).names(),
        "Pitch deck.key\n[3 entries are hidden from tools. See files.hidden in config.yaml.]\n"
    );
    world
        .call_tool("files_move", json!({"from": "Pitch deck.key", "to": "server.key"}))
        .fails("denied", "hidden");
    world
        .call_tool("files_write", json!({"path": "new.key", "content": ""}))
        .fails("denied", "hidden");
    world
        .call_tool("files_move", json!({"from": "Pitch deck.key", "to": "decks/Pitch.key"}))
        .text();
    assert_eq!(world.call_tool("files_list", json!({"path": "decks"})).names(), "Pitch.key\n");
    assert_contains(&world.run(&["undo"]).ok().stdout, "moved decks/Pitch.key → Pitch deck.key");
}
