//! When a person must be asked, and how the question is put.

use std::path::{Path, PathBuf};

use agentos_overlay::Transaction;
use agentos_protocol::{
    PluginName, ToolName, change::FileChange, host_rule::HostRule, manifest::Effect, tool::ToolCall,
};
use agentos_registry::Grants;

use super::sensitive_files;
use crate::{
    grant_checks::{PermissionRequest, outside_reads::OutsideRead},
    plugin_tool::PluginCall,
    request::RequestContext,
};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ApprovalReason {
    External,
    /// The tool belongs to this MCP server.
    McpServer(String),
    Confirm,
    /// Like `External`, for a host tool, which has no grants to keep an answer in.
    HostExternal,
    /// Like `Confirm`, for a host tool.
    HostConfirm,
    /// A host tool would do this. Only a person's answer to this very question allows it.
    Proposal(String),
    InstructionFile(String),
    /// The call changes this file, which makes code run later.
    AutorunFile(String),
    /// The call changes the notes, in a turn that has read untrusted input.
    UntrustedNote,
    /// The call adds this file, which makes its folder count as build output.
    OutputMarker(String),
    /// A command in a dry run would reach this host.
    HostInDryRun(HostRule),
    OutsideRead(OutsideRead),
    /// The call removes more from this file than its simulation did.
    BeyondPreview(String),
    TooLarge,
    WideFolder,
    Interactive,
    Permission(PermissionRequest),
}

impl ApprovalReason {
    /// Returns a phrase that follows the tool's name.
    pub(super) fn describe(&self) -> String {
        match self {
            Self::External => PermissionRequest::External.describe(),
            Self::McpServer(name) => format!("runs in the MCP server {name}, and cannot be undone"),
            Self::Confirm => "asks to be confirmed each time".into(),
            Self::HostExternal => Self::External.describe(),
            Self::HostConfirm => Self::Confirm.describe(),
            Self::Proposal(summary) => summary.clone(),
            Self::InstructionFile(file) => format!("would change {file}, which steers later runs"),
            Self::AutorunFile(file) => format!("would change {file}, which can make code run later without being started"),
            Self::UntrustedNote => "would change your notes, which steer later threads, in a turn that has read a web page or an MCP result".into(),
            Self::OutputMarker(file) => format!("would add {file}, after which commands' changes to that folder show in no diff, and no name in it is hidden from them"),
            Self::HostInDryRun(rule) => format!("would reach {rule} for real, although this is a dry run"),
            Self::OutsideRead(read) => format!("would read {}, which is outside the working folder", read.path.display()),
            Self::BeyondPreview(file) => format!("would change {file} in a way that the plan's simulation did not show"),
            Self::TooLarge => "would replace too much to be undone (see limits.undo_mib)".into(),
            Self::WideFolder => "would change files while the working folder is ~ or /".into(),
            Self::Interactive => "would change files".into(),
            Self::Permission(permission) => permission.describe(),
        }
    }

    /// Returns the grant that makes the question unnecessary, and the plugin that it is for.
    pub(super) fn grant(&self, tool: &ToolName) -> Option<(PluginName, Grants)> {
        let (plugin, name) = tool.split()?;
        let grants = match self {
            Self::External | Self::Confirm => {
                Grants { approved: vec![name.into()], ..Grants::default() }
            }
            Self::Permission(permission) => permission.grant()?,
            Self::OutsideRead(read) => {
                Grants { read: vec![read.scope.clone()], ..Grants::default() }
            }
            _ => return None,
        };
        Some((plugin, grants))
    }

    /// Returns what the answer "always" would mean, if it is on offer.
    pub(super) fn always(&self) -> Option<String> {
        let meaning = match self {
            Self::External | Self::Confirm => "run this tool unasked from now on",
            Self::McpServer(_) => "run this tool unasked here, until agentos exits",
            Self::HostExternal | Self::HostConfirm => {
                "run this tool unasked here, until the program exits"
            }
            Self::WideFolder | Self::Interactive => {
                "accept this tool's changes here, until agentos exits"
            }
            Self::Permission(PermissionRequest::Host(_)) => {
                "let this plugin reach that host from now on"
            }
            Self::Permission(permission @ PermissionRequest::Command(_)) => {
                permission.prefix().map(|_| "allow commands that start with these words")?
            }
            Self::Permission(permission) => {
                return Some(format!("`{} …` in this folder", permission.prefix()?));
            }
            Self::OutsideRead(read) => {
                return Some(format!("let this plugin read {} from now on", read.scope.display()));
            }
            Self::InstructionFile(_)
            | Self::AutorunFile(_)
            | Self::OutputMarker(_)
            | Self::HostInDryRun(_)
            | Self::BeyondPreview(_)
            | Self::UntrustedNote
            | Self::Proposal(_)
            | Self::TooLarge => return None,
        };
        Some(meaning.into())
    }

    /// Returns what the answer "thread" would mean, if it is on offer.
    pub(super) fn in_thread(&self) -> Option<String> {
        match self {
            Self::OutsideRead(read) => Some(format!("{} in this thread", read.scope.display())),
            _ => Some(format!("`{} …` in this thread", self.thread_prefix()?)),
        }
    }

    /// Returns the first words of the commands that can be allowed for one thread.
    pub(super) fn thread_prefix(&self) -> Option<String> {
        match self {
            Self::Permission(permission @ PermissionRequest::ShellCommand { .. }) => {
                permission.prefix()
            }
            _ => None,
        }
    }
}

pub(crate) fn before_running(request: &RequestContext, job: &PluginCall) -> Option<ApprovalReason> {
    // A dry run is how to see what a confirmed change would be.
    let previewed = request.dry_run.is_some() && job.effect() == Effect::Write;
    let reason = match job.effect() {
        Effect::External => ApprovalReason::External,
        _ if job.confirm && !previewed => ApprovalReason::Confirm,
        _ => return None,
    };
    (!approves(&job.plugin.config.grants, job)).then_some(reason)
}

fn approves(grants: &Grants, job: &PluginCall) -> bool {
    grants.approved.iter().any(|tool| tool == job.short_name())
}

/// The call whose changes are judged.
pub(crate) struct CommitSubject<'a> {
    pub(crate) call: &'a ToolCall,
    pub(crate) folder: &'a Path,
    /// The paths that it was scheduled to write.
    pub(crate) writes: &'a [PathBuf],
    /// Its plugin's data folder.
    pub(crate) data: Option<&'a Path>,
    pub(crate) knowledge: &'a Path,
}

pub(crate) fn before_committing(
    request: &RequestContext,
    job: &PluginCall,
    transaction: &Transaction,
    changes: &[FileChange],
    too_large: bool,
) -> Option<ApprovalReason> {
    let subject = CommitSubject {
        call: &job.call,
        folder: &job.mounts.folder,
        writes: &job.footprint.paths.write,
        data: Some(job.data()),
        knowledge: &job.mounts.knowledge,
    };
    for_changes(request, &subject, transaction, changes, too_large)
}

pub(crate) fn for_changes(
    request: &RequestContext,
    subject: &CommitSubject<'_>,
    transaction: &Transaction,
    changes: &[FileChange],
    too_large: bool,
) -> Option<ApprovalReason> {
    let folder = subject.folder;
    let real = request.dry_run.is_none();
    let is_wide = || {
        let user_home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        folder.parent().is_none() || user_home.as_deref() == Some(folder)
    };
    let home = request.orchestrator.home.root();
    let reason = match () {
        _ if changes.is_empty() => return None,
        _ if real && too_large => return Some(ApprovalReason::TooLarge),
        _ if real && let Some(reason) = outlives_the_call(request, subject, transaction) => {
            return Some(reason);
        }
        _ if let Some(preview) = &request.options.previewed
            && let Some(change) = changes.iter().find(|it| it.removes_more_than(preview)) =>
        {
            return Some(ApprovalReason::BeyondPreview(change.path.clone()));
        }
        _ if request.reviews_changes() => ApprovalReason::Interactive,
        _ if real && is_wide() && transaction.paths().any(|path| !path.starts_with(home)) => {
            ApprovalReason::WideFolder
        }
        _ => return None,
    };
    (!request.orchestrator.trust.is_approved(request, subject.call)).then_some(reason)
}

fn outlives_the_call(
    request: &RequestContext,
    subject: &CommitSubject<'_>,
    transaction: &Transaction,
) -> Option<ApprovalReason> {
    let shown =
        |file: &Path| file.strip_prefix(subject.folder).unwrap_or(file).display().to_string();
    let changes_notes = || transaction.paths().any(|path| path.starts_with(subject.knowledge));
    let steers = sensitive_files::instruction_file(subject, transaction)
        .map(shown)
        .map(ApprovalReason::InstructionFile);
    steers
        .or_else(|| {
            sensitive_files::autorun_file(subject, transaction)
                .map(shown)
                .map(ApprovalReason::AutorunFile)
        })
        .or_else(|| transaction.output_marker().map(shown).map(ApprovalReason::OutputMarker))
        .or_else(|| {
            (request.orchestrator.trust.has_untrusted_input(request) && changes_notes())
                .then_some(ApprovalReason::UntrustedNote)
        })
}
