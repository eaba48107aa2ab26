//! Records a call, and replays one.

mod files;
mod restore;
mod secrets;
mod tape;

use std::{path::Path, sync::Arc};

use agentos_bus::{Context, blocking};
use agentos_protocol::{
    CallId, Failure, ToolName,
    change::FileChange,
    recording::{RecordCall, RecordedChange, RecordedOutcome, Recording, ReplayCall, Replayed},
    secret::Mask,
    tool::{ApprovalPolicy, CallOptions, Caller, Content, ToolCall, ToolResult},
};
use agentos_registry::{Digest, Plugin};
use agentos_sandbox::Mounts;
pub(crate) use tape::Tape;

use crate::{Orchestrator, batch, plugin_tool::mounts, request::RequestContext};

pub(crate) async fn record(
    orchestrator: Arc<Orchestrator>,
    RecordCall { call, options, unmasked }: RecordCall,
    context: Context,
) -> Result<(ToolResult, Result<Recording, Failure>), Failure> {
    let request = RequestContext::new(orchestrator, context, Caller::default(), options)?;
    let mask = mask_for(&request, &call, unmasked).await?;
    let tape = Arc::new(Tape::for_recording(mask));
    let result = run(&request, &tape, call.clone()).await?;
    let recording = tape.recording(call, &result);
    Ok((result, recording))
}

/// Covers the stored secrets, the arguments, and the settings of each plugin that may run.
async fn mask_for(
    request: &RequestContext,
    call: &ToolCall,
    mut unmasked: Vec<String>,
) -> Result<Mask, Failure> {
    let mut mask = request.mask.clone();
    let plugins = request.orchestrator.plugins.enabled().await?;
    let owner = call.tool.split().and_then(|(name, _)| plugins.iter().find(|it| it.name == name));
    let may_run = |plugin: &&Arc<Plugin>| {
        let is_callable = |owner: &Plugin| {
            let mut tools = plugin.manifest.tools.iter();
            tools.any(|it| owner.calls(&ToolName::join(&plugin.name, &it.name)) == [true, true])
        };
        owner.is_some_and(|owner| owner.name == plugin.name || is_callable(owner))
    };
    for plugin in plugins.iter().filter(may_run) {
        secrets::add(&mut mask, &plugin.config.settings, &unmasked);
    }
    // As arguments, these say what to look up.
    unmasked.extend(["key".into(), "keys".into()]);
    call.arguments.as_object().into_iter().for_each(|it| secrets::add(&mut mask, it, &unmasked));
    Ok(mask)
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
