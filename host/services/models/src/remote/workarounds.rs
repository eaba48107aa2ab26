//! Workarounds for request parameters that a model has rejected.
//!
//! Models of one provider differ in what they take, and any table of them would soon be out of
//! date. A rejection costs no tokens and says what was wrong, so the request is adjusted and sent
//! again.

use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
};

use agentos_home::config::Thinking as Level;
use agentos_protocol::{
    ToolName,
    message::{Message, Part},
    model::Complete,
    tool::Content,
};

use crate::{
    error::{ProviderError, RejectedParameter},
    request,
    responses::ReasoningOutput,
    thinking::Thinking,
};

const REFUSED_IMAGE: &str = "[An image is left out here, since the provider refused it.]";

#[derive(Clone, Default)]
pub(super) struct Workarounds {
    no_temperature: bool,
    no_thinking_with_tools: bool,
    thinking_refusals: usize,
    pub(super) reasoning_output: ReasoningOutput,
    pub(super) no_images: bool,
    pub(super) refused_images: HashSet<u64>,
    pub(super) refused_tools: Vec<ToolName>,
    /// A signature may hold only while all that came before it stays the same, so trimming the
    /// history or changing the tools voids it. Those made afterwards are good.
    invalid_signatures: HashSet<u64>,
}

impl Workarounds {
    /// Enables the workaround for the parameter that the provider rejected, if any.
    pub(super) fn learn(
        &mut self,
        error: &ProviderError,
        request: &Complete,
        is_thinking_set: bool,
    ) {
        let (ProviderError::Http { rejected: Some(rejected), .. }
        | ProviderError::InStream { rejected: Some(rejected), .. }) = error
        else {
            return;
        };
        match rejected {
            RejectedParameter::Signature => {
                let replies = request.messages.iter().filter_map(|message| match message {
                    Message::Assistant { parts, .. } => Some(parts),
                    _ => None,
                });
                self.invalid_signatures.extend(replies.flatten().filter_map(fingerprint));
            }
            RejectedParameter::Temperature => self.no_temperature = true,
            RejectedParameter::ThinkingWithTools => self.no_thinking_with_tools = true,
            RejectedParameter::Thinking if is_thinking_set => self.thinking_refusals += 1,
            RejectedParameter::Thinking | RejectedParameter::ReasoningOutput => {
                self.reasoning_output = match self.reasoning_output {
                    ReasoningOutput::Summarized => ReasoningOutput::Encrypted,
                    _ => ReasoningOutput::None,
                }
            }
            RejectedParameter::Images => self.no_images = true,
            // The provider does not say which, so they go one at a time, the newest first.
            RejectedParameter::SomeImage => {
                let images = request.messages.iter().flat_map(Message::content).rev();
                let mut images = images.filter_map(image_fingerprint);
                let newest = images.find(|it| !self.refused_images.contains(it));
                self.refused_images.extend(newest);
            }
            RejectedParameter::Tool(index) => {
                let sent = self.apply(request).tools;
                self.refused_tools.extend(sent.into_iter().nth(*index).map(|tool| tool.name));
            }
        }
    }

    pub(super) fn apply(&self, request: &Complete) -> Complete {
        let mut request = request.clone();
        request.temperature = request.temperature.filter(|_| !self.no_temperature);
        request.tools.retain(|tool| !self.refused_tools.contains(&tool.name));
        if self.no_images {
            request::remove_images(&mut request.messages);
        }
        let pieces = request.messages.iter_mut().flat_map(Message::content_mut);
        for piece in pieces.filter(|_| !self.refused_images.is_empty()) {
            if image_fingerprint(piece).is_some_and(|it| self.refused_images.contains(&it)) {
                *piece = Content::Text { text: REFUSED_IMAGE.to_owned() };
            }
        }
        let replies = request.messages.iter_mut().filter_map(|message| match message {
            Message::Assistant { parts, .. } if !self.invalid_signatures.is_empty() => Some(parts),
            _ => None,
        });
        for part in replies.flatten() {
            if fingerprint(part).is_some_and(|it| self.invalid_signatures.contains(&it))
                && let Part::Reasoning { signature, .. } | Part::Call { signature, .. } = part
            {
                *signature = None;
            }
        }
        request
    }

    /// Returns the thinking to request. A level that the user has set is never overridden.
    pub(super) fn thinking(&self, set: Option<Level>, request: &Complete) -> Option<Thinking> {
        let must_be_off = self.no_thinking_with_tools && !request.tools.is_empty();
        match set {
            Some(level) => Some(Thinking { level, refusals: self.thinking_refusals }),
            None => must_be_off.then_some(Thinking { level: Level::Off, refusals: 0 }),
        }
    }
}

fn fingerprint(part: &Part) -> Option<u64> {
    let (Part::Reasoning { signature, .. } | Part::Call { signature, .. }) = part else {
        return None;
    };
    signature.as_ref().map(digest)
}

fn image_fingerprint(piece: &Content) -> Option<u64> {
    let Content::Media { base64, .. } = piece else { return None };
    Some(digest(base64))
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
