//! `agentos notes`.

use std::process::ExitCode;

use agentos_protocol::{Failure, model::OfferEmbeddingModel, tool::ApprovalPolicy};
use agentos_runtime::ServiceLevel;
use serde_json::{Value, json};

use super::{
    CommandResult,
    tool_data::{self, Listing},
};
use crate::{
    app::App,
    arguments::NotesCommand,
    output::{self, Stream::Stdout},
    render::personal,
};

/// Even the longest entries then fit in one call's output.
const NOTES_PER_CALL: usize = 400;

pub(super) async fn run(app: &mut App, command: Option<NotesCommand>) -> CommandResult {
    app.start(ServiceLevel::Tools).await?;
    match command.unwrap_or(NotesCommand::List { kind: None }) {
        NotesCommand::List { kind } => {
            let arguments = json!({"kind": kind, "limit": NOTES_PER_CALL});
            let listing = tool_data::list(app, "knowledge_list", arguments, usize::MAX).await?;
            print(app, &listing, "there are no such notes. To add one: agentos notes add TEXT")?
        }
        NotesCommand::Search { words, limit } => {
            if app.is_attended() && app.approvals(false, false) == ApprovalPolicy::Ask {
                app.request(OfferEmbeddingModel).await?;
            }
            let arguments = json!({"query": words.join(" ")});
            let listing = tool_data::list(app, "knowledge_search", arguments, limit.get()).await?;
            print(app, &listing, "no note matches")?
        }
        NotesCommand::Add { text, kind } => {
            let arguments = json!({"text": text.join(" "), "kind": kind});
            let added = tool_data::change(app, "knowledge_remember", arguments).await?;
            let similar = added["similar"].as_array().into_iter().flatten();
            for note in similar.filter(|_| !app.globals.json) {
                output::notice(&format!("a similar note is in {}", personal::note_line(note)));
            }
        }
        NotesCommand::Edit { note, text } => {
            change(app, "knowledge_update", json!({"entry": note, "text": text})).await?
        }
        NotesCommand::Forget { note } => {
            change(app, "knowledge_forget", json!({"entry": note.join(" ")})).await?
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn change(app: &mut App, tool: &str, arguments: Value) -> Result<(), Failure> {
    tool_data::change(app, tool, arguments).await.map(drop)
}

fn print(app: &App, listing: &Listing, if_empty: &str) -> Result<(), Failure> {
    listing.print(app, if_empty, |notes| personal::note_list(Stdout, notes))?;
    tool_data::warnings(&listing.last_page).for_each(output::notice);
    if listing.has_more {
        output::notice("more notes match. To see them, raise --limit");
    }
    Ok(())
}
