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
    message::{Message, Part},
    model::Complete,
};

use crate::{
    error::{ProviderError, RejectedParameter},
    thinking::Thinking,
};

#[derive(Clone, Default)]
pub(super) struct Workarounds {
    no_temperature: bool,
    no_thinking_with_tools: bool,
    alternate_thinking_form: bool,
    /// A signature may hold only while all that came before it stays the same, so trimming the
    /// history or changing the tools voids it. Those made afterwards are good.
    invalid_signatures: HashSet<u64>,
}

impl Workarounds {
    /// Enables the workaround for the parameter that the provider rejected, if any.
    pub(super) fn learn(&mut self, error: &ProviderError, request: &Complete) {
        let ProviderError::Http { rejected: Some(rejected), .. } = error else { return };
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
            RejectedParameter::Thinking => self.alternate_thinking_form = true,
        }
    }

    pub(super) fn apply(&self, request: &Complete) -> Complete {
        let mut request = request.clone();
        request.temperature = request.temperature.filter(|_| !self.no_temperature);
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
            Some(level) => Some(Thinking { level, alternate_form: self.alternate_thinking_form }),
            None => must_be_off.then_some(Thinking { level: Level::Off, alternate_form: false }),
        }
    }
}

fn fingerprint(part: &Part) -> Option<u64> {
    let (Part::Reasoning { signature, .. } | Part::Call { signature, .. }) = part else {
        return None;
    };
    let mut hasher = DefaultHasher::new();
    signature.as_ref()?.hash(&mut hasher);
    Some(hasher.finish())
}
