//! Decodes and pages text, for the bundled plugins.

pub mod document;
pub mod encoding;
pub mod page;
