//! The home: the plain files that every `agentos` process shares, and safe ways to use them.

pub mod config;
pub mod files;
pub mod inbox;
pub mod json;
pub mod jsonl;
mod layout;
pub mod log;
pub mod secrets;
pub mod text;
pub mod yaml;

pub use layout::{Home, STARTER_AGENTS};
