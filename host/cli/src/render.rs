//! Turns values into text. Nothing here writes.

pub(crate) mod calls;
pub(crate) mod diff;
pub(crate) mod explain;
pub(crate) mod markdown;
pub(crate) mod models;
pub(crate) mod personal;
pub(crate) mod text;
pub(crate) mod voice;
