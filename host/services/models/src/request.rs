//! Brings a request into the form that every adapter starts from.

use std::mem;

use agentos_protocol::{
    ToolName,
    message::Message,
    model::Complete,
    tool::{Content, text_of},
};

use crate::tools;

/// Anthropic takes 20 images before it wants them smaller, and Mistral takes 8.
const MAX_IMAGES: usize = 20;
const MAX_MISTRAL_IMAGES: usize = 8;
const CANNOT_SEE: &str = "[An image is left out here, since you cannot see images. Say so, and do \
    not guess what it shows.]";
const TOO_MANY: &str = "[An earlier image is left out here, since a request takes only so many.]";

/// Mends the tools' schemas, and returns the tools that had to be left out.
pub(crate) fn mend_tools(request: &mut Complete) -> Vec<ToolName> {
    let mut left_out = Vec::new();
    request.tools.retain_mut(|tool| match tools::mend(&tool.parameters) {
        Some(schema) => {
            tool.parameters = schema;
            true
        }
        None => {
            left_out.push(tool.name.clone());
            false
        }
    });
    left_out
}

/// Puts the examples before the history, and the setting after the instructions.
pub(crate) fn flatten(request: &mut Complete) {
    request.messages.splice(..0, mem::take(&mut request.examples));
    let parts = [mem::take(&mut request.instructions), mem::take(&mut request.setting)];
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    request.instructions = parts.join("\n\n");
}

pub(crate) fn has_media(messages: &[Message]) -> bool {
    messages.iter().flat_map(Message::content).any(|it| matches!(it, Content::Media { .. }))
}

/// Leaves no media but images that the model takes. The rest become texts that say what they were.
pub(crate) fn fit_media(request: &mut Complete) {
    if request.model.sees_images == Some(false) {
        remove_images(&mut request.messages);
    }
    let limit =
        if request.model.model.contains("mistral") { MAX_MISTRAL_IMAGES } else { MAX_IMAGES };
    let count = images(&mut request.messages).count();
    // They go half of the limit at a time, so that most steps still find the history in the cache.
    let excess = count.saturating_sub(limit).next_multiple_of(limit / 2);
    images(&mut request.messages).take(excess).for_each(|image| *image = text(TOO_MANY));
    for pieces in request.messages.iter_mut().map(Message::content_mut) {
        agentos_images::fit_all(pieces);
        for piece in pieces.iter_mut().filter(|it| matches!(it, Content::Media { .. })) {
            if !piece.is_image() {
                let label = text_of(std::slice::from_ref(piece));
                *piece = text(&format!("{label} This kind of content cannot be shown to you."));
            }
        }
    }
}

pub(crate) fn remove_images(messages: &mut [Message]) {
    images(messages).for_each(|image| *image = text(CANNOT_SEE));
}

/// Returns whether there is an image that the model has not had a chance to answer.
pub(crate) fn has_new_image(messages: &[Message]) -> bool {
    let new = messages.iter().rev().take_while(|it| !matches!(it, Message::Assistant { .. }));
    new.flat_map(Message::content).any(Content::is_image)
}

pub(crate) fn cannot_see_notice(model: &str) -> String {
    format!("{model} cannot see images, and was told that one is left out")
}

fn images(messages: &mut [Message]) -> impl Iterator<Item = &mut Content> {
    messages.iter_mut().flat_map(Message::content_mut).filter(|piece| piece.is_image())
}

fn text(text: &str) -> Content {
    Content::Text { text: text.to_owned() }
}
