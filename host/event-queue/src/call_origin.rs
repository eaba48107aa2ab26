//! Where a call came from, and with what rights. A plugin that starts an agent later holds only
//! the id of such a record, so it cannot choose a folder or tools that no caller gave it.

use std::{
    fs,
    path::{Path, PathBuf},
};

use agentos_protocol::{Failure, WorkspaceName, policy::AgentPolicy, tool::Caller};
use agentos_storage::files;
use serde::{Deserialize, Serialize};

use crate::sha256_hex;

/// The place and the policies of a call to a plugin that starts agents.
#[derive(Serialize, Deserialize)]
pub struct CallOrigin {
    /// The working folder.
    pub folder: PathBuf,
    /// The workspace, unless the call came from outside any conversation.
    pub workspace: Option<WorkspaceName>,
    /// The policies that bound the call.
    pub limits: Vec<AgentPolicy>,
}

impl CallOrigin {
    /// Takes the origin of a call that is being made now.
    pub fn new(folder: &Path, caller: &Caller) -> Self {
        let workspace = caller.workspace.clone();
        let limits = caller.limits.clone();
        Self { folder: folder.into(), workspace, limits }
    }

    /// Stores the record in the folder `records`, and returns its id, which is the same for the same origin.
    pub fn save(&self, records: &Path) -> Result<String, Failure> {
        let json = serde_json::to_vec(self).map_err(Failure::failed)?;
        let id = sha256_hex(&json)[..12].to_owned();
        let path = records.join(format!("{id}.json"));
        if !path.exists() {
            files::write_new(&path, &json)?;
        }
        Ok(id)
    }

    /// Reads the record with this id, which a plugin gave and so may be anything.
    pub fn load(records: &Path, id: &str) -> Result<Self, Failure> {
        let read = || {
            let id = Some(id).filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
            serde_json::from_slice(&fs::read(records.join(format!("{id}.json"))).ok()?).ok()
        };
        read().ok_or_else(|| {
            Failure::denied(format!("the origin {id:?} is not one that the plugin was given"))
                .hint("Assign the work again, from the folder where it should run.")
        })
    }
}
