//! Making, building and trying plugin projects, with nothing but the binary and a toolchain.
//!
//! No SDK is published anywhere. The binary carries them, and each build puts its own in the
//! project's `.agentos/`, so a project always matches the host that builds it.

mod activity;
mod agent_tools;
mod develop;
mod embedded;
mod language;
mod project;
mod python_plugin;
mod recordings;
mod sources;
mod template;
mod toolchain;
mod wit_docs;

pub use agent_tools::agent_tools;
pub use develop::{Development, Report};
pub use language::Language;
pub use project::Project;
pub use python_plugin::{PYTHON_PLUGIN, build_python_plugin};
pub use recordings::{
    Mismatch, check_replaceable, find_recordings, read_recording, write_recording,
};
pub use toolchain::missing_compiler;
pub use wit_docs::add_doc_comments;
