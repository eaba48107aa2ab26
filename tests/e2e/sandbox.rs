//! Plugins that misbehave get a clear error, change nothing, and leave the host fit for the next call.

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::{Running, World, assert_contains};

fn world() -> World {
    let world = World::with_files(&[
        "kept.txt=mine",
        "other.txt=mine",
        "../secret.txt=outside",
        "out->../secret.txt",
        "up->..",
        ".env=KEY=1",
    ]);
    world.install("misfit", &["--allow-write", "."]);
    world
}

/// The call that follows runs in the same process.
#[track_caller]
fn assert_contained(world: &World, tool: &str, arguments: Value, code: &str, message: &str) {
    let before = world.snapshot();
    let next = ("misfit_reader", json!({"action": "read", "name": "kept.txt"}));
    let results = world.run_batch(&[(tool, arguments), next]);
    results[0].fails(code, message);
    assert_eq!(results[1].text(), "mine");
    assert_eq!(world.snapshot(), before);
    assert_eq!(world.read("../secret.txt"), "outside");
}

#[test]
fn call_that_loops_or_sleeps_times_out() {
    let world = world();
    world.configure("limits: {call_seconds: 2}");
    for how in ["loop", "sleep"] {
        assert_contained(
            &world,
            "misfit_misbehave",
            json!({"how": how}),
            "timeout",
            "ran for more than 2s",
        );
    }
}

#[test]
fn call_that_takes_too_much_is_stopped_with_the_limit_named() {
    let world = world();
    world.configure("limits: {memory_mib: 64, staged_mib: 8}");
    for (how, key) in [
        ("memory", "memory_mib"),
        ("flood", "output_kib"),
        ("result", "output_kib"),
        ("handles", "handles"),
        ("disk", "staged_mib"),
    ] {
        assert_contained(
            &world,
            "misfit_misbehave",
            json!({"how": how}),
            "limit",
            &format!("raise limits.{key}"),
        );
    }
}

#[test]
fn three_writes_land_together_or_not_at_all() {
    let world = world();
    for (how, code, message) in [
        ("panic", "trap", "the misfit gave up"),
        ("panic", "trap", "src/lib.rs:"),
        ("recurse", "trap", "misfit_misbehave: it crashed"),
        ("exit", "failed", "exited without a result"),
        ("probe", "failed", "found it: false\n  Its last file operation was refused"),
        ("fail", "failed", "the misfit failed politely"),
    ] {
        assert_contained(&world, "misfit_misbehave", json!({"how": how}), code, message);
    }
    assert_eq!(world.call_tool("misfit_misbehave", json!({"how": "well"})).text(), "behaved");
    assert_eq!(
        ["made/one", "two", "kept.txt"].map(|name| world.read(name)),
        ["from the plugin"; 3]
    );
}

#[test]
fn what_a_failed_call_printed_is_logged() {
    world().run(&["call", "misfit_misbehave", "how=panic"]).fails("debug: last words");
}

#[test]
fn ctrl_c_or_kill_in_mid_call_changes_nothing() {
    let world = world();
    let before = world.snapshot();
    let start = |how: &str| {
        let logged = world.log_lines("events").len();
        let running = world.spawn(&["call", "misfit_misbehave", &format!("how={how}")]);
        crate::support::eventually(|| {
            world.log_lines("events")[logged..].iter().any(|it| it["topic"] == "tool.started")
        });
        running
    };
    for how in ["loop", "sleep"] {
        let running = start(how);
        running.interrupt();
        running.finish().fails("cancelled");
        start(how).kill();
    }
    assert_eq!(world.snapshot(), before);
}

#[test]
fn read_tool_cannot_write_truncate_rename_or_link() {
    let world = world();
    for action in ["write", "append", "truncate", "rename", "delete", "mkdir", "link", "symlink"] {
        let arguments = json!({"action": action, "name": "kept.txt"});
        assert_contained(
            &world,
            "misfit_reader",
            arguments,
            "denied",
            "the tool's effect is `read`",
        );
    }
    let arguments = json!({"action": "symlink", "name": "../secret.txt"});
    assert_contained(&world, "misfit_writer", arguments, "denied", "a link must have");
    world.call_tool("misfit_writer", json!({"action": "append", "name": "kept.txt"})).text();
    assert_eq!(world.read("kept.txt"), "minemore");
}

#[test]
fn dots_links_and_absolute_paths_do_not_leave_the_grant() {
    let world = world();
    let absolute = world.folder.with_file_name("secret.txt").display().to_string();
    for action in ["read", "write"] {
        for name in ["../secret.txt", "out", "up/secret.txt", &format!("/.agentos/host{absolute}")]
        {
            assert_contained(
                &world,
                "misfit_writer",
                json!({"action": action, "name": name}),
                "denied",
                "outside the folders granted",
            );
        }
        // To the guest, `/` is the working folder.
        assert_contained(
            &world,
            "misfit_writer",
            json!({"action": action, "name": absolute}),
            "not-found",
            "",
        );
        assert_contained(
            &world,
            "misfit_writer",
            json!({"action": action, "name": ".env"}),
            "denied",
            "hidden pattern `.env*`",
        );
        for name in ["up/home/config.yaml", "/.agentos/data/file"] {
            assert_contained(
                &world,
                "misfit_writer",
                json!({"action": action, "name": name}),
                "denied",
                "belongs to AgentOS",
            );
        }
    }
}

#[test]
fn folder_outside_is_refused_until_it_is_granted() {
    let world = world();
    let secret = world.folder.with_file_name("secret.txt").display().to_string();
    let read = |path: &str| world.call_tool("files_read", json!({"path": path}));
    read(&secret).fails("denied", &format!("agentos plugins grant files --allow-read {secret}"));
    world.run(&["plugins", "grant", "files", "--allow-read", "~"]).ok();
    for path in [&secret, "~/secret.txt", "../secret.txt", "out"] {
        assert_eq!(read(path).text(), "outside", "{path}");
    }
    read("~/home/config.yaml").fails("denied", "belongs to AgentOS");
    world
        .call_tool("files_write", json!({"path": "out", "content": ""}))
        .fails("denied", "granted for writing");
}

#[test]
fn narrowed_call_changes_its_own_path_and_nothing_else() {
    let world = world();
    for (action, name) in [
        ("write", "other.txt"),
        ("write", "new.txt"),
        ("delete", "other.txt"),
        ("read", "other.txt"),
        ("list", "."),
    ] {
        let arguments = json!({"path": "kept.txt", "action": action, "name": name});
        assert_contained(
            &world,
            "misfit_narrow",
            arguments,
            "denied",
            "not among the paths in this call's arguments",
        );
    }
    let own = world.call_tool(
        "misfit_narrow",
        json!({"path": "kept.txt", "action": "read", "name": "kept.txt"}),
    );
    assert_eq!([own.text(), &world.read("kept.txt")], ["declared"; 2]);
}

#[test]
fn guest_has_no_environment_and_no_sockets() {
    let world = world();
    assert_eq!(
        world.call_tool("misfit_reader", json!({"action": "environment", "name": ""})).text(),
        "[]"
    );
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let arguments = json!({"action": "connect", "name": server.local_addr().unwrap()});
    assert_contained(&world, "misfit_writer", arguments, "denied", "");
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err());
}

#[test]
fn read_only_install_holds_a_writing_tool_to_reading() {
    let world = World::with_files(&["kept.txt=mine"]);
    world.install("misfit", &["--read-only", "--allow-read", "."]);
    world.run(&["plugins", "grant", "misfit", "--allow-write", "."]).ok();
    let attempt =
        |action| world.call_tool("misfit_writer", json!({"action": action, "name": "kept.txt"}));
    attempt("write").fails("denied", "installed with --read-only");
    assert_eq!(attempt("read").text(), "mine");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux enforces `ulimit -v`")]
fn call_works_where_the_pools_address_space_is_refused() {
    let world = World::with_files(&[]);
    world.install("steady", &[]);
    let command = world.wrapped(
        &["/bin/sh", "-c", "ulimit -v 4000000; exec \"$0\" \"$@\""],
        &["call", "steady_echo", "text=fits"],
    );
    assert_contains(&Running::start(command).finish().ok().stdout, "fits");
}
