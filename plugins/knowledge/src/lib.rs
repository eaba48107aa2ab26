//! The `knowledge` plugin: the user's notes as Markdown files, and ranked search over those or any
//! other folder of text.
//!
//! The files are the truth. The cache only says where to look, and whatever a result shows was read
//! from its file during that call.

mod cache;
mod citation;
mod extract;
mod fingerprint;
mod index;
mod journal;
mod listing;
mod markdown;
mod memory;
mod note_file;
mod partial_words;
mod passages;
mod paths;
mod recent;
mod search;
mod selection;
mod semantic;
mod settings;
mod similarity;
mod standing;
#[cfg(test)]
mod tests;
mod text;
mod tokenizer;
mod tools;
mod turn_context;
mod vectors;
mod walk;

agentos_sdk::plugin! {
    worker: fingerprint::Fingerprinter,
    tools: [
        tools::remember,
        tools::update,
        tools::forget,
        tools::search,
        tools::list,
        tools::documents,
        tools::context,
    ],
    handlers: [extract::after_turn, journal::at_midnight],
    settings: settings::Settings,
    knowledge: true,
    cache: true,
    data: true,
    models: true,
    publish: ["plugin.knowledge_updated", "plugin.notice"],
}
