//! A system that refuses namespaces, which a user namespace with no room for another stands for.

use serde_json::json;

use super::SYSTEM_PATH;
use crate::support::{Output, Running, World, assert_contains};

fn run(world: &World, arguments: &[&str]) -> Output {
    let script = r#"echo 0 > /proc/sys/user/max_user_namespaces && exec "$0" "$@""#;
    let mut command = world.wrapped(&["unshare", "-Ur", "sh", "-c", script], arguments);
    command.env("PATH", SYSTEM_PATH);
    Running::start(command).finish()
}

#[test]
fn command_asks_first_and_the_reason_is_given_once() {
    let world = World::new();
    let touch = ["call", "shell_run", "command=touch a"];
    assert_contains(
        &run(&world, &touch).fails("nobody to ask").stderr,
        "commands cannot be confined here",
    );
    assert!(
        !run(&world, &["exec", "touch", "a"])
            .fails("nobody to ask")
            .stderr
            .contains("cannot be confined")
    );
    assert_contains(
        &run(&world, &[&touch[..], &["--dry-run", "--yes"]].concat()).ok().stdout,
        "was skipped",
    );
    run(&world, &["exec", "--dry-run", "--yes", "touch", "a"]).fails("was skipped");
    assert!(!world.exists("a"));
    run(&world, &[&touch[..], &["--yes"]].concat()).ok();
    assert!(world.exists("a"));
    assert_eq!(world.history()[0]["external"], json!(["shell_run command=\"touch a\""]));
    assert_contains(&run(&world, &["doctor"]).stdout, "sudo sysctl -w user.max_user_namespaces=");
}

#[test]
fn git_tools_still_work_and_a_server_with_grants_does_not_start() {
    let world = World::with_files(&["a=1"]);
    world.init_repository();
    assert_contains(&run(&world, &["call", "git_log"]).ok().stdout, "first");
    world.configure("mcpServers: {probe: {command: touch, args: [started], grants: {write: [.]}}}");
    assert_contains(&run(&world, &["doctor"]).stdout, "its grants cannot be enforced here");
    assert!(!world.exists("started"));
}

#[test]
fn git_works_when_one_of_its_settings_in_the_environment_is_withheld() {
    let world = World::new();
    let script = r#"echo 0 > /proc/sys/user/max_user_namespaces && git init -q && exec "$0" "$@""#;
    let list = ["call", "shell_run", "command=git config --list", "--yes"];
    for (arguments, expected) in
        [(&["call", "git_status", "--yes"][..], "On branch"), (&list, "user.name=Ada")]
    {
        let mut command = world.wrapped(&["unshare", "-Ur", "sh", "-c", script], arguments);
        command.env("PATH", SYSTEM_PATH).envs([
            ("GIT_CONFIG_COUNT", "2"),
            ("GIT_CONFIG_KEY_0", "http.proxy"),
            ("GIT_CONFIG_VALUE_0", "http://me:hush@127.0.0.1:1"),
            ("GIT_CONFIG_KEY_1", "user.name"),
            ("GIT_CONFIG_VALUE_1", "Ada"),
        ]);
        let printed = Running::start(command).finish().ok().stdout;
        assert_contains(&printed, expected);
        assert!(!printed.contains("hush"));
    }
}
