//! Reads outside the working folder, which the person may allow.
//!
//! Only a plugin that may read the whole working folder gains them, and only for a path in a call's
//! arguments. So it is always the caller that chooses the path, and never the plugin.

use std::path::{Path, PathBuf};

use agentos_overlay::{AccessMode, Error, PathSet, Refusal};
use agentos_protocol::tool::{ApprovalPolicy, CallOptions};
use agentos_registry::granted_folders;

use super::{agent_policy, denials};
use crate::{plugin_tool::PluginCall, request::RequestContext};

/// These hold other processes' keys and the machine's devices, under names that do not say so.
const NEVER_OFFERED: [&str; 3] = ["/proc", "/sys", "/dev"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct OutsideRead {
    pub(crate) path: PathBuf,
    /// What an answer for the thread or for always covers: the folder that is or holds the path.
    pub(crate) scope: PathBuf,
}

impl OutsideRead {
    fn new(path: &Path) -> Self {
        let user_home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let is_wide = |it: &Path| {
            it.parent().is_none() || user_home.as_ref().is_some_and(|home| home.starts_with(it))
        };
        let parent = path.parent().filter(|parent| !path.is_dir() && !is_wide(parent));
        Self { path: path.into(), scope: parent.unwrap_or(path).into() }
    }
}

/// Adds the paths that the person has allowed for this run to a plugin's grant.
pub(crate) fn with_allowed(options: &CallOptions, mut grant: PathSet) -> PathSet {
    if !options.allowed.read.is_empty() && grant.allows(&options.folder, AccessMode::Read) {
        grant.read.extend(granted_folders(&options.allowed.read, &[], &options.folder).read);
    }
    grant
}

/// Lets the call read `path` once the person approves, if only a grant is missing. `--yes` is no
/// decision to open the rest of the disk to a model.
pub(super) fn offer(request: &RequestContext, job: &mut PluginCall, path: &Path) {
    let Err(error @ Error::Refused { refusal: Refusal::NoReadGrant, .. }) =
        job.rights.check(path, AccessMode::Read)
    else {
        return;
    };
    let folder = &request.options.folder;
    if !job.plugin.folders(folder).allows(folder, AccessMode::Read)
        || NEVER_OFFERED.iter().any(|system| path.starts_with(system))
        || path.parent().is_none()
        || agent_policy::why_not_path(request, path, false).is_some()
    {
        return;
    }
    if request.options.approvals == ApprovalPolicy::Ask {
        job.rights.grant_read(path.into());
        job.outside_reads.push(OutsideRead::new(path));
    } else {
        let failure = denials::explain(request, job, &error, Some(AccessMode::Read))
            .hint("For one run, give `run` the same --allow-read. --yes does not cover it.");
        request.report_refusal(&job.call, &failure, true);
    }
}
