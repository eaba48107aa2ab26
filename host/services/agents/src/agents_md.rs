//! The part of the system prompt that comes from AGENTS.md files.

use agentos_protocol::{
    Failure,
    tool::{AgentsMd, ReadAgentsMd},
};

use crate::turn_context::TurnContext;

/// The files go with every request, so their total size is bounded.
const MAX_BYTES: usize = 32 << 10;

/// Returns a paragraph for each file, outermost first. One that cannot be used is reported, and the
/// turn goes on without it.
pub(crate) async fn paragraphs(turn: &TurnContext) -> Result<Vec<String>, Failure> {
    let files = turn.context.request(ReadAgentsMd { folder: turn.options.folder.clone() }).await?;
    let limit = agentos_text::size(MAX_BYTES as u64);
    let mut room = MAX_BYTES;
    let mut paragraphs = Vec::new();
    // The nearest file is the most particular, and has the first claim on the room.
    for AgentsMd { path, text } in files.into_iter().rev() {
        let mut text = text.unwrap_or_else(|failure| {
            turn.notify(Failure::failed(format!("{path} was left out")).hint(failure).message);
            String::new()
        });
        if text.len() > room {
            turn.notify(match room {
                MAX_BYTES => format!("only the first {limit} of {path} are used"),
                _ => format!(
                    "{path} is cut short, since the AGENTS.md files may have {limit} in all"
                ),
            });
            agentos_text::shorten(&mut text, room);
        }
        let is_used = room > 0 && !text.trim().is_empty();
        room = room.saturating_sub(text.len());
        if is_used {
            let source = match path.starts_with("..") {
                true => format!("{path}, whose paths are from its own folder,"),
                false => format!("The working folder's {path}"),
            };
            paragraphs
                .insert(0, format!("{source} says:\n<AGENTS.md>\n{}\n</AGENTS.md>", text.trim()));
        }
    }
    Ok(paragraphs)
}
