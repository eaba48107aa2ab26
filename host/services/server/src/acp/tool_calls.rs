//! Calls as the editor shows them, from their start to their result.

use std::{collections::HashMap, sync::Arc};

use agent_client_protocol_schema::v1::{
    self as acp, ToolCallStatus, ToolCallUpdateFields, ToolKind,
};
use agentos_protocol::{
    CallId,
    tool::{Content, ToolCall, ToolResult},
};
use agentos_text::shorten;

use super::{changes, markdown, session::Session};

/// The limit on what is shown of a result, or of a command's output so far. The model gets it all.
const MAX_OUTPUT_BYTES: usize = 16 << 10;
const MAX_SUBJECT_BYTES: usize = 200;
/// The first of these arguments that a call has goes into its title.
const SUBJECTS: [&str; 8] = ["command", "pattern", "query", "url", "path", "from", "task", "title"];

pub(super) struct ToolCalls {
    session: Arc<Session>,
    pub(super) is_dry_run: bool,
    /// The calls only try out a plan.
    pub(super) is_simulating: bool,
    open: HashMap<acp::ToolCallId, OpenCall>,
}

#[derive(Default)]
struct OpenCall {
    /// The end of what its command has printed.
    output: String,
    has_started: bool,
    is_allowed: bool,
}

impl ToolCalls {
    pub(super) fn new(session: Arc<Session>, is_dry_run: bool) -> Self {
        Self { session, is_dry_run, is_simulating: false, open: HashMap::new() }
    }

    pub(super) fn start(&mut self, call: &ToolCall) {
        let id = self.announce(call, ToolCallStatus::InProgress);
        self.open.entry(id).or_default().has_started = true;
    }

    /// Returns the call whole, as a permission request has it.
    pub(super) fn await_approval(
        &mut self,
        call: &ToolCall,
        content: Vec<acp::ToolCallContent>,
    ) -> acp::ToolCallUpdate {
        self.announce(call, ToolCallStatus::Pending);
        self.describe(call).content(content).status(ToolCallStatus::Pending).into()
    }

    /// Shows something as a call that is none, since only a call can ask or show progress.
    pub(super) fn open_placeholder(
        &mut self,
        id: acp::ToolCallId,
        title: &str,
        content: Vec<acp::ToolCallContent>,
    ) -> acp::ToolCallUpdate {
        self.open.insert(id.clone(), OpenCall::default());
        let call = acp::ToolCall::new(id, title);
        self.session.update(acp::SessionUpdate::ToolCall(call.clone()));
        call.content(content).into()
    }

    /// A call that has started may go on after a refusal, as a command does without a host.
    pub(super) fn note_answer(&mut self, id: &acp::ToolCallId, is_allowed: bool) {
        let Some(call) = self.open.get_mut(id) else { return };
        call.is_allowed = is_allowed;
        let goes_on = is_allowed || call.has_started;
        let status = if goes_on { ToolCallStatus::InProgress } else { ToolCallStatus::Failed };
        self.update(id, ToolCallUpdateFields::new().status(status));
    }

    pub(super) fn add_output(&mut self, id: &CallId, text: &str) {
        let id = protocol_id(id);
        let Some(OpenCall { output, .. }) = self.open.get_mut(&id) else { return };
        output.push_str(text);
        output.extend((!text.ends_with('\n')).then_some('\n'));
        output.drain(..output.ceil_char_boundary(output.len().saturating_sub(MAX_OUTPUT_BYTES)));
        let content = vec![markdown::block("", output).into()];
        self.update(&id, ToolCallUpdateFields::new().content(content));
    }

    pub(super) fn show_progress(&self, id: &acp::ToolCallId, text: &str) {
        if self.open.contains_key(id) {
            let fields = ToolCallUpdateFields::new().status(ToolCallStatus::InProgress);
            self.update(id, fields.content(vec![markdown::block("", text).into()]));
        }
    }

    pub(super) fn end(&mut self, call: &ToolCall, result: &ToolResult) {
        let id = protocol_id(&call.id);
        if !self.open.contains_key(&id) {
            self.announce(call, ToolCallStatus::Pending);
        }
        let output = self.open.remove(&id).unwrap_or_default().output;
        let mut fields = ToolCallUpdateFields::new();
        let mut content = Vec::new();
        if !result.changes.is_empty() && self.label().is_some() {
            content.push(changes::not_made(&result.changes).into());
        } else if !result.changes.is_empty() {
            content = changes::made(&result.changes, &self.session.cwd);
            fields = fields.locations(changes::locations(&result.changes, &self.session.cwd));
        }
        let mut text = result.text();
        shorten(&mut text, MAX_OUTPUT_BYTES);
        // A call that fails gives no result, so what it printed is all that there is.
        if result.outcome.is_err() {
            text.insert_str(0, &output);
        }
        content.extend((!text.is_empty()).then(|| markdown::block("", &text).into()));
        let pieces = result.outcome.iter().flat_map(|output| &output.content);
        content.extend(pieces.filter_map(image).map(acp::ToolCallContent::from));
        let has_succeeded = result.outcome.as_ref().is_ok_and(|output| !output.reports_failure());
        self.update(&id, fields.status(final_status(has_succeeded)).content(content));
    }

    /// Ends a call that has no result, and takes away any diff that it was proposed with.
    pub(super) fn close(&mut self, id: &acp::ToolCallId, has_succeeded: bool) {
        if self.open.remove(id).is_some() {
            let fields = ToolCallUpdateFields::new().status(final_status(has_succeeded));
            self.update(id, fields.content(Vec::new()));
        }
    }

    /// Ends every open call. One that a script made is asked about, but has no events of its own.
    pub(super) fn close_all(&mut self) {
        let ended = |(id, call): (&acp::ToolCallId, &OpenCall)| {
            (id.clone(), call.is_allowed && !call.has_started)
        };
        for (id, has_succeeded) in self.open.iter().map(ended).collect::<Vec<_>>() {
            self.close(&id, has_succeeded);
        }
    }

    /// Gives a call this status, and tells the editor of it first if it is new.
    fn announce(&mut self, call: &ToolCall, status: ToolCallStatus) -> acp::ToolCallId {
        let id = protocol_id(&call.id);
        if self.open.contains_key(&id) {
            self.update(&id, ToolCallUpdateFields::new().status(status));
        } else {
            self.open.insert(id.clone(), OpenCall::default());
            self.session.update(acp::SessionUpdate::ToolCall(self.describe(call).status(status)));
        }
        id
    }

    fn update(&self, id: &acp::ToolCallId, fields: ToolCallUpdateFields) {
        let update = acp::ToolCallUpdate::new(id.clone(), fields);
        self.session.update(acp::SessionUpdate::ToolCallUpdate(update));
    }

    /// Returns what starts the title of a call whose changes will not land.
    fn label(&self) -> Option<&'static str> {
        self.is_simulating.then_some("Simulated: ").or(self.is_dry_run.then_some("Dry run: "))
    }

    fn describe(&self, call: &ToolCall) -> acp::ToolCall {
        let name = call.tool.as_str();
        // A model can make up any name.
        let is_plain = name.chars().all(|it| it.is_alphanumeric() || matches!(it, '_' | '-'));
        let mut title = self.label().unwrap_or_default().to_owned();
        title += &if is_plain { name.to_owned() } else { markdown::span(name) };
        if let Some(subject) = SUBJECTS.iter().find_map(|key| call.arguments[key].as_str()) {
            let mut subject = subject.to_owned();
            shorten(&mut subject, MAX_SUBJECT_BYTES);
            title += &format!(" {}", markdown::span(&subject));
        }
        let kind = match kind_of(name) {
            ToolKind::Edit | ToolKind::Delete | ToolKind::Move if self.label().is_some() => {
                ToolKind::Other
            }
            kind => kind,
        };
        let read = call.arguments["path"].as_str().filter(|_| name == "files_read");
        let read = read.map(|path| acp::ToolCallLocation::new(self.session.cwd.join(path)));
        acp::ToolCall::new(protocol_id(&call.id), title)
            .name(name)
            .kind(kind)
            .locations(Vec::from_iter(read))
            .raw_input(call.arguments.clone())
    }
}

pub(super) fn protocol_id(id: &CallId) -> acp::ToolCallId {
    acp::ToolCallId::new(id.as_str())
}

pub(super) fn image(piece: &Content) -> Option<acp::ContentBlock> {
    let Content::Media { mime_type, base64 } = piece else { return None };
    piece.is_image().then(|| acp::ContentBlock::Image(acp::ImageContent::new(base64, mime_type)))
}

fn final_status(has_succeeded: bool) -> ToolCallStatus {
    if has_succeeded { ToolCallStatus::Completed } else { ToolCallStatus::Failed }
}

/// The kind only chooses an icon and a layout, so other plugins' tools go without.
fn kind_of(tool: &str) -> ToolKind {
    match tool.split_once('_').unwrap_or_default() {
        ("files", "read" | "list") | ("git", _) => ToolKind::Read,
        ("files", "glob" | "grep") | ("web" | "knowledge", "search") => ToolKind::Search,
        ("files", "delete") => ToolKind::Delete,
        ("files", "move") => ToolKind::Move,
        ("files", _) => ToolKind::Edit,
        ("shell" | "python", _) => ToolKind::Execute,
        ("web", _) => ToolKind::Fetch,
        _ => ToolKind::Other,
    }
}
