//! Decodes and pages text, for the bundled plugins.

pub mod encoding;
pub mod page;
