//! The host's own time for a turn, in a short thread and in a long one.

use std::{fs, io::Write, path::Path, time::Duration};

use agentos_mock_model::{MockModel, Reply};
use agentos_protocol::{
    ThreadId,
    agent::{AgentChoice, TurnMode},
    event_queue::DrainEvents,
    tool::CallOptions,
    workspace::{MessageTarget, SendMessage},
};
use agentos_runtime::ServiceLevel;
use serde_json::json;

use crate::{
    Finding,
    hosted::{self, Hosted},
    medians, scratch, timed,
};

const TEXT: &str = "A message of an ordinary length, such as a person or an agent might write in \
    the course of some work, with a file's name or two in it and a question at the end of it.";
const ROUNDS: usize = 41;

fn append_turns(file: &Path, count: usize) {
    let time = "2026-01-02T03:04:05Z";
    let parts = json!([{"type": "text", "text": TEXT}]);
    let turn = [
        json!({"time": time, "type": "turn", "agent": "assistant"}),
        json!({"time": time, "type": "message", "role": "user", "text": TEXT}),
        json!({"time": time, "type": "message", "role": "assistant", "agent": "assistant", "model": "mock/mock", "parts": parts}),
    ];
    let lines = turn.map(|line| format!("{line}\n")).concat().repeat(count);
    let mut file = fs::File::options().create(true).append(true).open(file).unwrap();
    file.write_all(lines.as_bytes()).and_then(|()| file.sync_all()).unwrap();
}

pub(crate) fn measure() -> Vec<Finding> {
    let root = scratch("thread-home");
    let folder = scratch("thread");
    let model = MockModel::start([]);
    let provider = json!({"base_url": format!("{}/v1", model.url()), "context_tokens": 128_000});
    let config = json!({"model": "mock/mock", "providers": {"mock": provider}});
    fs::write(root.join("config.yaml"), config.to_string()).unwrap();
    let host = Hosted::start(&root, &hosted::shared_cache(), ServiceLevel::Tools);

    let threads = root.join("workspaces/default/threads");
    fs::create_dir_all(&threads).unwrap();
    let file = |name: &str| threads.join(format!("{name}.jsonl"));
    let turn = |name: &str| -> Duration {
        model.extend([Reply::text(TEXT)]);
        let workspace = "default".parse().unwrap();
        let thread = name.parse::<ThreadId>().ok();
        let request = SendMessage {
            attachments: Vec::new(),
            settings: Default::default(),
            target: MessageTarget { workspace, thread, choice: AgentChoice::default() },
            text: TEXT.to_owned(),
            mode: TurnMode::Converse,
            options: CallOptions::in_folder(folder.clone()),
        };
        let time = timed(|| host.request(request).unwrap().outcome.unwrap());
        host.request(DrainEvents).unwrap();
        time
    };

    // The long ones get their summaries from the host, when it would make them.
    append_turns(&file("short"), 50);
    append_turns(&file("fresh"), 20);
    let messages =
        |name| fs::read_to_string(file(name)).unwrap().matches(r#""type":"message""#).count();
    while messages("fresh") < 10_000 {
        append_turns(&file("fresh"), 130);
        turn("fresh");
    }
    let summaries = model.chores().len();
    assert!(summaries >= 30);
    fs::copy(file("fresh"), file("full")).unwrap();
    append_turns(&file("full"), 129);

    // Each turn is taken off again, so that every round starts from the same thread.
    let again = |name: &str| {
        let length = fs::metadata(file(name)).unwrap().len();
        let time = turn(name);
        let file = fs::File::options().write(true).open(file(name)).unwrap();
        file.set_len(length).and_then(|()| file.sync_all()).unwrap();
        time
    };
    let [short, fresh, full] = medians(ROUNDS, || ["short", "fresh", "full"].map(again));
    assert_eq!(model.chores().len(), summaries);
    append_turns(&file("full"), 1);
    turn("full");
    assert_eq!(model.chores().len(), summaries + 1, "it was not the last turn before a summary");

    let finding = |when: &str, ours| Finding {
        what: format!("A turn in a thread of 10,000 messages, {when}"),
        ours,
        baseline: ("100 messages", short),
        target: Some(2.0),
    };
    vec![finding("just after a summary", fresh), finding("just before the next", full)]
}
