//! What `agentos.lock` holds: the exact build of each plugin that is downloaded.

use std::{collections::BTreeMap, fs, path::Path};

use agentos_home::yaml;
use agentos_oci::ContentDigest;
use agentos_os::files::PermissionsExt;
use agentos_protocol::{Failure, PluginName};
use agentos_sandbox::Digest;
use agentos_storage::files::{self, PathContext};
use serde::{Deserialize, Serialize};

const HEADER: &str = "# Written by `agentos project accept`. Commit it with agentos.yaml.\n";

/// What accepting may do to the lock file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LockMode {
    /// Keeps its builds, and adds those that it lacks.
    Complete,
    /// Fails unless it is complete already.
    Locked,
    /// Takes what each source has now.
    Update,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct LockFile {
    #[serde(deserialize_with = "yaml::or_empty")]
    pub(super) plugins: BTreeMap<PluginName, LockedPlugin>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct LockedPlugin {
    /// The source as the project file spells it. The entry counts for no other.
    pub(super) source: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) digest: Option<ContentDigest>,
    pub(super) sha256: Digest,
}

impl LockFile {
    /// Returns the text that was written.
    pub(super) fn write(&self, path: &Path) -> Result<String, Failure> {
        let text = format!("{HEADER}{}", yaml::render(self, path)?);
        files::write(path, text.as_bytes())?;
        let shared = fs::Permissions::from_mode(0o666 & !agentos_os::files::umask());
        fs::set_permissions(path, shared).path_context("write", path).map(|()| text)
    }
}
