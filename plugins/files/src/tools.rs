//! The tools. A small model reads their doc comments on every turn, so those stay short.

pub(crate) mod copy;
pub(crate) mod read;
pub(crate) mod search;
pub(crate) mod write;
