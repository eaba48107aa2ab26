//! The chat in tmux: its keys, and what stays on the screen.

use agentos_mock_model::{Gate, Reply};
use serde_json::json;

use super::write;
use crate::support::{Terminal, World, assert_contains, eventually};

/// Starts a chat in a shell, which outlives it.
fn chat<'a>(world: &'a World, flags: &str) -> Terminal<'a> {
    let terminal = Terminal(world);
    terminal.tmux(&["new-session", "-d", "-x", "100", "-y", "30", "sh"]);
    terminal.enter(&format!("agentos chat {flags}"), "Enter");
    terminal.wait_for("Ctrl-D leaves");
    terminal.wait_for_prompt("");
    terminal
}

impl Terminal<'_> {
    fn type_text(&self, text: &str) {
        self.tmux(&["send-keys", "-l", text]);
    }

    fn press(&self, key: &str) {
        self.tmux(&["send-keys", key]);
    }

    /// Waits until the last line is the prompt, with this text after it.
    #[track_caller]
    fn wait_for_prompt(&self, typed: &str) {
        let line = format!("\n{}\n", format!("> {typed}").trim_end());
        self.wait_for(&line);
        eventually(|| self.screen().ends_with(&line));
    }

    #[track_caller]
    fn say(&self, line: &str, then: &str) {
        self.enter(line, "Enter");
        self.wait_for(then);
        self.wait_for_prompt("");
    }
}

#[test]
#[ignore = "needs tmux: make test-full"]
fn typing_stays_on_its_own_line_and_reaches_the_next_step() {
    for model in ["ollama/mock", "openai/mock"] {
        let [first, second] = [Gate::default(), Gate::default()];
        let list = Reply::text("Looking around now.").and_call("files_list", json!({"path": "."}));
        let world = World::with_script([
            list.pausing_at(&first),
            Reply::text("Using uv then.").pausing_at(&second),
        ]);
        let terminal = chat(&world, &format!("--model {model}"));
        terminal.enter("Set it up", "Enter");
        terminal.wait_for("[assistant] Looking");
        terminal.type_text("use pip");
        terminal.press("C-w");
        terminal.enter("uv, für 日本", "Enter");
        terminal.type_text("and th");
        terminal.wait_for_prompt("and th");
        first.open();
        terminal.wait_for("✓ files_list");
        world.model.wait_for_requests(2);
        terminal.wait_for_prompt("and th");
        second.open();
        terminal.wait_for("tokens in");
        terminal.type_text("en");
        terminal.wait_for_prompt("and then");

        let screen = terminal.screen();
        assert_contains(
            &screen,
            "\n> use uv, für 日本\naround now.\n✓ files_list path=.\n[assistant] Using uv then.\n",
        );
        assert_eq!(screen.matches("and th").count(), 1, "{screen}");
        let request = world.model.requests().pop().unwrap();
        assert_eq!(request.texts("user"), ["Set it up", "use uv, für 日本"]);
        assert_eq!(request.messages().last().unwrap()["role"], "user");
    }
}

#[test]
#[ignore = "needs tmux: make test-full"]
fn lines_that_no_step_follows_are_the_next_messages_and_commands_in_order() {
    let gate = Gate::default();
    let world = World::with_script([
        Reply::text("First reply.").pausing_at(&gate),
        Reply::text("Second."),
        Reply::text("Third."),
    ]);
    let terminal = chat(&world, "");
    terminal.enter("One", "Enter");
    terminal.wait_for("[assistant] First");
    terminal.tmux(&["set-buffer", "Two\nlines"]);
    terminal.tmux(&["paste-buffer", "-p"]);
    terminal.wait_for_prompt("Two↵lines");
    for line in ["", "/new", "Three"] {
        terminal.enter(line, "Enter");
    }
    terminal.wait_for("> Three");
    gate.open();
    terminal.wait_for("Third.");
    let requests = world.model.requests();
    assert_eq!(requests[1].texts("user"), ["One", "Two\nlines"]);
    assert_eq!(requests[2].texts("user"), ["Three"]);
}

#[test]
#[ignore = "needs tmux: make test-full"]
fn escape_stops_a_reply_or_a_question_and_nothing_queued_starts_by_itself() {
    let world = World::with_script([Reply::text("Once upon").then_hang(), write("x")]);
    let terminal = chat(&world, "--interactive");
    terminal.enter("Tell a story", "Enter");
    terminal.wait_for("Once");
    terminal.enter("write it down", "Enter");
    terminal.wait_for("> write it down");
    terminal.press("Escape");
    terminal.wait_for("stopped");
    terminal.wait_for_prompt("write it down");
    assert_eq!(world.model.requests().len(), 1);

    terminal.press("Enter");
    terminal.wait_for("Allow it?");
    terminal.press("Escape");
    eventually(|| terminal.screen().matches("\nstopped\n").count() == 2);
    assert_eq!((world.model.requests().len(), world.exists("a.txt")), (2, false));
}

#[test]
#[ignore = "needs tmux: make test-full"]
fn yes_typed_ahead_approves_nothing_and_a_refusal_carries_its_reason() {
    let gate = Gate::default();
    let pip = Reply::text("I will now.")
        .and_call("files_write", json!({"path": "a.txt", "content": "pip"}));
    let world = World::with_script([pip.pausing_at(&gate), Reply::text("Understood.")]);
    let terminal = chat(&world, "--interactive");
    terminal.enter("Install it", "Enter");
    terminal.wait_for("[assistant] I");
    terminal.enter("yes", "Enter");
    terminal.type_text("the other wa");
    terminal.wait_for_prompt("the other wa");
    gate.open();
    terminal.wait_for("first send your line");
    terminal.enter("y", "Enter");
    terminal.wait_for("Allow it?");
    terminal.enter("no, use uv", "Enter");
    terminal.wait_for("tokens in");
    assert!(!world.exists("a.txt"));
    let request = &world.model.requests()[1];
    assert_contains(request.results()[0], "The user said: use uv");
    assert_eq!(request.texts("user"), ["Install it", "yes", "the other way"]);
}

#[test]
#[ignore = "needs tmux: make test-full"]
fn tab_completes_commands_agents_and_paths() {
    let world = World::with_script([Reply::text("Read.")]);
    world.write("my notes/plan.txt", "Plant tulips");
    let terminal = chat(&world, "");
    for (typed, completed) in [("/stat", "/status"), ("@resea", "@researcher")] {
        terminal.enter(typed, "Tab");
        terminal.wait_for_prompt(completed);
        terminal.press("C-u");
    }
    terminal.enter("Read @my", "Tab");
    terminal.wait_for_prompt(r"Read @my\ notes/");
    terminal.press("Tab");
    terminal.wait_for_prompt(r"Read @my\ notes/plan.txt");
    terminal.say("", "attached my notes/plan.txt");
    assert_contains(world.model.requests()[0].texts("user")[0], "Plant tulips");
}

#[test]
#[ignore = "needs tmux: make test-full"]
fn reasoning_is_one_line_until_it_is_asked_for() {
    let thought =
        format!("<think>Let me see.\n{}\nSo it is four.</think>Four.", "More thought. ".repeat(20));
    let world = World::with_script([Reply::text(&thought)]);
    let terminal = chat(&world, "");
    terminal.say("Two and two?", "tokens in");
    assert_contains(&terminal.screen(), "▸ reasoning, 47 words: Let me see. More thought.");
    assert!(!terminal.screen().contains("So it is four."));
    terminal.say("/reasoning", "So it is four.");
}

#[test]
#[ignore = "needs tmux: make test-full"]
fn pickers_resume_a_thread_and_rewind_it_with_the_message_back_at_the_prompt() {
    let world = World::with_script([
        write("1"),
        Reply::text("Wrote one."),
        write("2"),
        Reply::text("Wrote two."),
        Reply::text("Other."),
    ]);
    world.pipe(&["chat"], "Write one\nWrite two\n/new\nSomething else\n").ok();
    let terminal = chat(&world, "--continue");
    assert_contains(&terminal.screen(), "> Something else\n[assistant] Other.\n");
    terminal.enter("/resume", "Enter");
    terminal.wait_for("Enter for none:");
    terminal.say("1", "> Write two\n(1 call)\n[assistant] Wrote two.");
    terminal.enter("/rewind", "Enter");
    terminal.wait_for("Which one? Enter for none:");
    terminal.enter("2", "Enter");
    terminal.wait_for("The later messages are kept");
    terminal.wait_for_prompt("Write two");
    terminal.press("C-u");
    terminal.enter("/undo", "Enter");
    terminal.wait_for("Undo that?");
    assert_eq!(world.read("a.txt"), "1");
}

#[test]
#[ignore = "needs tmux: make test-full"]
fn terminal_is_as_it_was_after_the_chat_is_ended_in_mid_turn() {
    let world = World::with_script([Reply::text("Once upon").then_hang()]);
    let terminal = Terminal(&world);
    terminal.tmux(&["new-session", "-d", "sh"]);
    let script =
        "stty -g > before; sh -c 'echo $$ > pid; exec agentos chat'; stty -g > new; mv new after";
    terminal.enter(script, "Enter");
    terminal.wait_for("Ctrl-D leaves");
    terminal.enter("Go", "Enter");
    terminal.wait_for("Once");
    let pid = rustix::process::Pid::from_raw(world.read("pid").trim().parse().unwrap()).unwrap();
    rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
    eventually(|| world.exists("after"));
    assert_eq!(world.read("after"), world.read("before"));
}
