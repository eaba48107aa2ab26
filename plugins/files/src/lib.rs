//! The `files` plugin.
//!
//! The host cleans path arguments, confines a call to them, and commits its writes together or not
//! at all. So the tools write in place, and simply return an error when they cannot finish.

mod document;
mod failure;
mod filter;
mod ignores;
mod page;
mod reader;
mod report;
mod search;
mod splice;
mod substitution;
#[cfg(test)]
mod tests;
mod text;
mod tools;
mod walk;

use tools::{browsing, changing, searching};

agentos_sdk::plugin! {
    tools: [
        browsing::read,
        changing::write,
        changing::edit,
        browsing::list,
        searching::glob,
        searching::grep,
        searching::replace,
        changing::r#move,
        changing::delete,
    ],
}
