//! Runs a native command: confined to a [`View`] of the files and a network of its own, or as it is.
//!
//! Every command is the child of a helper, which is another process of this program. The helper
//! kills it when the connection to the host closes, so no command outlives even a `kill -9`.
//!
//! All that is particular to one system is in `linux`, behind `platform::run` and
//! `platform::map_ids`. Elsewhere `unsupported` stands in, and [`spawn`] fails with
//! [`SpawnError::Unavailable`].

mod child;
pub mod environment;
mod helper;
#[cfg(target_os = "linux")]
mod linux;
mod messages;
mod unconfined;
#[cfg(not(target_os = "linux"))]
mod unsupported;
mod view;

#[cfg(target_os = "linux")]
use linux as platform;
#[cfg(not(target_os = "linux"))]
use unsupported as platform;

pub use child::{
    Child, Command, Network, Sandbox, SharedNetwork, SpawnError, Unavailable, check_folder,
    check_platform, spawn,
};
pub use helper::enable_helper_process;
pub use messages::{Attempt, Exit, Limits, Mount};
pub use view::{CacheLayers, RepositoryData, View};
