//! `agentos exec`.

use super::{is_running, unique_seconds};
use crate::support::{Pty, Running, Web, World, assert_contains, eventually};

#[test]
fn exec_passes_the_streams_the_arguments_and_the_status() {
    let world = World::new();
    let mut running = Running::start(world.with_path(&[
        "exec",
        "--",
        "sh",
        "-c",
        r#"cat > a; printf '%s|' "$@"; echo bad >&2; exit 7"#,
        "-",
        "it's $HOME",
        "",
        "a\nb",
    ]));
    running.send("input");
    let output = running.finish().exits(7);
    assert_eq!(output.stdout, "it's $HOME||a\nb|");
    assert!(
        output.stderr.starts_with("bad\n") && output.stderr.contains("+input"),
        "{}",
        output.stderr
    );
    world.undo();
    assert!(!world.exists("a"));
    assert_contains(
        &Running::start(world.with_path(&["exec", "no-such-program"])).finish().exits(127).stderr,
        "command not found",
    );
}

#[test]
fn dry_run_prints_a_patch_that_makes_what_the_real_run_does() {
    let entries = ["a=one\n", "b=two\n"];
    let script = "sed -i s/one/1/ a; chmod +x b; mkdir new; echo 3 > new/c; ln -s a link";
    let world = World::with_files(&entries);
    let before = world.snapshot();
    let patch = Running::start(world.with_path(&["exec", "--dry-run", "sh", "-c", script]))
        .finish()
        .ok()
        .stdout;
    assert_eq!(world.snapshot(), before);
    Running::start(world.with_path(&["exec", "sh", "-c", script])).finish().ok();

    let patched = World::with_files(&entries);
    patched.write("../patch", patch);
    patched.unconfined("git apply ../patch");
    assert_eq!(patched.snapshot(), world.snapshot());
}

#[test]
fn command_has_a_terminal_that_it_shares_with_the_questions() {
    let web = Web::start();
    let world = World::new();
    let script = format!(
        "test -t 0 && test -t 1 && echo name? && read name < /dev/tty && : <>/dev/tcp/{} && echo more? && read more && echo $name $more > a",
        web.host.replace(':', "/")
    );
    let mut pty =
        Pty::start(world.with_path(&["exec", "--interactive", "bash", "-c", &script]), "");
    for (question, answer) in
        [("name?", "Ada\r"), ("Allow it?", "y\r"), ("more?", "L\r"), ("Allow it?", "y\r")]
    {
        pty.wait_for(question);
        pty.type_text(answer);
    }
    assert_eq!(pty.finish(), Some(0));
    assert_eq!(world.read("a"), "Ada L\n");
}

#[test]
fn ctrl_c_at_the_terminal_lands_nothing_even_if_the_command_would_exit_well() {
    let world = World::new();
    let seconds = unique_seconds();
    let mut pty = Pty::start(
        world.with_path(&[
            "exec",
            "bash",
            "-c",
            &format!("touch a; trap 'exit 0' INT; echo ready; sleep {seconds}"),
        ]),
        "",
    );
    pty.wait_for("ready");
    eventually(|| is_running(&seconds));
    pty.type_text("\x03");
    assert_eq!(pty.finish(), Some(130));
    assert!(!world.exists("a") && !is_running(&seconds));
}

#[test]
fn command_that_carries_on_after_ctrl_c_lands_and_its_last_line_stays() {
    let world = World::new();
    let script =
        "trap 'echo caught' INT; echo ready; until read line; do :; done; touch a; printf end";
    let mut pty = Pty::start(world.with_path(&["exec", "sh", "-c", script]), "");
    for (shown, typed) in [("ready", "\x03"), ("caught", "\r"), ("end\r\n", "")] {
        pty.wait_for(shown);
        pty.type_text(typed);
    }
    assert_eq!(pty.finish(), Some(0));
    assert!(world.exists("a"));
}
