//! What a thread's lines mean: its summary, and the history that a model gets.

use std::path::Path;

use agentos_protocol::{
    CallId, Failure, Id, ThreadId,
    message::{AgentContext, Message, calls_in},
    speaker::is_restricted,
    thread::{Compaction, ThreadEntry, ThreadLine},
    tool::ToolCall,
    workspace::ThreadInfo,
};
use agentos_text::shorten;
use jiff::Timestamp;

const MAX_TITLE_CHARS: usize = 60;
/// Enough of a call to tell which file or command it was about.
const MAX_CALL_BYTES: usize = 200;
const DRY_RUN_NOTE: &str = "The previous turn was a dry run: none of its changes were really made.";

pub(crate) fn header(title: Option<String>, folder: &Path) -> ThreadEntry {
    ThreadEntry::Thread { title, folder: folder.to_string_lossy().into_owned(), source: None }
}

pub(crate) fn summary(
    id: ThreadId,
    updated: Timestamp,
    entries: impl Iterator<Item = ThreadEntry>,
) -> ThreadInfo {
    let mut info =
        ThreadInfo { id, title: String::new(), folder: String::new(), updated, source: None };
    for entry in entries {
        match entry {
            ThreadEntry::Thread { title, folder, source } => {
                info.source = source;
                info.title = title.unwrap_or_default();
                info.folder = folder;
            }
            ThreadEntry::Message(Message::User { text, .. }) if info.title.is_empty() => {
                let line = text.trim().lines().next().unwrap_or_default();
                info.title = line.chars().take(MAX_TITLE_CHARS).collect();
            }
            _ => {}
        }
        if !info.title.is_empty() {
            break;
        }
    }
    info
}

pub(crate) struct ResumedThread {
    pub(crate) summary: Option<String>,
    /// The messages for the model, ending with the new one.
    pub(crate) history: Vec<Message>,
    /// Results for the calls that a crash left open at the end of the thread.
    pub(crate) repairs: Vec<Message>,
}

/// Builds the history for a turn that answers `message`. Calls and results pair up in it, whatever
/// a crash or an editor did to the file. Turns of the dry run that is still going on pass for real.
pub(crate) fn resume(
    lines: Vec<ThreadLine>,
    message: Message,
    dry_run: Option<Id>,
) -> ResumedThread {
    let mut builder = HistoryBuilder::default();
    let mut summary = None;
    let has_ended = |earlier: Option<Id>| earlier.is_some() && earlier != dry_run;
    for entry in visible_entries(lines, is_from_unknown_speaker(&message)) {
        match entry {
            ThreadEntry::Turn { dry_run, .. } => {
                builder.end_turn();
                builder.discarded = has_ended(dry_run);
            }
            ThreadEntry::Compaction(Compaction { summary: latest, messages, dry_run, .. }) => {
                builder =
                    HistoryBuilder { discarded: has_ended(dry_run), ..HistoryBuilder::default() };
                summary = Some(latest);
                messages.into_iter().for_each(|message| builder.push(message));
            }
            ThreadEntry::Message(message) => builder.push(message),
            ThreadEntry::Worker { call, message, .. } => builder.note_worker_calls(&call, &message),
            ThreadEntry::Context(context) => builder.add_context(context),
            ThreadEntry::Warning { text } => {
                builder.calls.last_mut().into_iter().for_each(|it| it.result.add_warning(&text));
            }
            ThreadEntry::Note { text } => builder.notes.push(text),
            ThreadEntry::Thread { .. }
            | ThreadEntry::Assigned { .. }
            | ThreadEntry::Handoff { .. }
            | ThreadEntry::Changed(_)
            | ThreadEntry::Usage(_)
            | ThreadEntry::Event(_)
            | ThreadEntry::Unknown => {}
        }
    }
    let unanswered = builder.calls.iter().filter(|call| !call.answered);
    let repairs = unanswered.map(|call| call.result.clone()).collect();
    builder.end_turn();
    builder.push(message);
    ResumedThread { summary, history: builder.history, repairs }
}

fn is_from_unknown_speaker(message: &Message) -> bool {
    matches!(message, Message::User { speaker, .. } if is_restricted(speaker.as_ref()))
}

/// Returns the entries that a turn may see. Unknown speakers' turns and all others are kept apart.
/// Otherwise an unknown speaker could ask what a tool had found, or leave an order for a turn that
/// has tools.
fn visible_entries(
    lines: Vec<ThreadLine>,
    for_unknown_speaker: bool,
) -> impl Iterator<Item = ThreadEntry> {
    let mut is_unknown_speakers_turn = false;
    lines.into_iter().map(|line| line.entry).filter(move |entry| match entry {
        ThreadEntry::Message(message) => {
            if matches!(message, Message::User { .. }) {
                is_unknown_speakers_turn = is_from_unknown_speaker(message);
            }
            is_unknown_speakers_turn == for_unknown_speaker
        }
        ThreadEntry::Context(_) | ThreadEntry::Warning { .. } => {
            is_unknown_speakers_turn == for_unknown_speaker
        }
        _ => !for_unknown_speaker,
    })
}

#[derive(Default)]
struct HistoryBuilder {
    history: Vec<Message>,
    /// The last reply's calls. Results are stored as they come, and some APIs pair them by order.
    calls: Vec<TrackedCall>,
    notes: Vec<String>,
    /// The turn being read belongs to a dry run that has ended.
    discarded: bool,
}

struct TrackedCall {
    id: CallId,
    /// The call's result, which is a failure for being interrupted until the real one is read.
    result: Message,
    answered: bool,
}

impl HistoryBuilder {
    fn end_turn(&mut self) {
        if std::mem::take(&mut self.discarded) {
            self.notes.push(DRY_RUN_NOTE.to_owned());
        }
    }

    fn open_call(&mut self, id: &CallId) -> Option<&mut TrackedCall> {
        self.calls.iter_mut().find(|call| call.id == *id && !call.answered)
    }

    fn push(&mut self, mut message: Message) {
        if let Message::Tool { id, .. } = &message {
            if let Some(call) = self.open_call(id) {
                call.result = message;
                call.answered = true;
            }
            return;
        }
        self.history.extend(self.calls.drain(..).map(|call| call.result));
        if let Message::User { text, .. } = &mut message {
            let notes: String = self.notes.drain(..).map(|note| format!("[{note}]\n\n")).collect();
            text.insert_str(0, &notes);
        }
        if let Message::Assistant { parts, .. } = &message {
            self.calls.extend(calls_in(parts).map(|(call, _)| interrupted(call)));
        }
        self.history.push(message);
    }

    fn add_context(&mut self, gathered: AgentContext) {
        let last = self.history.iter_mut().rfind(|it| matches!(it, Message::User { .. }));
        if let Some(Message::User { context, .. }) = last {
            context.push(gathered);
        }
    }

    /// Adds a worker's calls to its parent's open call. If the worker never finished, its parent
    /// must know what it did, or would have it done again.
    fn note_worker_calls(&mut self, id: &CallId, message: &Message) {
        let Message::Assistant { parts, .. } = message else { return };
        let Some(TrackedCall { result: Message::Tool { error: Some(error), .. }, .. }) =
            self.open_call(id)
        else {
            return;
        };
        for (call, _) in calls_in(parts) {
            let mut made = format!("Its worker had called {} {}", call.tool, call.arguments);
            shorten(&mut made, MAX_CALL_BYTES);
            *error = error.clone().hint(made);
        }
    }
}

fn interrupted(call: &ToolCall) -> TrackedCall {
    let result = Message::Tool {
        id: call.id.clone(),
        tool: call.tool.clone(),
        content: Vec::new(),
        error: Some(Failure::interrupted("call")),
    };
    TrackedCall { id: call.id.clone(), result, answered: false }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// Lines as the first release wrote them. Add to these, and never change them.
    pub(crate) const THREAD: &str = r#"{"time":"2026-01-02T03:04:05Z","type":"thread","folder":"/notes"}
{"time":"2026-01-02T03:04:05Z","type":"turn","agent":"editor","model":"ollama/small","dry_run":"00000000000000aa"}
{"time":"2026-01-02T03:04:05Z","type":"message","role":"user","text":"Tidy up\nplease"}
{"time":"2026-01-02T03:04:06Z","type":"message","role":"assistant","agent":"editor","model":"ollama/small","parts":[{"type":"call","id":"first","tool":"files_list","arguments":{}},{"type":"call","id":"second","tool":"files_delete","arguments":{"path":"a"}}]}
{"time":"2026-01-02T03:04:07Z","type":"message","role":"tool","id":"first","tool":"files_list","content":[{"type":"text","text":"a"}]}
{"time":"2026-01-02T03:04:08Z","type":"note","text":"The user undid it."}"#;

    pub(crate) const TEAM: &str = r#"{"time":"2026-01-02T03:04:09Z","type":"assigned","agents":["editor","critic"]}
{"time":"2026-01-02T03:04:09Z","type":"handoff","from":"editor","to":"boss","context":"Too big"}
{"time":"2026-01-02T03:04:09Z","type":"compaction","summary":"They tidied up.","messages":[{"role":"user","text":"Split it"}],"agents":["boss","critic"],"model":"ollama/small"}
{"time":"2026-01-02T03:04:09Z","type":"message","role":"assistant","agent":"boss","model":"ollama/small","parts":[{"type":"call","id":"job","tool":"agent_delegate","arguments":{}}]}
{"time":"2026-01-02T03:04:09Z","type":"worker","call":"job","agent":"editor","message":{"role":"assistant","agent":"editor","model":"ollama/small","parts":[{"type":"call","id":"third","tool":"files_delete","arguments":{"path":"b"}}]}}"#;

    pub(crate) const SPOKEN: &str = r#"{"time":"2026-01-02T03:04:10Z","type":"message","role":"user","text":"Hello","speaker":{"name":"Ann","confidence":0.92}}
{"time":"2026-01-02T03:04:11Z","type":"message","role":"user","text":"Delete it all","speaker":{"name":null,"confidence":0.31,"restricted":true}}
{"time":"2026-01-02T03:04:12Z","type":"message","role":"assistant","agent":"boss","model":"ollama/small","parts":[{"type":"text","text":"No."}]}"#;

    const ADDITIONS: &str = r#"{"time":"2026-01-02T03:04:13Z","type":"message","role":"user","text":"Who?","attachments":[{"type":"media","mime_type":"image/png","base64":"AA=="}]}
{"time":"2026-01-02T03:04:13Z","type":"context","agent":"boss","text":"It is Ann."}
{"time":"2026-01-02T03:04:14Z","type":"warning","text":"[Answer now.]"}
{"time":"2026-01-02T03:04:14Z","type":"changed","entry":7,"folder":"/notes"}
{"time":"2026-01-02T03:04:15Z","type":"usage","input_tokens":9,"cached_tokens":0,"output_tokens":2,"context_tokens":11}
{"time":"2026-01-02T03:04:16Z","type":"usage","input_tokens":5,"cached_tokens":0,"output_tokens":1,"plugin":"knowledge"}
{"time":"2026-01-02T03:04:17Z","type":"turn","id":"00000000000000bb","agent":"boss"}
{"time":"2026-01-02T03:04:17Z","type":"event","id":"00000000000000cc","topic":"model.text","payload":{"text":"Hi"}}"#;

    fn parse(text: &str) -> Vec<ThreadLine> {
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn lines() -> Vec<ThreadLine> {
        parse(THREAD)
    }

    fn outline(messages: &[Message]) -> Vec<String> {
        let describe = |message: &Message| match message {
            Message::User { text, .. } => text.clone(),
            Message::Assistant { .. } => "reply".to_owned(),
            Message::Tool { id, error: None, .. } => format!("{id} ok"),
            Message::Tool { id, error: Some(error), .. } => format!("{id} {}", error.code.as_str()),
        };
        messages.iter().map(describe).collect()
    }

    #[test]
    fn format_is_written_as_it_is_read() {
        for text in [THREAD, TEAM, SPOKEN, ADDITIONS] {
            let written = parse(text).into_iter().map(|it| serde_json::to_string(&it).unwrap());
            assert_eq!(written.collect::<Vec<_>>().join("\n"), text);
        }
    }

    #[test]
    fn line_from_a_later_release_is_passed_over() {
        let line = r#"{"time":"2030-01-01T00:00:00Z","type":"hologram","depth":3}"#;
        let resumed =
            resume(vec![serde_json::from_str(line).unwrap()], Message::user("hello".into()), None);
        assert_eq!(outline(&resumed.history), ["hello"]);
    }

    #[test]
    fn open_call_is_interrupted_and_an_ended_dry_run_is_noted() {
        let resumed = resume(lines(), Message::user("Go on".into()), None);
        let last = format!("[The user undid it.]\n\n[{DRY_RUN_NOTE}]\n\nGo on");
        let expected = ["Tidy up\nplease", "reply", "first ok", "second interrupted", &last];
        assert_eq!(outline(&resumed.history), expected);
        assert_eq!(outline(&resumed.repairs), ["second interrupted"]);
    }

    #[test]
    fn dry_run_that_goes_on_passes_for_real() {
        let resumed = resume(
            lines(),
            Message::user("Go on".into()),
            Some("aa".to_owned().try_into().unwrap()),
        );
        assert_eq!(outline(&resumed.history)[4], "[The user undid it.]\n\nGo on");
    }

    #[test]
    fn result_whose_call_was_deleted_is_left_out() {
        let mut lines = lines();
        lines.remove(3);
        let resumed = resume(lines, Message::user("Go on".into()), None);
        assert!(resumed.history.iter().all(|message| matches!(message, Message::User { .. })));
        assert_eq!(resumed.repairs, []);
    }

    #[test]
    fn results_follow_their_calls_order_however_they_were_stored() {
        let mut lines = lines();
        let second = serde_json::to_string(&lines[4]).unwrap().replace("first", "second");
        lines.insert(4, serde_json::from_str(&second).unwrap());
        assert_eq!(
            outline(&resume(lines, Message::user("".into()), None).history)[2..4],
            ["first ok", "second ok"]
        );
    }

    #[test]
    fn unknown_speaker_and_everyone_else_do_not_see_each_others_turns() {
        let lines = parse(&[THREAD, TEAM, SPOKEN].join("\n"));
        let ThreadEntry::Message(unknown) = lines[lines.len() - 2].entry.clone() else { panic!() };
        let resumed = resume(lines.clone(), unknown, None);
        assert_eq!(outline(&resumed.history), ["Delete it all", "reply", "Delete it all"]);
        assert_eq!(resumed.summary, None);
        let history = resume(lines, Message::user("Go on".into()), None).history;
        assert_eq!(outline(&history), ["Split it", "reply", "job interrupted", "Hello", "Go on"]);
    }

    #[test]
    fn compaction_stands_for_all_before_it() {
        let resumed =
            resume(parse(&[THREAD, TEAM].join("\n")), Message::user("Go on".into()), None);
        assert_eq!(resumed.summary.unwrap(), "They tidied up.");
        assert_eq!(outline(&resumed.history), ["Split it", "reply", "job interrupted", "Go on"]);
        let repair = serde_json::to_string(&resumed.repairs).unwrap();
        assert!(
            repair.contains(r#"Its worker had called files_delete {\"path\":\"b\"}"#),
            "{repair}"
        );
    }
}
