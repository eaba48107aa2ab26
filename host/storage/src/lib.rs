//! Safe ways for many processes to share plain files. It knows nothing of what is in them.

pub mod files;
pub mod jsonl;
mod lock;
pub mod rotating_log;

pub use lock::Lock;
