//! All that AgentOS needs of Unix. No other crate names a system's own API, so a port starts here.

#[cfg(not(unix))]
compile_error!("AgentOS needs Unix. On Windows, build it inside WSL.");

pub mod channel;
pub mod files;
pub mod memory;
pub mod overlayfs;
pub mod process;
pub mod rename;
pub mod shutdown;
pub mod terminal;
pub mod xattrs;
