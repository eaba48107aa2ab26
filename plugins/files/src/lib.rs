//! The `files` plugin.
//!
//! The host cleans path arguments, confines a call to them, and commits its writes together or not
//! at all. So the tools write in place, and simply return an error when they cannot finish.

mod chunk_reader;
mod document;
mod entry_details;
mod errors;
mod exact_replace;
#[cfg(test)]
#[path = "../../../tests/fuzz/driver.rs"]
mod fuzz_driver;
mod glob_filter;
mod ignore_rules;
mod image;
mod legacy_text;
mod line_range;
mod listing;
mod passed_over;
mod regex_replace;
mod search;
#[cfg(test)]
mod tests;
mod text;
mod text_file;
mod tools;
mod walk;
mod windows_1252;

agentos_sdk::plugin! {
    tools: [
        tools::read::read,
        tools::write::write,
        tools::write::edit,
        tools::write::append,
        tools::read::list,
        tools::search::glob,
        tools::search::grep,
        tools::search::replace,
        tools::write::r#move,
        tools::write::delete,
        tools::copy::copy,
        tools::copy::mkdir,
    ],
    worker: search::CandidateFinder,
}
