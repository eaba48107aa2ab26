//! Closures as tools keep the promises that plugins do.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use agentos_runtime::{
    Agent, ApprovalDecision, Builder, Code, Complete, Completion, Component, Failure, Message,
    Model, Notification, Proposal, Runtime, Tool, ToolCall, ToolEvent, json,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::support::{World, assert_contains, eventually, fixture, hosted::shared_cache};

#[derive(Deserialize, JsonSchema)]
struct Put {
    /// The file to write.
    path: String,
    /// What to do once it is written: `fail`, `panic`, or write this other file.
    then: Option<String>,
}

fn put() -> Tool {
    Tool::write("put", "Write a file.", |Put { path, then }, files| {
        files.write(path, "new\n")?;
        match then.as_deref() {
            Some("fail") => Err("told to fail".into()),
            Some("panic") => panic!("told to panic"),
            Some(other) => Ok(files.write(other, "other\n")?),
            None => Ok(()),
        }
    })
}

/// Returns an external tool, and how often it has run.
fn send() -> (Tool, Arc<AtomicUsize>) {
    let sent = Arc::<AtomicUsize>::default();
    let count = sent.clone();
    (Tool::external("mail_send", "Send.", move |(), _| Ok(count.fetch_add(1, SeqCst))), sent)
}

fn builder(world: &World) -> Builder {
    Runtime::builder().folder(&world.folder)
}

/// Gives every question this answer, and returns their reasons as they come.
fn answering(builder: Builder, decision: ApprovalDecision) -> (Builder, Arc<Mutex<Vec<String>>>) {
    let asked = Arc::<Mutex<Vec<_>>>::default();
    let reasons = asked.clone();
    let builder = builder.on_approval(move |request| {
        reasons.lock().unwrap().push(request.reason);
        async move { decision }
    });
    (builder, asked)
}

/// Makes the call that the message spells, and answers with its error, if any.
async fn obedient(request: Complete) -> Result<Completion, Failure> {
    Ok(match request.messages.last().unwrap() {
        Message::User { text, .. } => {
            let mut values = serde_json::Deserializer::from_str(text).into_iter();
            let (tool, arguments): (String, _) = values.next().unwrap().unwrap();
            Completion::calls([ToolCall::new(tool, arguments)])
        }
        Message::Tool { error: Some(failure), .. } => Completion::text(&failure.message),
        _ => Completion::text("ok"),
    })
}

#[tokio::test]
async fn writes_are_previewed_committed_audited_and_undone() {
    let world = World::new();
    world.write("a.txt", "old\n");
    let runtime = builder(&world).tool(put()).start().await.unwrap();
    let arguments = json!({"path": "a.txt", "then": "deep/er/b.txt"});
    let before = world.snapshot();

    let preview = runtime.dry_run();
    preview.call("put", arguments.clone()).await.unwrap();
    assert_contains(&preview.changes().await.unwrap()[0].diff, "-old\n+new\n");
    assert_eq!(world.snapshot(), before);

    runtime.call("put", arguments).await.unwrap();
    assert_eq!([world.read("a.txt"), world.read("deep/er/b.txt")], ["new\n", "other\n"]);
    let logs = fs::read_dir(runtime.home().audit()).unwrap().map(|it| it.unwrap().path());
    let audit: String = logs.map(|log| fs::read_to_string(log).unwrap()).collect();
    assert_contains(&audit, r#""tool":"put","decision":"finished""#);

    runtime.dry_run().undo().await.unwrap();
    assert_eq!(world.read("a.txt"), "new\n");
    runtime.undo().await.unwrap();
    assert_eq!(world.snapshot(), before);
}

#[tokio::test]
async fn call_that_fails_panics_or_oversteps_changes_nothing() {
    let world = World::new();
    symlink("..", world.folder.join("up")).unwrap();
    let peek = Tool::read("peek", "", |Put { path, .. }, files| Ok(files.write(path, "x")?));
    let narrow = Tool::write("narrow", "", |Put { path, .. }, files| {
        files.write(path, "x")?;
        Ok(files.write("second.txt", "x")?)
    });
    let runtime = builder(&world).tools([put(), peek, narrow.path("path")]).start().await.unwrap();
    let before = world.snapshot();
    for (tool, then, code, cause) in [
        ("put", json!("fail"), Code::FAILED, "told to fail"),
        ("put", json!("panic"), Code::TRAP, "put panicked: told to panic"),
        ("put", json!(".env"), Code::DENIED, "hidden pattern"),
        ("put", json!("../out.txt"), Code::DENIED, "outside the folders"),
        ("put", json!("up/out.txt"), Code::DENIED, "outside the folders"),
        ("put", json!("AGENTS.md"), Code::DENIED, "`on_approval` handler"),
        ("put", json!([]), Code::INVALID_ARGUMENTS, "then"),
        ("peek", json!(null), Code::DENIED, "cannot write a.txt"),
        ("narrow", json!(null), Code::DENIED, "not among the paths"),
        ("putt", json!(null), Code::NOT_FOUND, "Did you mean put?"),
    ] {
        let failure = runtime.call(tool, json!({"path": "a.txt", "then": then})).await.unwrap_err();
        assert_contains(&failure.message, cause);
        assert_eq!(failure.code, code, "{failure}");
        assert_eq!(world.snapshot(), before);
    }
    assert!(!world.exists("../out.txt"));
}

#[tokio::test]
async fn external_closure_is_refused_with_no_handler_and_skipped_in_a_dry_run() {
    let world = World::new();
    let (tool, sent) = send();
    let runtime = builder(&world).tool(tool).start().await.unwrap();
    assert_eq!(runtime.call("mail_send", json!({})).await.unwrap_err().code, Code::DENIED);
    assert!(runtime.dry_run().call("mail_send", json!({})).await.unwrap().skipped);
    assert_eq!(sent.load(SeqCst), 0);
}

#[tokio::test]
async fn always_spares_later_questions_except_for_a_proposal() {
    let world = World::new();
    let (tool, sent) = send();
    let pay = Tool::proposing("pay", "", |(), _| Ok(Proposal::new("would pay 5", || Ok("paid"))));
    let (builder, asked) = answering(builder(&world).tools([tool, pay]), ApprovalDecision::Always);
    let runtime = builder.start().await.unwrap();
    for tool in ["mail_send", "mail_send", "pay", "pay"] {
        runtime.call(tool, json!({})).await.unwrap();
    }
    let external = "acts outside the sandbox, which cannot be undone";
    assert_eq!(*asked.lock().unwrap(), [external, "would pay 5", "would pay 5"]);
    assert_eq!(sent.load(SeqCst), 2);
    assert_eq!(runtime.history().await.unwrap()[0].external, ["pay"]);
}

#[tokio::test]
async fn reviewed_change_lands_only_if_it_is_approved() {
    for (decision, lands) in [(ApprovalDecision::Deny, false), (ApprovalDecision::Once, true)] {
        let world = World::new();
        let (builder, asked) = answering(builder(&world).tool(put()), decision);
        let runtime = builder.start().await.unwrap();
        let outcome = runtime.reviewing_changes().call("put", json!({"path": "a.txt"})).await;
        assert_eq!((outcome.is_ok(), world.exists("a.txt")), (lands, lands));
        assert_eq!(*asked.lock().unwrap(), ["would change files"]);
    }
}

#[tokio::test]
async fn calls_on_different_paths_overlap() {
    let world = World::new();
    let inside = AtomicUsize::new(0);
    let meet = Tool::write("meet", "", move |Put { path, .. }, files| {
        inside.fetch_add(1, SeqCst);
        eventually(|| inside.load(SeqCst) == 2);
        Ok(files.write(path, "met")?)
    });
    let builder = builder(&world).config("max_parallel: 2").tool(meet.path("path"));
    let runtime = builder.start().await.unwrap();
    let calls = ["a", "b"].map(|path| ToolCall::new("meet", json!({"path": path})));
    runtime.batch(calls).await.unwrap();
    assert_eq!([world.read("a"), world.read("b")], ["met", "met"]);
}

#[tokio::test]
async fn calls_from_many_tasks_lose_no_update() {
    let world = World::new();
    world.write("count", "0");
    let add = Tool::write("add", "", |(), files| {
        let count: u32 = files.read_to_string("count")?.parse()?;
        Ok(files.write("count", (count + 1).to_string())?)
    });
    let runtime = builder(&world).tool(add).start().await.unwrap();
    let call = |_| {
        let session = agentos_runtime::Session::clone(&runtime);
        tokio::spawn(async move { session.call("add", json!({})).await })
    };
    for task in (0..20).map(call).collect::<Vec<_>>() {
        task.await.unwrap().unwrap();
    }
    assert_eq!(world.read("count"), "20");
}

#[tokio::test]
async fn agents_tools_and_grants_bind_closures() {
    let world = World::new();
    world.write("drafts/keep", "");
    let (tool, sent) = send();
    let builder = builder(&world).tools([put(), tool]).model(Model::custom(32_000, obedient));
    let runtime = answering(builder, ApprovalDecision::Once).0.start().await.unwrap();
    let listed = Agent::new("listed", "Work.").tools(["mail"]);
    let granted = Agent::new("granted", "Work.").set("grants", json!({"write": ["drafts"]}));
    for (agent, call, answer) in [
        (&listed, json!(["put", {"path": "a"}]), "listed may not use put"),
        (&granted, json!(["put", {"path": "a"}]), "outside the folders"),
        (&granted, json!(["mail_send", {}]), "Grants cannot bind"),
        (&granted, json!(["put", {"path": "drafts/a"}]), "ok"),
        (&listed, json!(["mail_send", {}]), "ok"),
    ] {
        let mut chat = runtime.conversation(agent.clone());
        assert_contains(&chat.send(&call.to_string()).await.unwrap().text, answer);
    }
    assert_eq!((world.exists("a"), world.exists("drafts/a"), sent.load(SeqCst)), (false, true, 1));
}

#[tokio::test]
async fn temporary_home_is_private_and_goes_when_the_runtime_stops_or_is_dropped() {
    let world = World::new();
    for stops in [true, false] {
        let runtime = builder(&world).tool(put()).start().await.unwrap();
        let home = runtime.home().root().to_owned();
        let session = runtime.dry_run();
        assert_eq!(fs::metadata(&home).unwrap().permissions().mode() & 0o777, 0o700);
        runtime.call("put", json!({"path": "a"})).await.unwrap();
        if stops {
            runtime.stop().await;
        } else {
            drop(runtime);
            let home = home.clone();
            tokio::task::spawn_blocking(move || eventually(|| !home.exists())).await.unwrap();
        }
        assert!(!home.exists());
        assert_eq!(session.tools().await.unwrap_err().code, Code::UNAVAILABLE);
    }
}

#[test]
fn call_that_outlives_the_runtime_changes_nothing_and_leaves_no_home() {
    let world = World::new();
    let (entered, has_entered) = tokio::sync::watch::channel(None);
    let home = Arc::<std::sync::OnceLock<std::path::PathBuf>>::default();
    let watched = home.clone();
    let slow = Tool::write("slow", "", move |(), files| {
        entered.send_replace(Some(()));
        eventually(|| files.is_cancelled() && !watched.get().unwrap().exists());
        Ok(files.write("late.txt", "")?)
    });
    // Dropping it waits for the closure.
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let runtime = builder(&world).tool(slow).start().await.unwrap();
        home.set(runtime.home().root().into()).unwrap();
        let session = agentos_runtime::Session::clone(&runtime);
        let mut ended = runtime
            .bus()
            .subscribe(|event| matches!(event.body, Notification::Tool(ToolEvent::Failed { .. })));
        let call = tokio::spawn(async move { session.call("slow", json!({})).await });
        has_entered.clone().wait_for(Option::is_some).await.unwrap();
        runtime.stop().await;
        assert_eq!(call.await.unwrap().unwrap_err().code, Code::UNAVAILABLE);
        ended.next().await;
    });
    assert!(!world.exists("late.txt") && !home.get().unwrap().exists());
}

#[tokio::test]
async fn named_home_lets_the_binary_undo_a_closures_call() {
    let world = World::new();
    let runtime = builder(&world).home(&world.home).tool(put()).start().await.unwrap();
    runtime.call("put", json!({"path": "a.txt"})).await.unwrap();
    runtime.stop().await;
    assert_contains(&world.run(&["undo"]).ok().stdout, "a.txt");
    assert!(!world.exists("a.txt"));
}

#[tokio::test]
async fn mistakes_in_building_are_named() {
    let world = World::new();
    world.write("file", "");
    let named = |name| Tool::read(name, "", |(), _| Ok(1));
    for (builder, cause) in [
        (builder(&world).tools([put(), put()]), "another has that name"),
        (builder(&world).tool(named("a b")), "models would refuse its name"),
        (builder(&world).tool(named("a").path("file")), "no argument `file`"),
        (builder(&world).tool(Tool::read("a", "", |it: u8, _| Ok(it))), "not an object"),
        (builder(&world).config("limit: 1"), "limit"),
        (builder(&world).home(&world.home).config(""), "for a temporary home"),
        (builder(&world).folder(world.folder.join("missing")), "cannot work in"),
        (builder(&world).folder(world.folder.join("file")), "cannot work in"),
    ] {
        assert_contains(&builder.start().await.err().expect(cause).message, cause);
    }
    let runtime = builder(&world).start().await.unwrap();
    assert_contains(&runtime.run("Hello").await.unwrap_err().message, "has no model");
}

#[tokio::test]
async fn closure_that_a_script_calls_is_part_of_its_transaction() {
    let world = World::new();
    let script = Component::file(fixture("script")).allow_write(".").allow_call("*");
    let (mail, sent) = send();
    let builder = builder(&world).cache(shared_cache()).component(script);
    // The script has the only slot.
    let builder = builder.config("max_parallel: 1").tools([put().path("path"), mail]);
    let runtime = builder.start().await.unwrap();
    let run = async |steps| runtime.call("script_run", json!({"steps": steps})).await;
    let write = json!({"call": ["put", {"path": "a.txt"}]});

    run(json!([write, "fail"])).await.unwrap_err();
    run(json!([write, {"call": ["mail_send", {}]}])).await.unwrap_err();
    assert_eq!((world.exists("a.txt"), sent.load(SeqCst)), (false, 0));

    let failing = json!({"try": ["put", {"path": "b.txt", "then": "fail"}]});
    let output = run(json!([write, failing, {"read": "a.txt"}])).await.unwrap();
    assert_eq!(output.data.unwrap()[2], "new\n");
    assert_eq!((world.exists("a.txt"), world.exists("b.txt")), (true, false));
    assert_eq!(runtime.history().await.unwrap().len(), 1);
    runtime.undo().await.unwrap();
    assert!(!world.exists("a.txt"));
}
