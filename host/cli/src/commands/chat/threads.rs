//! The chat's commands about its thread: `/status`, `/compact`, `/resume`, `/rewind` and `/rename`.

use agentos_protocol::{
    Code, Failure,
    event_queue::DrainEvents,
    thread_actions::{
        CompactThread, ForkThread, OutlineThread, RenameThread, RewindThread, SearchThreads,
        ThreadOutline, ThreadRef,
    },
    workspace::{ListThreads, MessageTarget, ThreadInfo},
};
use serde_json::json;

use super::Chat;
use crate::{
    commands::history,
    follow::EventView,
    output::{self, BOLD, DIM, PLAIN, Stream::Stderr},
    render::{models, text},
};

/// About a screenful. Earlier entries can still be named by their number, or found by words.
const MAX_LISTED: usize = 15;
const RECAP_TURNS: usize = 2;
const MAX_RECAP_CHARS: usize = 600;

impl Chat<'_> {
    fn thread(&self) -> Result<ThreadRef, Failure> {
        let missing = || Failure::new(Code::NOT_FOUND, "this thread has no messages yet");
        self.conversation.thread().ok_or_else(missing)
    }

    async fn outline(&mut self) -> Result<Option<ThreadOutline>, Failure> {
        let Some(thread) = self.conversation.thread() else { return Ok(None) };
        self.app.request(OutlineThread(thread)).await.map(Some)
    }

    /// Shows where the conversation stands.
    pub(super) async fn print_recap(&mut self) -> Result<(), Failure> {
        let Some(ThreadOutline { thread, turns, .. }) = self.outline().await? else {
            return Ok(());
        };
        let Some(last) = turns.last() else { return Ok(()) };
        let count = text::count(turns.len(), "message");
        Stderr.println(
            DIM,
            &format!("── {}: {count}, the last at {}", thread.title, text::local_time(last.time)),
        );
        for turn in &turns[turns.len().saturating_sub(RECAP_TURNS)..] {
            Stderr.println(PLAIN, &format!("> {}", text::one_line(&turn.message, MAX_RECAP_CHARS)));
            if turn.calls > 0 {
                Stderr.println(DIM, &format!("({})", text::count(turn.calls, "call")));
            }
            if let Some(reply) = &turn.reply {
                let said = text::truncate(reply.text.trim(), MAX_RECAP_CHARS);
                Stderr.line(
                    &(models::label(Stderr, &reply.agent, &said) + &Stderr.paint(PLAIN, &said)),
                );
            }
            if !turn.is_answered {
                Stderr.println(DIM, "(This turn ended with no answer.)");
            }
        }
        Stderr.println(DIM, "──");
        Ok(())
    }

    pub(super) async fn status(&mut self) -> Result<(), Failure> {
        output::status("finishing background work");
        self.app.request(DrainEvents).await?;
        let agent = self.conversation.recipient(self.app, &self.conversation.target).await?;
        let outline = self.outline().await?;
        let window = agent.model.context_tokens;
        let used = outline.as_ref().and_then(|it| it.context_tokens);
        let (own, background) =
            outline.as_ref().map(|it| (it.usage, it.background_usage)).unwrap_or_default();
        let mut total = own;
        total += background;
        if self.app.globals.json {
            return output::json(&json!({
                "thread": self.conversation.target.thread, "agent": agent.name, "model": agent.model.model,
                "context_tokens": used, "window_tokens": window, "usage": total, "background_usage": background,
            }));
        }
        let thread = outline.map_or("none yet".to_owned(), |it| {
            format!(
                "{}, {}: {}",
                it.thread.id,
                text::count(it.turns.len(), "message"),
                it.thread.title
            )
        });
        let context = used.map_or(format!("not measured yet, of {window} tokens"), |used| {
            format!("{used} of {window} tokens ({}%)", used.saturating_mul(100) / window.max(1))
        });
        let rows = [
            ("Agent", models::agent_line(&agent.name, &agent.model)),
            ("Folder", self.conversation.options.folder.display().to_string()),
            ("Thread", thread),
            ("Context", context),
            ("Tokens", models::tokens(total)),
            ("Of these, by plugins", models::tokens(background)),
        ];
        let rows = rows.into_iter().take(if background == Default::default() { 5 } else { 6 });
        Stderr.write(&text::table(rows.map(|(name, value)| [name.to_owned(), value]), None));
        Ok(())
    }

    pub(super) async fn compact(&mut self, focus: String) -> Result<(), Failure> {
        let target = self.conversation.target.clone();
        let request = CompactThread { target, focus, options: self.conversation.options.clone() };
        let mut view = EventView::default();
        self.listen(&mut view);
        output::status("summarising");
        let outcome = self.app.follow(request, &mut view).await;
        self.stop_listening(&mut view, &outcome);
        let summary = outcome?;
        Stderr.println(
            DIM,
            "From here the model reads this summary. The thread keeps every message.",
        );
        Stderr.println(PLAIN, &text::indented(&summary));
        Ok(())
    }

    pub(super) async fn rename(&mut self, title: String) -> Result<(), Failure> {
        let thread = self.app.request(RenameThread(self.thread()?, title)).await?;
        Stderr.println(DIM, &format!("This thread is now called {}", thread.title));
        Ok(())
    }

    /// Goes on with the thread that has this id, or lets the person pick among those with these words.
    pub(super) async fn resume(&mut self, terms: Vec<String>) -> Result<(), Failure> {
        let MessageTarget { workspace, thread: current, .. } = self.conversation.target.clone();
        let mut threads = self.app.request(ListThreads { workspace: workspace.clone() }).await?;
        let named = threads.iter().find(|it| terms == [it.id.as_str()]).map(|it| it.id.clone());
        if named.is_none() && !terms.is_empty() {
            let found =
                self.app.request(SearchThreads { workspace: workspace.clone(), terms }).await?;
            threads = found.into_iter().map(|it| it.thread).collect();
        }
        threads.retain(|it| Some(&it.id) != current.as_ref());
        let thread = match named {
            Some(id) => id,
            None if threads.is_empty() => {
                return Err(Failure::new(Code::NOT_FOUND, "there is no such other thread"));
            }
            None => {
                let rows = threads
                    .iter()
                    .zip(1..)
                    .take(MAX_LISTED)
                    .map(|(it, number)| self.thread_row(number, it));
                Stderr.write(&text::table(rows, Stderr.width()));
                if let more @ 1.. = threads.len().saturating_sub(MAX_LISTED) {
                    Stderr
                        .println(DIM, &format!("… and {more} more. To search them: /resume WORDS"));
                }
                let prompt = "Which one? Its number, or Enter for none: ";
                let picked = self
                    .pick(prompt, "/resume ID", |it| in_range(it, threads.len().min(MAX_LISTED)));
                let Some(index) = picked.await? else { return Ok(()) };
                threads.swap_remove(index).id
            }
        };
        let target =
            MessageTarget { workspace, thread: Some(thread.clone()), choice: Default::default() };
        self.retarget(target).await?;
        self.conversation.switch_to(thread);
        self.forget_last_turn();
        self.print_recap().await
    }

    fn thread_row(&self, number: usize, thread: &ThreadInfo) -> [String; 4] {
        let is_here = self.conversation.options.folder.to_string_lossy() == thread.folder;
        let place = if is_here { String::new() } else { format!(" (in {})", thread.folder) };
        [
            number.to_string(),
            thread.id.to_string(),
            text::local_time(thread.updated),
            thread.title.clone() + &place,
        ]
    }

    /// Goes back to before a message, which is then put at the prompt. `number` counts from 1.
    pub(super) async fn rewind(
        &mut self,
        number: Option<usize>,
        forks: bool,
    ) -> Result<(), Failure> {
        let target = self.thread()?;
        let mut turns = self.app.request(OutlineThread(target.clone())).await?.turns;
        let (turn, forks) = match number {
            Some(number) => (number.saturating_sub(1), forks),
            None => {
                let rows = turns.iter().zip(1..).skip(turns.len().saturating_sub(MAX_LISTED));
                let rows = rows.map(|(it, number): (_, usize)| {
                    [number.to_string(), text::local_time(it.time), it.message.clone()]
                });
                Stderr.write(&text::table(rows, Stderr.width()));
                Stderr.println(DIM, "\"2\" goes back to before message 2, files too. \"2 fork\" starts a new thread there, and changes no file.");
                let read = |answer: &str| {
                    let number = answer.strip_suffix("fork");
                    Some((
                        in_range(
                            number.unwrap_or(answer).trim_end_matches([' ', '-']),
                            turns.len(),
                        )?,
                        forks || number.is_some(),
                    ))
                };
                let picked =
                    self.pick("Which one? Enter for none: ", "/rewind NUMBER [--fork]", read);
                let Some(picked) = picked.await? else { return Ok(()) };
                picked
            }
        };
        if forks {
            let fork = self.app.request(ForkThread { source: target.clone(), turn }).await?;
            Stderr.println(
                BOLD,
                &format!(
                    "This is now thread {fork}, from before message {}. No file changed.",
                    turn + 1
                ),
            );
            Stderr.println(DIM, &format!("To go back to the other: /resume {}", target.thread));
            self.conversation.target.thread = Some(fork);
        } else {
            let options = self.conversation.options.clone();
            let rewound = self.app.request(RewindThread { target, turn, options }).await?;
            rewound
                .undone
                .iter()
                .try_for_each(|undone| history::print_undone(self.app, undone, false))?;
            Stderr.println(BOLD, &format!("The thread is back at before message {}.", turn + 1));
            Stderr.println(
                DIM,
                &format!("The later messages are kept in thread {}.", rewound.backup),
            );
        }
        self.forget_last_turn();
        let can_edit = self.terminal.as_ref().is_some_and(|(_, can_edit)| *can_edit);
        if can_edit && turn < turns.len() && self.type_ahead.draft.is_empty() {
            self.type_ahead.draft = turns.swap_remove(turn).message;
        }
        Ok(())
    }

    /// Asks until `read` takes the answer. Returns `None` for an empty one. A script is told `form`.
    async fn pick<T>(
        &self,
        prompt: &str,
        form: &str,
        read: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, Failure> {
        let Some(answers) = self.app.answers().filter(|_| self.terminal.is_some()) else {
            Stderr.println(DIM, &format!("To choose one: {form}"));
            return Ok(None);
        };
        let mut interrupts = crate::follow::interrupts()?;
        let _prompting = output::Prompting::begin();
        loop {
            let answer = tokio::select! {
                answer = answers.answer(prompt) => answer?.unwrap_or_default(),
                _ = interrupts.recv() => {
                    Stderr.line("");
                    return Ok(None);
                }
            };
            match read(answer.trim()) {
                None if !answer.trim().is_empty() => {
                    Stderr.println(DIM, "That is not one of them.")
                }
                picked => return Ok(picked),
            }
        }
    }
}

/// Reads a number from 1 to `count`, and returns it as an index.
fn in_range(answer: &str, count: usize) -> Option<usize> {
    answer.parse::<usize>().ok()?.checked_sub(1).filter(|index| *index < count)
}
