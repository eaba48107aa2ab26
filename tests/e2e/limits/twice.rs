//! Each stated limit, tried at twice its size under [`World::capped`].

use std::fs::File;

use agentos_mock_model::Reply;
use serde_json::{Value, json};

use crate::support::{Output, Running, Web, World, assert_contains, batch_of, fixture};

const MIB: usize = 1 << 20;

fn run(world: &World, arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
    let mut running = Running::start(world.capped(arguments));
    running.send(input);
    running.finish()
}

/// Compiles the plugin first, which the cap is not about.
fn call(world: &World, tool: &str, arguments: Value) -> Output {
    world.run(&["call", tool, "{\"wrong\": 1}"]);
    world.write("call.json", batch_of(&[(tool, arguments)]));
    run(world, &["batch", "call.json"], "")
}

fn sparse(world: &World, path: impl AsRef<std::path::Path>, size: usize) {
    File::create(world.folder.join(path)).unwrap().set_len(size as u64).unwrap();
}

fn batch(world: &World, calls: &str) -> Output {
    world.write("batch.json", format!("[{calls}]"));
    run(world, &["batch", "batch.json"], "")
}

#[test]
fn files_and_piped_input() {
    let world = World::new();
    world.run(&["tools"]).ok();
    sparse(&world, "large.wasm", 256 * MIB);
    run(&world, &["plugins", "install", "large.wasm"], "").fails("limit of 128 MiB");
    run(&world, &["run", "Read this"], vec![b'x'; 128 * MIB]).fails("over 64 MiB");
    run(&world, &["secrets", "set", "BRAVE_API_KEY", "--plugin", "web"], vec![b'x'; 32 << 10])
        .fails("16384 characters");
    sparse(&world, "large.json", 512 * MIB);
    run(&world, &["batch", "large.json"], "").fails("limit of 256 MiB");
    sparse(&world, world.home.join("agents/large.yaml"), 512 * MIB);
    run(&world, &["run", "Hi", "--agent", "large"], "").fails("limit of 256 MiB");
    sparse(&world, world.home.join("config.yaml"), 512 * MIB);
    run(&world, &["tools"], "").fails("limit of 256 MiB");
    world.configure(&format!("a: {}{}", "[".repeat(128), "]".repeat(128)));
    run(&world, &["tools"], "").fails("limit of 64 levels");
}

#[test]
fn batches_and_arguments() {
    let world = World::new();
    let list = r#"{"tool":"files_list","arguments":{"path":"."}},"#;
    let with =
        |value: String| format!(r#"{{"tool":"files_list","arguments":{{"path":{value}}}}},"#);
    let zeros = |count| with(format!("[{}0]", "0,".repeat(count)));
    for (calls, problem) in [
        (list.repeat(200_000), "the limit is 100000"),
        (list.repeat(2_000_000), "the limit is 100000"),
        (with(format!("\"{}\"", "x".repeat(128 * MIB))), "limit of 64 MiB"),
        (zeros(500_000), "limit of 250000 JSON values"),
        (zeros(35 * MIB), "limit of 250000 JSON values"),
        (zeros(200_000).repeat(20), "limit of 2000000 JSON values"),
        (with(format!("[{}0]", r#"{"a":0},"#.repeat(80_000))), "limit of 250000 JSON values"),
        (with("[".repeat(254)), "limit of 127 levels"),
    ] {
        batch(&world, calls.trim_end_matches(',')).fails(problem);
    }
}

#[test]
fn paths_and_the_bundled_tools() {
    let world = World::new();
    for path in ["a/".repeat(512) + "f", "a/".repeat(2000) + "f", "./".repeat(4096)] {
        call(&world, "files_write", json!({"path": path, "content": ""}))
            .fails("limit of 256 parts, 4096 bytes");
    }
    call(&world, "files_write", json!({"path": "a/".repeat(240) + "f", "content": ""})).ok();
    sparse(&world, "large", 128 * MIB);
    call(&world, "files_edit", json!({"path": "large", "old": "a", "new": "b"}))
        .fails("over 64 MiB");
    call(&world, "knowledge_remember", json!({"text": "x".repeat(8000)})).fails("4000");
    call(&world, "calculator_eval", json!({"expression": "1+".repeat(400) + "1"})).fails("400");
    sparse(&world, "large.md", 16 * MIB);
    assert_contains(
        &call(&world, "knowledge_documents", json!({"query": "a"})).ok().stdout,
        "over 8 MiB",
    );
    world.write("long", "x".repeat(256 * MIB));
    assert_contains(&call(&world, "files_read", json!({"path": "long"})).ok().stdout, "cut");
    call(&world, "files_grep", json!({"pattern": "y", "path": "long"})).fails("128 MiB");
}

#[test]
fn what_a_call_uses() {
    let world = World::with_files(&["kept.txt=1"]);
    world.install("misfit", &["--allow-write", "."]);
    for (how, limit) in [("result", "output_kib"), ("flood", "output_kib"), ("handles", "handles")]
    {
        call(&world, "misfit_misbehave", json!({"how": how})).fails(&format!("limits.{limit}"));
    }
    for (how, limit, value) in [("loop", "call_seconds", 1), ("memory", "memory_mib", 256)] {
        world.configure(&format!("max_parallel: 5\nlimits: {{{limit}: {value}}}"));
        call(&world, "misfit_misbehave", json!({"how": how})).fails(&format!("limits.{limit}"));
    }
    world.configure("");
    world.install("hoarder", &[]);
    let fill = |name: &str, mib: usize| {
        call(&world, "hoarder_fill", json!({"name": name, "kib": mib << 10}))
    };
    fill("tmp/a", 2048).fails("limits.staged_mib");
    world.configure("limits: {staged_mib: 4096}");
    fill("data/a", 2048).fails("hoarder's data would be over the limit of 1 GiB");
    assert_contains(
        &fill("cache/a", 2048).ok().stderr,
        "hoarder's cache would be over the limit of 1 GiB",
    );
    sparse(&world, "large", 512 * MIB);
    call(&world, "files_delete", json!({"path": "large"})).fails("limits.undo_mib");
}

#[test]
fn what_a_plugin_sends() {
    let web = Web::start();
    let world = World::with_reach(&[
        "--allow-timers",
        "--allow-models",
        "--allow-publish",
        "plugin.*",
        "--allow-net",
        &web.host,
        "--allow-tool",
        "fetch",
    ]);
    for (steps, problem) in [
        (json!(vec![json!({"publish": ["plugin.a", 1]}); 2000]), "1000 events"),
        (json!([{"publish": [format!("plugin.{}", "a".repeat(400)), 1]}]), "up to 200"),
        (json!([{"schedule": ["a".repeat(400), 1]}]), "up to 200"),
    ] {
        call(&world, "reach_act", json!({"steps": steps})).fails(problem);
    }
    world.configure("embedding_model: ollama/mock");
    call(&world, "reach_embed", json!({"texts": vec!["a"; 4096]})).fails("2048");
    call(
        &world,
        "reach_fetch",
        json!({"url": web.url("/"), "method": "POST", "body_bytes": 64 * MIB}),
    )
    .fails("limits.http_mib");
    call(&world, "reach_fetch", json!({"url": web.url("/loop")})).fails("more than 10 times");
    world.write(
        "manifest.json",
        json!({"name": "a", "description": "x".repeat(2 * MIB)}).to_string(),
    );
    let program = fixture("program");
    world.install("program", &[]);
    run(
        &world,
        &["plugins", "install", program.to_str().unwrap(), "--manifest", "manifest.json"],
        "",
    )
    .fails("1 MiB");
}

#[test]
fn what_a_model_replies() {
    let many =
        (1..1024).fold(Reply::call("a", json!({})), |reply, _| reply.and_call("a", json!({})));
    let world = World::with_script([Reply::text("Warm."), Reply::text(&"x".repeat(8 * MIB)), many]);
    world.run(&["run", "Hi"]).ok();
    (0..2).for_each(|_| drop(run(&world, &["run", "Hi"], "").fails("4 MiB")));
}

#[test]
fn plans_instructions_and_timers() {
    let step = json!({"tool": "files_list", "arguments": {"path": "."}});
    let plan = |count| Reply::call("submit_plan", json!({"steps": vec![&step; count]}));
    let world = World::with_reach(&["--allow-timers"]);
    world.configure("providers: {ollama: {context_tokens: 100000}}");
    world.model.extend([Reply::text("Warm."), plan(100), plan(0)]);
    world.run(&["run", "Hi"]).ok();
    world.write("AGENTS.md", "x".repeat(64 << 10));
    let planned = run(&world, &["run", "Plan", "--plan-only"], "").ok();
    assert_contains(&planned.stderr, "only the first 32 KiB of AGENTS.md");
    assert_contains(&planned.stderr, "it has 100 steps, and the limit is 50");

    let queue = world.home.join("events/pending/reach");
    (0..20_000).for_each(|number| world.write(queue.join(format!("timer-{number}")), ""));
    call(&world, "reach_act", json!({"steps": [{"schedule": ["one more", 1]}]}))
        .fails("10000 timers");
}

#[test]
fn recordings_and_speakers_names() {
    const RATE: u32 = 1000;
    let world = World::new();
    world.write("long.wav", agentos_audio::to_wav(&vec![0.0; 4 * 3600 * RATE as usize], RATE));
    run(&world, &["voice", "identify", "long.wav"], "").fails("limit of 2 hours");
    run(&world, &["voice", "enroll", &"a".repeat(120), "long.wav"], "").fails("up to 60 letters");
}
