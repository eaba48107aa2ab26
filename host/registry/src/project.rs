//! A repository's `agentos.yaml`: reviewing it, accepting it, and the grants that it brings.

mod accept;
mod file;
mod grants;
mod local_files;
mod lock;
mod review;

pub use accept::{PluginChange, ProjectCandidate};
pub use lock::LockMode;
pub use review::{ProjectPlugin, ProjectReview};
