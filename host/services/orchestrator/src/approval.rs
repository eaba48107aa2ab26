//! When a person must be asked, and asking them.

use std::path::PathBuf;

use agentos_overlay::Transaction;
use agentos_protocol::{
    Failure, Notification, ThreadId, ToolName,
    history::FileChange,
    manifest::Effect,
    tool::{Approval, Approvals, Decision, ToolCall, ToolEvent},
};
use agentos_registry::Grants;

use crate::{
    audit::{self, Check, Verdict},
    blocking,
    capabilities::Wish,
    job::{Job, Setting},
    refusal, steering,
};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Reason {
    External,
    /// It is a tool of this MCP server.
    Server(String),
    Confirm,
    Steers(String),
    /// It changes this file, which makes code run later.
    Autorun(String),
    /// It changes the notes, in a turn that has read what a stranger wrote.
    UntrustedNote,
    TooLarge,
    WideFolder,
    Interactive,
    Wishes(Wish),
}

impl Reason {
    /// Follows the tool's name.
    fn words(&self) -> String {
        match self {
            Self::External => "acts outside the sandbox, which cannot be undone".into(),
            Self::Server(name) => format!("runs in the MCP server {name}, and cannot be undone"),
            Self::Confirm => "asks to be confirmed each time".into(),
            Self::Steers(file) => format!("would change {file}, which steers later runs"),
            Self::Autorun(file) => format!("would change {file}, which can make code run later without being started"),
            Self::UntrustedNote => "would change your notes, which steer later threads, in a turn that has read a web page or an MCP result".into(),
            Self::TooLarge => "would replace too much to be undone (see limits.undo_mib)".into(),
            Self::WideFolder => "would change files while the working folder is ~ or /".into(),
            Self::Interactive => "would change files".into(),
            Self::Wishes(wish) => wish.words(),
        }
    }

    /// The grant that makes the question unnecessary, if there is one.
    fn grant<'a>(&self, job: Option<&'a Job>) -> Option<(&'a Job, Grants)> {
        let job = job?;
        let grants = match self {
            Self::External | Self::Confirm => {
                Grants { approved: vec![job.short_name().into()], ..Grants::default() }
            }
            Self::Wishes(wish) => wish.grant()?,
            _ => return None,
        };
        Some((job, grants))
    }

    fn always(&self) -> Option<&'static str> {
        match self {
            Self::External | Self::Confirm => Some("run this tool unasked from now on"),
            Self::Server(_) => Some("run this tool unasked here, until agentos exits"),
            Self::WideFolder | Self::Interactive => {
                Some("accept this tool's changes here, until agentos exits")
            }
            Self::Wishes(Wish::Host(_)) => Some("let this plugin reach that host from now on"),
            Self::Wishes(wish) => {
                wish.grant().map(|_| "allow commands that start with these words")
            }
            Self::Steers(_) | Self::Autorun(_) | Self::UntrustedNote | Self::TooLarge => None,
        }
    }
}

pub(crate) fn before_running(setting: &Setting, job: &Job) -> Option<Reason> {
    // A dry run is how to see what a confirmed change would be.
    let previewed = setting.dry_run.is_some() && job.effect == Effect::Write;
    let reason = match job.effect {
        Effect::External => Reason::External,
        _ if job.confirm && !previewed => Reason::Confirm,
        _ => return None,
    };
    (!approves(&job.plugin.config.grants, job)).then_some(reason)
}

fn approves(grants: &Grants, job: &Job) -> bool {
    grants.approved.iter().any(|tool| tool == job.short_name())
}

pub(crate) fn before_committing(
    setting: &Setting,
    job: &Job,
    transaction: &Transaction,
    changes: &[FileChange],
    too_large: bool,
) -> Option<Reason> {
    let folder = &job.mounts.folder;
    let real = setting.dry_run.is_none();
    let is_wide = || {
        let user_home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        folder.parent().is_none() || user_home.as_ref() == Some(folder)
    };
    let home = setting.orchestrator.home.root();
    let reason = match () {
        _ if changes.is_empty() => return None,
        _ if real && too_large => return Some(Reason::TooLarge),
        _ if real && let Some(reason) = outlives_the_call(setting, job, transaction) => {
            return Some(reason);
        }
        _ if setting.options.interactive => Reason::Interactive,
        _ if real && is_wide() && transaction.paths().any(|path| !path.starts_with(home)) => {
            Reason::WideFolder
        }
        _ => return None,
    };
    (!is_trusted(setting, &job.call)).then_some(reason)
}

fn outlives_the_call(setting: &Setting, job: &Job, transaction: &Transaction) -> Option<Reason> {
    let shown = |file: &PathBuf| {
        file.strip_prefix(&job.mounts.folder).unwrap_or(file).display().to_string()
    };
    let changes_notes = || transaction.paths().any(|path| path.starts_with(&job.mounts.knowledge));
    let steers = steering::instruction_file(job, transaction).map(shown).map(Reason::Steers);
    steers
        .or_else(|| steering::autorun_file(job, transaction).map(shown).map(Reason::Autorun))
        .or_else(|| {
            (setting.has_read_untrusted() && changes_notes()).then_some(Reason::UntrustedNote)
        })
}

/// A server runs for weeks, so an answer in one thread does not count in the next.
fn trust(setting: &Setting, call: &ToolCall) -> (Option<ThreadId>, ToolName) {
    (setting.caller.thread.clone(), call.tool.clone())
}

fn is_trusted(setting: &Setting, call: &ToolCall) -> bool {
    setting.orchestrator.trusted.lock().contains(&trust(setting, call))
}

/// Holds no slot and no lock while it waits.
pub(crate) async fn obtain(
    setting: &Setting,
    job: &Job,
    reason: Reason,
    changes: Vec<FileChange>,
) -> Result<(), Failure> {
    obtain_for(setting, &job.call, Some(job), reason, changes).await
}

/// A call to an MCP server has no job.
pub(crate) async fn obtain_for(
    setting: &Setting,
    call: &ToolCall,
    job: Option<&Job>,
    reason: Reason,
    changes: Vec<FileChange>,
) -> Result<(), Failure> {
    let outcome = match setting.options.approvals {
        Approvals::Approve => Ok("by --yes"),
        Approvals::Refuse => Err(nobody_to_ask(call, job, &reason)),
        Approvals::Ask => ask(setting, call, job, &reason, changes).await,
    };
    match &outcome {
        Ok(how) => audit::write(
            setting,
            call,
            Verdict::Approved(&format!("{how}: it {}", reason.words())),
        )?,
        Err(failure) => audit::note(setting, call, Verdict::Refused(Check::Approval, failure)),
    }
    outcome.map(drop)
}

fn nobody_to_ask(call: &ToolCall, job: Option<&Job>, reason: &Reason) -> Failure {
    let failure =
        Failure::denied(format!("{} {}, and there is nobody to ask", call.tool, reason.words()))
            .hint("To approve without being asked: --yes");
    match (reason.grant(job), reason) {
        (Some((job, grant)), _) => failure.hint(refusal::how_to_allow(job, |it| *it = grant)),
        (None, Reason::Server(name)) => {
            let tool = call.tool.split().map_or("", |(_, tool)| tool);
            failure
                .hint(format!("To allow it, add {tool} to mcpServers.{name}.safe in config.yaml."))
        }
        (None, _) => failure,
    }
}

async fn ask(
    setting: &Setting,
    call: &ToolCall,
    job: Option<&Job>,
    reason: &Reason,
    changes: Vec<FileChange>,
) -> Result<&'static str, Failure> {
    let Setting { context, orchestrator, .. } = setting;
    setting.out_of_the_way.cancel();
    let _turn = setting.asking.lock().await;
    if context.cancellation().is_cancelled() {
        return Err(Failure::cancelled());
    }
    let settled = match reason.grant(job) {
        Some((job, grant)) => {
            let (registry, name) = (orchestrator.registry.clone(), job.plugin.name.clone());
            let held = blocking(move || Ok(registry.get(&name)?.config.grants.clone())).await?;
            let mut both = held.clone();
            both.add(&grant);
            both == held
        }
        None => reason.always().is_some() && is_trusted(setting, call),
    };
    if settled {
        return Ok("earlier");
    }
    let mut shown = call.clone();
    setting.mask.json(&mut shown.arguments);
    let mut words = reason.words();
    setting.mask.text(&mut words);
    let approval =
        Approval { call: shown, reason: words, changes, always: reason.always().map(String::from) };
    match context.ask(ToolEvent::ApprovalRequested(approval)).await? {
        Notification::Tool(ToolEvent::ApprovalAnswered { decision: Decision::Once }) => Ok("once"),
        Notification::Tool(ToolEvent::ApprovalAnswered { decision: Decision::Always }) => {
            remember(setting, call, job, reason).await.map(|()| "always")
        }
        _ => Err(Failure::denied(format!("the user did not approve {}", call.tool))),
    }
}

async fn remember(
    setting: &Setting,
    call: &ToolCall,
    job: Option<&Job>,
    reason: &Reason,
) -> Result<(), Failure> {
    if let Some((job, grants)) = reason.grant(job) {
        let (registry, name) = (setting.orchestrator.registry.clone(), job.plugin.name.clone());
        return blocking(move || registry.grant(&name, grants)).await;
    }
    if reason.always().is_some() {
        setting.orchestrator.trusted.lock().insert(trust(setting, call));
    }
    Ok(())
}
