//! Decodes, folds and pages text, for the bundled plugins.

pub mod document;
pub mod encoding;
mod fold;
pub mod page;

pub use fold::fold;
