//! `history` and `undo`, as tools. Their names have no underscore, so no plugin's can be the same.

use agentos_bus::Context;
use agentos_protocol::{
    Code, Failure, Notification, ToolName,
    history::{HistoryEntry, ListHistory, Undo},
    manifest::{Category, Effect},
    tool::{
        ApprovalDecision, ApprovalPolicy, ApprovalRequest, CallOptions, ToolCall, ToolEvent,
        ToolInfo, ToolOutput,
    },
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::ToolFilter;
use crate::wire;

const HISTORY: &str = "history";
const UNDO: &str = "undo";
/// Few enough entries for a model's window.
const DEFAULT_HISTORY_LIMIT: usize = 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct HistoryArguments {
    limit: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct UndoArguments {
    id: Option<u64>,
    force: bool,
    dry_run: bool,
}

pub(super) fn contains(tool: &ToolName) -> bool {
    [HISTORY, UNDO].contains(&tool.as_str())
}

pub(super) fn tools() -> [ToolInfo; 2] {
    let tool = |name, description: &str, effect, properties: Value, output: Value| ToolInfo {
        name: ToolName::new(name),
        description: description.to_owned(),
        parameters: json!({"type": "object", "properties": properties, "additionalProperties": false}),
        output: Some(output),
        effect,
        category: Category::General,
        confirm: false,
        reaches_out: false,
        annotations: None,
    };
    let field = |kind: &str, description: &str| json!({"type": kind, "description": description});
    let object = |properties: Value| {
        let required: Vec<_> =
            properties.as_object().into_iter().flat_map(|it| it.keys()).collect();
        json!({"type": "object", "properties": properties, "required": required})
    };
    let list = |items: Value| json!({"type": "array", "items": items});
    let [string, integer, boolean] =
        ["string", "integer", "boolean"].map(|kind| json!({"type": kind}));
    let changes = list(object(json!({"path": string, "kind": string})));
    let entry = object(
        json!({"id": integer, "time": string, "calls": list(string.clone()), "changes": changes, "undone": boolean}),
    );
    [
        tool(
            HISTORY,
            "List the calls that changed files in the working folder, newest first, with their ids.",
            Effect::Read,
            json!({"limit": field("integer", &format!("How many. The default is {DEFAULT_HISTORY_LIMIT}."))}),
            object(json!({"entries": list(entry.clone())})),
        ),
        tool(
            UNDO,
            "Take back the last call that changed files in the working folder, or the one with this id.",
            Effect::Write,
            json!({
                "id": field("integer", "An id from history."),
                "force": field("boolean", "Overwrite edits made since. The user is asked first."),
                "dry_run": field("boolean", "Only show the diff."),
            }),
            object(
                json!({"entry": entry, "id": {"type": ["integer", "null"]}, "changes": changes}),
            ),
        ),
    ]
}

pub(super) async fn run(
    call: ToolCall,
    filter: &ToolFilter,
    options: CallOptions,
    context: &Context,
) -> Result<ToolOutput, Failure> {
    let folder = options.folder;
    let mut entries =
        filter.visible_entries(context.request(ListHistory { folder: folder.clone() }).await?);
    if call.tool.as_str() == HISTORY {
        let HistoryArguments { limit } = wire::parse(call.arguments)?;
        entries.truncate(limit.unwrap_or(DEFAULT_HISTORY_LIMIT));
        return Ok(ToolOutput::from_data(json!({"entries": entries})));
    }
    let UndoArguments { id, force, dry_run } = wire::parse(call.arguments.clone())?;
    // An id reaches any folder, and a client was given only this one.
    if let Some(id) = id.filter(|id| entries.iter().all(|entry| entry.id != *id)) {
        let problem = format!("the history of {} has no entry {id}", folder.display());
        return Err(Failure::new(Code::NOT_FOUND, problem));
    }
    let id = match id {
        None if !filter.plugins.is_empty() => Some(default_undo_entry(&entries)?),
        id => id,
    };
    let mut undo = Undo { folder, id, force, shown: None, dry_run, approvals: options.approvals };
    if force && !dry_run && options.approvals != ApprovalPolicy::Approve {
        let preview = context.request(Undo { dry_run: true, ..undo.clone() }).await?;
        undo.id = Some(preview.entry.id);
        // The approval covers no edit that is made while the question is open.
        undo.shown = Some(preview.shown.unwrap_or_default());
        let reason = match preview.overwritten.join(", ").as_str() {
            "" => "would pass over whatever it cannot restore".to_owned(),
            names => format!("would overwrite a later edit to {names}"),
        };
        let approval = ApprovalRequest {
            call,
            reason,
            changes: preview.changes,
            always: None,
            thread: None,
            form: None,
        };
        let refusal = match options.approvals {
            ApprovalPolicy::Refuse => {
                Some("a forced undo needs approval, and there is nobody to ask")
            }
            _ if is_approved(approval, context).await? => None,
            _ => Some("the user did not approve a forced undo"),
        };
        if let Some(refusal) = refusal {
            return Err(Failure::denied(refusal)
                .hint(format!("The user can run: agentos undo {} --force", preview.entry.id)));
        }
    }
    Ok(ToolOutput::from_data(json!(context.request(undo).await?)))
}

/// Returns the entry that a plain undo would take if there were no other entries.
fn default_undo_entry(entries: &[HistoryEntry]) -> Result<u64, Failure> {
    let last = entries.iter().find(|entry| entry.is_undone_by_default()).map(|entry| entry.id);
    last.ok_or_else(|| Failure::new(Code::NOT_FOUND, "these tools have changed nothing to undo"))
}

async fn is_approved(approval: ApprovalRequest, context: &Context) -> Result<bool, Failure> {
    let yes = Notification::from(ToolEvent::answered(ApprovalDecision::Once));
    Ok(context.ask(ToolEvent::ApprovalRequested(approval)).await? == yes)
}
