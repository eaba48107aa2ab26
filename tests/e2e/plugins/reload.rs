//! Hot reload.

use std::{
    fs,
    io::Write,
    path::PathBuf,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use agentos_mock_model::Reply;
use agentos_protocol::{
    Notification,
    tool::{ToolEvent, ToolOutput},
};
use agentos_runtime::ServiceLevel;
use serde_json::json;

use crate::support::{
    Hosted, Running, World, assert_contains, batch_of, fixture, hosted, with_marker,
};

fn build(number: u32) -> Vec<u8> {
    with_marker(&fs::read(fixture("steady")).unwrap(), number)
}

fn installed() -> (World, PathBuf) {
    let world = World::new();
    world.install("steady", &[]);
    let file = world.home.join("plugins/steady/plugin.wasm");
    (world, file)
}

fn about(world: &World) -> String {
    world.call_tool("steady_about", json!({})).text().into()
}

fn chat(world: &World) -> Running {
    let mut chat = world.spawn(&["chat"]);
    chat.wait_for("workspace default");
    chat
}

#[test]
fn bad_build_keeps_the_old_version_and_rollback_goes_back_one() {
    let (world, file) = installed();
    world.write(&file, build(1));
    assert_eq!(about(&world), "build-000001 {}");
    world.write(&file, &build(2)[..50_000]);
    let output = world.run(&["call", "steady_about"]).ok();
    assert_eq!(output.stdout, "build-000001 {}");
    assert_contains(&output.stderr, "truncated or damaged");
    world.run(&["plugins", "reload", "steady"]).fails("truncated or damaged");

    for expected in ["build-000001 {}", "build-000000 {}"] {
        world.run(&["plugins", "rollback", "steady"]).ok();
        assert_eq!(about(&world), expected);
    }
}

#[test]
fn running_call_ends_on_the_old_code() {
    let (world, file) = installed();
    let host = Hosted::start(&world.home, &hosted::shared_cache(), ServiceLevel::LongRunning);
    let mut started = host
        .bus
        .subscribe(|event| matches!(event.body, Notification::Tool(ToolEvent::Started { .. })));
    let about = |millis: u64| {
        ToolOutput::text(
            host.run(&world.folder, &[("steady_about", json!({"millis": millis}))])[0]
                .outcome
                .as_ref()
                .unwrap(),
        )
    };
    thread::scope(|scope| {
        let slow = scope.spawn(|| about(3000));
        host.runtime.block_on(started.next());
        world.write(&file, build(3));
        assert_eq!([about(0), slow.join().unwrap()], ["build-000003 {}", "build-000000 {}"]);
    });
}

#[test]
fn dropped_file_reaches_a_running_chat_with_no_grants_until_they_are_given() {
    let read =
        || [Reply::call("my-tools_read", json!({"path": "a", "millis": 0})), Reply::text("Done.")];
    let world = World::with_script([read(), read()].into_iter().flatten());
    world.write("a", "the text");
    let mut chat = chat(&world);
    world.write(world.home.join("plugins/my_tools.wasm"), build(0));
    chat.wait_for("my-tools was added\n  It asks to read, change and delete files");
    chat.send("read a\n");
    chat.wait_for("Done.");
    world.run(&["plugins", "grant", "my-tools", "--allow-read", "."]).ok();
    chat.wait_for("my-tools has new grants");
    chat.send("again\n");
    chat.finish().ok();

    let requests = world.model.requests();
    assert!(requests[0].tools().contains(&"my-tools_read"));
    let results = requests[3].results();
    assert_contains(results[0], "may not read a");
    assert_eq!(results[1], "the text");
}

#[test]
fn slow_copy_and_save_by_rename_each_reload_once() {
    let (world, file) = installed();
    let mut chat = chat(&world);
    let mut copy = fs::File::create(&file).unwrap();
    for piece in build(4).chunks(40_000) {
        copy.write_all(piece).unwrap();
        thread::sleep(Duration::from_millis(60));
    }
    chat.wait_for("steady was reloaded");
    world.write(file.with_file_name("config.new"), "\u{feff}settings:\r\n  units: metric\r\n");
    fs::rename(file.with_file_name("config.new"), file.with_file_name("config.yaml")).unwrap();
    chat.wait_for("steady has new settings");
    assert_eq!(about(&world), r#"build-000004 {"units":"metric"}"#);
    world.write(file.with_file_name("config.yaml"), "setings: {}\n");
    chat.wait_for("line 1: unknown key `setings`\n  Did you mean `settings`?\n  The last good version stays in use.");
    let stderr = chat.finish().ok().stderr;
    assert_eq!(
        ["was reloaded", "new settings"].map(|news| stderr.matches(news).count()),
        [1, 1],
        "{stderr}"
    );
}

#[test]
fn build_that_asks_for_more_keeps_its_grants_and_says_so() {
    let world = World::new();
    world.install("steady", &["--allow-read", "."]);
    world.write(world.home.join("plugins/steady/plugin.wasm"), fs::read(fixture("reach")).unwrap());
    let output = world.run(&["plugins", "inspect", "steady", "--json"]).ok();
    assert_contains(&output.stderr, "Its grants are unchanged, but it asks to reach");
    assert_eq!(output.json()[0]["grants"], json!({"read": ["."]}));
}

/// Resident memory in KiB, open handles, and mappings.
fn usage(process: u32) -> [usize; 3] {
    let read = |name: &str| fs::read_to_string(format!("/proc/{process}/{name}")).unwrap();
    let pages: usize = read("statm").split(' ').nth(1).unwrap().parse().unwrap();
    [
        pages * 4,
        fs::read_dir(format!("/proc/{process}/fd")).unwrap().count(),
        read("maps").lines().count(),
    ]
}

#[test]
#[ignore = "compiles 200 builds, and reads Linux's /proc: make test-full"]
fn two_hundred_reloads_under_constant_calls_fail_none_and_leak_nothing() {
    let (world, file) = installed();
    let cache = world.folder.with_file_name("cache");
    let with_own_cache = |arguments: &[&str]| {
        let mut command = world.command(arguments);
        command.env("AGENTOS_CACHE", &cache);
        Running::start(command)
    };
    let mut chat = with_own_cache(&["chat"]);
    let disk = || {
        [&cache, file.parent().unwrap()].map(|folder| {
            agentos_test_trees::snapshot(folder).values().map(|it| it.0.len()).sum::<usize>()
        })
    };
    let done = AtomicBool::new(false);
    let mut samples = Vec::new();
    thread::scope(|scope| {
        let other_process = scope.spawn(|| {
            let mut batches = 0;
            while !done.load(Relaxed) {
                let mut batch = with_own_cache(&["batch", "-"]);
                batch.send(batch_of(&vec![("steady_about", json!({})); 20]));
                batch.finish().ok();
                batches += 1;
            }
            batches
        });
        let reloads = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            for number in 1..=200 {
                world.model.extend([
                    Reply::call("steady_about", json!({})),
                    Reply::text(&format!("turn {number}.")),
                ]);
                world.write(&file, build(1000 + number));
                chat.send("/new\nwhich build?\n");
                chat.wait_for(&format!("turn {number}."));
                assert_eq!(
                    world.model.requests().pop().unwrap().results(),
                    [format!("build-{:06} {{}}", 1000 + number)]
                );
                samples.extend([50, 200].contains(&number).then(|| (usage(chat.id()), disk())));
            }
        }));
        done.store(true, Relaxed);
        reloads.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        assert!(other_process.join().unwrap() > 100);
    });
    let [(early, early_disk), (late, late_disk)] = samples[..] else { unreachable!() };
    println!("after 50 reloads: {early:?} {early_disk:?}; after 200: {late:?} {late_disk:?}");
    // Keeping each build would add 150 times a megabyte, a handle and several mappings.
    assert!(late[0] < early[0] + 20_000 && late[1] < early[1] + 10 && late[2] < early[2] + 100);
    assert!(late_disk.iter().sum::<usize>() < early_disk.iter().sum::<usize>() * 2);
}
