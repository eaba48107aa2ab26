//! Crashes, Ctrl-C and servers that fail. The mock model refuses any call that lacks its result.

use agentos_mock_model::Reply;
use serde_json::json;

use super::{MODELS, write};
use crate::support::{Running, World, assert_contains};

#[test]
fn torn_last_line_is_dropped_and_the_thread_goes_on() {
    let world = World::with_script(["Torn off.", "Again."].map(Reply::text));
    world.run(&["run", "First"]).ok();
    let file = world.thread_file();
    let whole = world.read(world.thread_file());
    world.write(&file, &whole[..whole.find("Torn off").unwrap()]);
    world.run(&["run", "Second", "--continue"]).ok();
    let request = &world.model.requests()[1];
    assert_contains(&request.texts("user").concat(), "First");
    assert_eq!(request.texts("assistant"), [""; 0]);
    let lines = world.run(&["thread", "show", "--json"]).ok().json();
    assert_eq!(lines.iter().filter(|line| line["type"] != "event").count(), 9);
}

#[test]
fn call_cut_off_by_a_kill_is_interrupted_and_never_run() {
    for model in MODELS {
        let world = World::with_script([write("a.txt", "x"), Reply::text("I see.")]);
        let mut running = world.spawn(&["run", "Write", "--interactive", "--model", model]);
        running.wait_for("Allow it?");
        running.kill();
        world.run(&["run", "What happened?", "--continue"]).ok();
        assert_contains(world.model.requests()[1].results()[0], "interrupted");
        assert_contains(&world.read(world.thread_file()), r#""code":"interrupted""#);
        assert!(!world.exists("a.txt"));
    }
}

#[test]
fn ctrl_c_at_a_question_leaves_every_call_with_a_result() {
    for model in MODELS {
        let calls =
            write("a.txt", "1").and_call("files_write", json!({"path": "a.txt", "content": "2"}));
        let world = World::with_script([calls, Reply::text("Stopped.")]);
        let mut running = world.spawn(&["run", "Write", "--interactive", "--model", model]);
        running.wait_for("Allow it?");
        running.interrupt();
        running.wait_for("error: cancelled");
        running.finish().exits(1);
        assert!(!world.exists("a.txt"));
        let lines = world.run(&["thread", "show", "--json"]).ok().json();
        assert_eq!(lines.iter().filter(|line| line["error"]["code"] == "cancelled").count(), 2);
        world.run(&["run", "Well?", "--continue"]).ok();
    }
}

#[test]
fn second_turn_in_a_thread_waits_for_the_first() {
    let world = World::with_script([write("a.txt", "x"), Reply::text("One."), Reply::text("Two.")]);
    let mut first = world.spawn(&["run", "First", "--interactive"]);
    first.wait_for("Allow it?");
    let mut second = world.spawn(&["run", "Second", "--continue"]);
    second.close_input();
    second.wait_for("waiting for another turn");
    first.send("y\n");
    assert_eq!(first.finish().ok().stdout, "One.\n");
    assert_eq!(second.finish().ok().stdout, "Two.\n");
    assert_eq!(world.model.requests()[2].texts("assistant").last(), Some(&"One."));
}

#[test]
fn retried_reply_is_printed_once() {
    let world =
        World::with_script([Reply::text("Half a").then_disconnect(), Reply::text("Whole.")]);
    assert_eq!(world.run(&["run", "Go"]).ok().stdout, "Whole.\n");
}

#[test]
fn server_that_is_down_is_named() {
    let world = World::new();
    // Bound, so that nothing else can take the port, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    for model in MODELS {
        let mut command = world.command(&["run", "Hello", "--model", model]);
        command.env("OLLAMA_HOST", &address).env("OPENAI_BASE_URL", format!("http://{address}/v1"));
        command.env("ANTHROPIC_BASE_URL", format!("http://{address}"));
        assert_eq!(Running::start(command).finish().fails(&address).stdout, "");
    }
}
