//! What a confined command cannot see or reach, each beside the granted case.

use std::{fs, os::unix::net::UnixListener, process::Command};

use agentos_mock_model::Reply;
use serde_json::json;

use super::{SYSTEM_PATH, called, unique_seconds};
use crate::support::{Running, World, assert_contains};

#[test]
fn hidden_names_are_absent_at_any_depth_until_they_are_excepted() {
    let world = World::with_files(&[
        ".env=SECRET",
        "a/",
        "a/b/",
        "a/b/key.PEM=SECRET",
        "link->.env",
        ".env.example=shown",
    ]);
    assert_eq!(world.sh("grep -rs SECRET . link; find . -type f"), "./.env.example\n");
    assert_contains(
        &world.sh_fails("cat .env"),
        "may not read .env: it matches the hidden pattern `.env*`",
    );
    // The index of hidden names is on the disk by now, and must notice this one.
    world.write("a/b/.netrc", "SECRET");
    assert_eq!(world.sh("ls -A a/b"), "");
    world.configure("files: {hidden: ['!.env']}");
    assert_eq!(world.sh("cat .env"), "SECRET");
}

#[test]
fn hidden_file_that_a_command_makes_or_removes_gets_a_plugins_refusal() {
    let world = World::with_files(&[".env=SECRET", "keys/", "keys/a.pem=SECRET"]);
    let before = world.snapshot();
    let by_plugin = world.call_tool("files_write", json!({"path": ".env", "content": ""}));
    let refusal =
        by_plugin.0["error"]["message"].as_str().unwrap().replace("files_write", "shell_run");
    for script in ["touch other; echo x > .env", "touch other; rm -f .env"] {
        world.shell(script).fails("denied", &refusal);
    }
    for script in ["rm -rf keys", "mv keys moved", "mkdir -p a; touch a/id_rsa"] {
        world.shell(script).fails("denied", "it matches the hidden pattern");
    }
    assert_eq!(world.snapshot(), before);
}

#[test]
fn read_only_patterns_hold_for_commands() {
    let world = World::with_files(&["Cargo.lock=1"]);
    world.configure("files: {read_only: [Cargo.lock]}");
    world.shell("echo 2 > Cargo.lock").fails("denied", "read-only pattern `Cargo.lock`");
}

#[test]
fn rest_of_the_users_home_is_absent_until_it_is_granted_and_ours_always_is() {
    let world = World::new();
    world.pipe(&["secrets", "set", "OPENAI_API_KEY"], "stored-value").ok();
    world.write("../notes/a", "private");
    world.write("../.ssh/config", "SECRET");
    let told = world.sh_fails("cat ~/notes/a");
    assert_contains(&told, "agentos plugins grant shell --allow-read");
    assert_contains(&told, "outside: true");

    world.grant("shell", &["--allow-read", "~"]);
    assert_eq!(world.sh("cat ~/notes/a; ls -A ~"), "privatenotes\nwork\n");
    assert_contains(&world.sh_fails("cat ~/home/secrets"), "it belongs to AgentOS itself");
    world
        .shell("echo changed > ~/notes/a")
        .fails("denied", "outside the folders granted for writing");
    world.grant("shell", &["--allow-write", "~/notes"]);
    world.sh("echo changed > ~/notes/a");
    world.undo();
    assert_eq!(world.read("../notes/a"), "private");
}

#[test]
fn working_folder_may_hold_our_home() {
    let world = World::with_files(&["a=1"]);
    let script = "ls; mv work moved; echo 2 > moved/a";
    assert_eq!(
        world.start_shell(script, &["-C", "..", "--yes"]).finish().ok().stdout,
        "Exit status 0\nwork\n"
    );
    assert_eq!(fs::read_to_string(world.users_home().join("moved/a")).unwrap(), "2\n");
}

#[test]
fn writes_outside_the_working_folder_fail_or_are_said_to_be_discarded() {
    let world = World::new();
    assert_contains(
        &world.sh_fails("touch /usr/agentos-test"),
        "It cannot write /usr/agentos-test",
    );
    assert_contains(
        world.shell("echo x >> ~/.bashrc").text(),
        ".bashrc, which is outside the working folder and was discarded",
    );
    assert!(!world.exists("../.bashrc"));
    world.sh_fails("mount -o remount,rw /usr || echo 1 > /proc/sys/kernel/hostname");
}

#[test]
fn toolchains_and_path_are_there_without_their_credentials() {
    let world = World::new();
    for (name, text) in [
        (".cargo/config.toml", "[build]\njobs = 2\n[registry]\ntoken = \"SECRET\"\n"),
        (".cargo/credentials.toml", "SECRET"),
        (".cargo/registry/crate", "cached"),
        (
            ".gitconfig",
            "[user]\nname = Tester\n[url \"https://SECRET@example.test/\"]\ninsteadOf = x:\n",
        ),
        (".npmrc", "registry=https://npm.example.test/\n//npm.example.test/:_authToken=SECRET\n"),
        (".m2/settings.xml", "SECRET"),
        (".gradle/gradle.properties", "SECRET"),
        (".cache/huggingface/token", "SECRET"),
        ("tools/bin/greet", "#!/bin/sh\ncat \"$(dirname \"$0\")/../lib/greeting\"\n"),
        ("tools/bin/.env", "SECRET"),
        ("tools/lib/greeting", "hello"),
        ("tools/notes", "SECRET"),
    ] {
        world.write(world.users_home().join(name), text);
    }
    world.unconfined("chmod +x ~/tools/bin/greet");
    let script = "grep -rs SECRET ~; env | grep SECRET; greet; cat ~/.cargo/registry/crate; git config user.name; grep jobs ~/.cargo/config.toml; echo $npm_config_registry";
    let mut command = world.command(&["exec", "--", "bash", "-c", script]);
    command.env("PATH", format!("{0}/tools/bin:{0}:{SYSTEM_PATH}", world.users_home().display()));
    assert_eq!(
        Running::start(command).finish().ok().stdout,
        "hellocachedTester\njobs = 2\nhttps://npm.example.test/\n"
    );
}

#[test]
fn link_that_a_command_made_opens_nothing_to_the_next() {
    let world = World::new();
    world.write("../private/tool", "SECRET");
    let run = |script: &str| {
        let mut command = world.command(&["exec", "--", "bash", "-c", script]);
        command.env("PATH", format!("{}/bin:{SYSTEM_PATH}", world.folder.display()));
        Running::start(command).finish()
    };
    run("ln -s ~/private bin").ok();
    assert_eq!(run("cat bin/tool ~/private/tool").exits(1).stdout, "");
    world
        .call_tool("files_read", json!({"path": "bin/tool"}))
        .fails("denied", "outside the folders granted");
}

#[test]
fn link_that_a_command_made_steers_no_grant_and_the_users_own_is_followed() {
    for granted in ["data", "~/work/data", "~/work/data/inner", "~/shortcut"] {
        let world = World::with_files(&["data/", "data/inner/"]);
        world.write("../private/inner/file", "SECRET");
        world.unconfined("ln -s work/data ../shortcut; ln -s private ../mine");
        let grant = |path: &str| {
            for plugin in ["files", "shell"] {
                world.run(&["plugins", "grant", plugin, "--allow-read", path]).ok();
            }
        };
        let read = || world.call_tool("files_read", json!({"path": "~/private/inner/file"}));
        let cat = || world.sh("cat data/inner/file ~/private/inner/file 2>/dev/null; true");
        grant(granted);
        world.sh("rm -r data; ln -s ~/private data");
        read().fails("denied", "outside the folders granted");
        assert_eq!(cat(), "", "{granted}");

        grant("~/mine");
        assert_eq!([read().text(), &cat()], ["SECRET", "SECRETSECRET"], "{granted}");
    }
}

#[test]
fn cache_writes_last_for_the_folder_and_never_reach_the_users_cache() {
    let world = World::new();
    world.write("../.cargo/registry/crate", "original");
    world.sh("echo poisoned > ~/.cargo/registry/crate; echo warm > ~/.npm/_cacache/a; echo too > ~/.cache/b");
    world.start_shell("echo dry > ~/.npm/_cacache/a", &["--dry-run"]).finish().ok();
    assert_eq!(
        world.sh("cat ~/.cargo/registry/crate ~/.npm/_cacache/a ~/.cache/b"),
        "poisoned\nwarm\ntoo\n"
    );
    assert_eq!(world.read("../.cargo/registry/crate"), "original");
    assert!(!world.exists("../.npm") && !world.exists("../.cache"));
    world.write("../other/a", "");
    assert_eq!(
        world.start_shell("cat ~/.cargo/registry/crate", &["-C", "../other"]).finish().stdout,
        "Exit status 0\noriginal\n"
    );
}

#[test]
fn only_known_variables_are_passed_on_until_more_are_named() {
    let world = World::new();
    let seen = || {
        let script = "echo ${MYSQL_PWD-no} ${GH_PAT-no} ${COLOUR-no} ${CARGO_REGISTRY_TOKEN-no} $RUSTFLAGS; cat /proc/*/environ | grep -c hunter";
        let mut command = world.with_path(&["exec", "--", "bash", "-c", script]);
        command.envs([
            ("MYSQL_PWD", "hunter2"),
            ("GH_PAT", "hunter2"),
            ("CARGO_REGISTRY_TOKEN", "hunter2"),
            ("COLOUR", "red"),
            ("RUSTFLAGS", "-g"),
        ]);
        Running::start(command).finish().stdout
    };
    assert_eq!(seen(), "no no no no -g\n0\n");
    world.configure("commands: {environment: ['COL*']}");
    assert_eq!(seen(), "no no red no -g\n0\n");
}

#[test]
fn other_processes_are_absent_and_its_own_are_not() {
    let world = World::new();
    let seconds = unique_seconds();
    let mut command = Command::new("sleep");
    command.arg(&seconds);
    let other = Running::start(command);
    let pattern = seconds.replace('.', "[.]");
    world.sh_fails(&format!("kill -0 {} || grep -a '{pattern}' /proc/[0-9]*/cmdline", other.id()));
    world.sh("sleep 600 & kill $!");
}

#[test]
fn outside_sockets_and_pipes_cannot_be_reached() {
    let world = World::new();
    world.write("../granted/a", "");
    world.grant("shell", &["--allow-read", "~/granted"]);
    for socket in [world.folder.join("socket"), world.users_home().join("granted/socket")] {
        let listener = UnixListener::bind(&socket).unwrap();
        listener.set_nonblocking(true).unwrap();
        // Git is the one program at hand that connects to such a socket.
        let script = format!("GIT_TRACE2=af_unix:stream:{} git version", socket.display());
        world.sh(&script);
        assert!(listener.accept().is_err());
        let arguments = json!({"command": script, "outside": true}).to_string();
        Running::start(world.with_path(&["call", "shell_run", &arguments, "--yes"])).finish().ok();
        assert!(listener.accept().is_ok());
    }
}

#[test]
fn tmp_is_private_and_lasts_for_a_thread() {
    let name = format!("/tmp/agentos-test-{}", unique_seconds());
    let outside = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    let run = |command: String| Reply::call("shell_run", json!({"command": command}));
    let second = format!("cat {name}; test -e {}", outside.path().display());
    let world =
        World::with_script([run(format!("echo kept > {name}")), run(second), Reply::text("Done.")]);
    Running::start(world.with_path(&["run", "Go"])).finish().ok();
    assert!(world.model.requests()[2].results()[1].starts_with("Exit status 1\nkept\n"));
    assert!(!fs::exists(&name).unwrap());
    world.sh_fails(&format!("cat {name}"));
}

#[test]
fn command_past_its_limit_on_disk_or_processes_is_stopped() {
    let world = World::new();
    world.configure("limits: {command_disk_mib: 4, command_processes: 20}");
    world.sh("head -c 1M /dev/urandom > small");
    world.shell("head -c 9M /dev/urandom > large").fails("limit", "limits.command_disk_mib");
    world
        .shell("for n in {1..9}; do head -c 1M /dev/urandom > /tmp/$n; done; sleep 600")
        .fails("limit", "more than 4 MiB");
    assert!(!world.exists("large"));
    world.sh("sh -c 'for n in $(seq 10); do sleep 600 & done'");
    assert_contains(
        &world
            .sh_fails("seq 400 | xargs -P 400 -n 1 sh -c 'sleep 600 & :' && echo unlimited")
            .to_lowercase(),
        "fork",
    );
}

#[test]
fn agents_grants_narrow_what_its_commands_see_and_change() {
    let scripts = ["ls; cat src/a", "echo x > drafts/a", "echo x > src/a"];
    let calls = scripts.map(|command| Reply::call("shell_run", json!({"command": command})));
    let world = World::with_script(calls.into_iter().chain([Reply::text("Done.")]));
    agentos_test_trees::populate(
        &world.folder,
        &["src/", "src/a=code", "drafts/", "private=SECRET"],
    );
    world.define_agent("writer", "instructions: Write.\ngrants: {read: [src], write: [drafts]}");
    Running::start(world.with_path(&["run", "Go", "--agent", "writer"])).finish().ok();
    let requests = world.model.requests();
    let results = requests[3].results();
    assert_eq!(results[0].trim_end(), "Exit status 0\ndrafts\nsrc\ncode");
    assert_contains(results[2], "add it to `grants.write`");
    assert_eq!([world.read("drafts/a"), world.read("src/a")], ["x\n", "code"]);
}

#[test]
fn granted_prefix_runs_outside_unasked_except_in_a_dry_run() {
    let world = World::with_files(&[".env=SECRET"]);
    world.grant("shell", &["--allow-command", "cat"]);
    assert_eq!(world.sh("cat .env"), "SECRET");
    assert_eq!(world.history()[0]["external"].as_array().unwrap().len(), 1);
    assert_eq!(
        called(&world.start_shell("cat .env", &["--dry-run", "--json"]).finish()).0["data"]["exit_code"],
        1
    );
    world.sh_fails("cat .env; exit $?");
    Running::start(world.with_path(&["exec", "cat", ".env"])).finish().exits(1);
}

#[test]
fn ordinary_failure_that_mentions_a_hidden_name_gets_no_note() {
    let world = World::with_files(&[".env=SECRET"]);
    let script = "echo 'FAILED: .env is not in .gitignore' >&2; exit 1";
    assert!(!world.sh_fails(script).contains("[sandbox]"));
    assert!(
        !Running::start(world.with_path(&["exec", "sh", "-c", script]))
            .finish()
            .stderr
            .contains("hidden")
    );
    assert_contains(&world.sh_fails("test -f .env"), "hidden pattern");
}
