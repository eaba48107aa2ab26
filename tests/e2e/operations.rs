//! The monitor, tracing, the doctor, completions and disabled commands.

use agentos_mock_model::Reply;
use serde_json::{Value, json};

use crate::support::{Running, Terminal, World, assert_contains, eventually};

fn world_that_calculates() -> World {
    let sum = Reply::call("calculator_eval", json!({"expression": "6*7"}));
    World::with_script([sum, Reply::text("42")])
}

#[test]
fn monitor_follows_other_processes_as_lines() {
    let world = world_that_calculates();
    let mut monitors = [world.spawn(&["monitor", "--json"]), world.spawn(&["monitor"])];
    monitors.iter_mut().for_each(|monitor| monitor.wait_for("following"));
    world.run(&["run", "Multiply"]).ok();
    world.run(&["call", "files_read", "path=absent"]).exits(1);
    world.model.extend([Reply::status(400, "not this one")]);
    world.run(&["run", "Again"]).exits(1);

    let [mut json, mut text] = monitors;
    let mut first = |topic: &str| json.wait_for_json(|line| line["topic"] == topic);
    let finished = first("tool.finished");
    let failed = first("tool.failed");
    assert_eq!(finished["payload"]["call"]["tool"], "calculator_eval");
    assert_contains(&first("workspace.turn_failed")["payload"].to_string(), "not this one");
    assert_ne!(finished["process"], failed["process"]);
    assert_eq!(first("cli.command_executed")["payload"]["command"], "run");
    let usage = json!({"input_tokens": 10, "cached_tokens": 0, "output_tokens": 5});
    assert_eq!(
        first("model.completed")["payload"],
        json!({"model": "ollama/mock", "usage": usage})
    );
    json.terminate().ok();
    text.wait_for("tool.failed                files_read");
}

#[test]
#[ignore = "needs tmux: make test-full"]
fn monitor_shows_health_calls_and_tokens_and_gives_the_terminal_back() {
    let world = world_that_calculates();
    let mut server = world.spawn(&["serve", "--port", "0"]);
    server.wait_for("Serving");
    let terminal = Terminal(&world);
    terminal.tmux(&["new-session", "-d", "-x", "120", "-y", "40", "bash --norc"]);
    terminal.enter("agentos monitor; echo status $?", "Enter");
    terminal.wait_for(&format!("serve {}", server.id()));
    world.run(&["run", "Multiply"]).ok();
    let has_row = |words: &str| {
        let screen = terminal.tmux(&["capture-pane", "-p"]);
        screen.split_whitespace().collect::<Vec<_>>().join(" ").contains(words)
    };
    eventually(|| has_row("│calculator_eval 1 0 ") && has_row("│ollama/mock "));
    server.kill();
    terminal.wait_for("Nothing is running.");
    terminal.tmux(&["send-keys", "q"]);
    terminal.wait_for("status 0");
}

#[test]
fn spans_nest_under_their_turn_and_only_when_asked_for() {
    let world = world_that_calculates();
    let mut command = world.command(&["run", "Multiply"]);
    command.env("RUST_LOG", "agentos=info");
    let output = Running::start(command).finish().ok();
    assert_eq!(output.stdout, "42\n");
    for inner in [
        r#":model_request{model="ollama/mock" input_tokens="#,
        r#":tool_call{tool="calculator_eval"}"#,
    ] {
        let is_nested = |line: &str| line.contains(" turn{thread=") && line.contains(inner);
        assert!(output.stderr.lines().any(is_nested), "{inner} in {}", output.stderr);
    }
    assert_eq!(world.run(&["call", "calculator_eval", "expression=1"]).ok().stderr, "");
}

#[test]
fn doctor_passes_a_sound_home_and_names_each_fault_of_another() {
    let world = World::new();
    world.configure("model: ollama/mock");
    assert_contains(
        &world.run(&["doctor"]).ok().stdout,
        "ok     model: ollama/mock, on this machine",
    );

    world.write(world.home.join("plugins/broken/plugin.wasm"), "not wasm");
    world.define_agent("odd", "instructions: [");
    world.write(world.home.join("token"), "readable-by-everyone");
    let mode = std::os::unix::fs::PermissionsExt::from_mode(0o644);
    std::fs::set_permissions(world.home.join("token"), mode).unwrap();
    let servers = json!({"absent": {"command": "/no/such/program"}});
    let config =
        json!({"model": "local/qwen3-4b", "fallback_model": "olama/x", "mcpServers": servers});
    world.configure(&config.to_string());
    let findings = world.run(&["doctor", "--json"]).exits(1).json();
    let failed =
        findings.iter().filter(|it| it["status"] == "failed").map(|it| it["check"].clone());
    let expected =
        ["secrets", "plugin broken", "agent odd", "model", "fallback_model", "MCP server absent"];
    assert_eq!(Value::from_iter(failed), json!(expected));

    world.configure("modle: x");
    assert_contains(&world.run(&["doctor"]).exits(1).stdout, "modle");
}

#[test]
fn completions_complete_in_bash_and_make_no_home() {
    let world = World::new();
    let script = r#"eval "$("$@")"; COMP_WORDS=(agentos plugins ro); COMP_CWORD=2
        _agentos agentos ro plugins; echo "${COMPREPLY[@]}""#;
    let bash = world.wrapped(&["/bin/bash", "-c", script, "bash"], &["completions", "bash"]);
    assert_eq!(Running::start(bash).finish().ok().stdout, "rollback\n");
    for shell in ["zsh", "fish"] {
        assert_contains(&world.run(&["completions", shell]).ok().stdout, "print-service");
    }
    assert!(!world.home.exists());
}

#[test]
fn disabled_command_is_refused_and_a_misspelt_one_is_an_error() {
    let world = World::new();
    world.configure("disabled_commands: [thread, Plugins  install, doctor]");
    world.run(&["thread", "list"]).fails("agentos thread is disabled");
    world.run(&["plugins", "install", "x.wasm", "--yes"]).fails("take it out of disabled_commands");
    world.run(&["doctor"]).fails("is disabled");
    world.run(&["plugins", "list"]).ok();
    world.configure("disabled_commands: [srve]");
    world.run(&["tools"]).fails("Did you mean serve?");
}
