//! Records a call, and replays one.

mod files;
mod restore;
mod tape;

use std::{path::Path, sync::Arc};

use agentos_bus::{Context, blocking};
use agentos_confine::environment::is_secret_name;
use agentos_protocol::{
    CallId, Failure,
    change::FileChange,
    recording::{RecordCall, RecordedChange, RecordedOutcome, Recording, ReplayCall, Replayed},
    secret::Mask,
    tool::{ApprovalPolicy, CallOptions, Caller, Content, ToolCall, ToolResult},
};
use agentos_registry::Digest;
use agentos_sandbox::Mounts;
use serde_json::Value;
pub(crate) use tape::Tape;

use crate::{Orchestrator, batch, plugin_tool::mounts, request::RequestContext};

pub(crate) async fn record(
    orchestrator: Arc<Orchestrator>,
    RecordCall { call, options }: RecordCall,
    context: Context,
) -> Result<(ToolResult, Result<Recording, Failure>), Failure> {
    let request = RequestContext::new(orchestrator, context, Caller::default(), options)?;
    let mut mask = request.mask.clone();
    let plugins = request.orchestrator.plugins.enabled().await?;
    plugins.iter().flat_map(|it| &it.config.settings).for_each(|it| add_secrets(&mut mask, it));
    let tape = Arc::new(Tape::for_recording(mask));
    let result = run(&request, &tape, call.clone()).await?;
    let recording = tape.recording(call, &result);
    Ok((result, recording))
}

pub(crate) async fn replay(
    orchestrator: Arc<Orchestrator>,
    ReplayCall { recording, folder }: ReplayCall,
    context: Context,
) -> Result<Replayed, Failure> {
    // Nothing that it does reaches beyond its own files.
    let options =
        CallOptions { approvals: ApprovalPolicy::Approve, ..CallOptions::in_folder(folder) };
    let request = RequestContext::new(orchestrator, context, Caller::default(), options)?;
    let restoring = request.clone();
    let recording =
        blocking(move || restore_files(&restoring, &recording).map(|()| recording)).await?;
    let arguments = recording.arguments.clone();
    let call = ToolCall { id: CallId::random(), tool: recording.tool.clone(), arguments };
    let tape = Arc::new(Tape::for_replay(recording));
    Ok(tape.replayed(&run(&request, &tape, call).await?))
}

fn restore_files(request: &RequestContext, recording: &Recording) -> Result<(), Failure> {
    let plugin = request.orchestrator.plugins.registry.get(&recording.plugin()?)?;
    restore::restore(&recording.files, &mounts::prepare(request, &plugin)?)
}

async fn run(
    request: &RequestContext,
    tape: &Arc<Tape>,
    call: ToolCall,
) -> Result<ToolResult, Failure> {
    let request = Arc::new(RequestContext { tape: Some(tape.clone()), ..request.clone() });
    let result = batch::run_calls(&request, [call].into()).await?.pop();
    result.ok_or_else(|| Failure::failed("no result came"))
}

/// A component has no secrets but its settings, so those whose names say so count too.
fn add_secrets(mask: &mut Mask, (name, value): (&String, &Value)) {
    match value {
        Value::String(secret) if is_secret_name(name) => mask.add(secret),
        Value::Object(settings) => settings.iter().for_each(|it| add_secrets(mask, it)),
        Value::Array(items) => items.iter().for_each(|item| add_secrets(mask, (name, item))),
        _ => {}
    }
}

/// `mounts` is `None` for a call that was refused before it ran.
fn outcome(result: &ToolResult, mounts: Option<&Mounts>, mask: &Mask) -> RecordedOutcome {
    let output = result.outcome.as_ref().ok();
    let digest = |piece: &Content| match piece {
        Content::Media { base64, .. } => Some(Digest::of(base64.as_bytes()).to_string()),
        _ => None,
    };
    let mut outcome = RecordedOutcome {
        error: result.outcome.as_ref().err().map(|failure| failure.code.clone()),
        // The rest of a failure has line numbers, and the fix for this machine.
        text: match &result.outcome {
            Ok(output) => output.text(),
            Err(failure) => failure.message.lines().next().unwrap_or_default().into(),
        },
        data: output.and_then(|output| output.data.clone()),
        media: output.iter().flat_map(|output| &output.content).filter_map(digest).collect(),
        changes: result.changes.iter().filter_map(|it| change(it, mounts?, mask)).collect(),
    };
    // By their real paths, the data and the working folder may come in either order.
    outcome.changes.sort_by(|left, right| left.path.cmp(&right.path));
    mask.text(&mut outcome.text);
    outcome.data.iter_mut().for_each(|data| mask.json(data));
    outcome
}

/// Returns `None` for a change to the data of a plugin that the recorded one called.
fn change(change: &FileChange, mounts: &Mounts, mask: &Mask) -> Option<RecordedChange> {
    let mut change = change.clone();
    mask.change(&mut change);
    let path = match change.timer {
        true => "timer".into(),
        false => mounts.own_name(&mounts.folder.join(Path::new(&change.path)))?,
    };
    let hunks = change.diff.split_terminator('\n').skip_while(|line| !line.starts_with("@@"));
    Some(RecordedChange { path, kind: change.kind, diff: hunks.map(String::from).collect() })
}
