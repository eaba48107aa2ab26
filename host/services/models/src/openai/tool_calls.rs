//! Joins fragments into calls. Servers omit, repeat and misnumber both ids and indexes, so
//! neither decides alone.

use serde_json::Value;

use super::SIGNATURE_FIELD;
use crate::{
    error::ProviderError,
    stream::{CompletionBuilder, MAX_TOOL_CALLS, RawToolCall},
};

struct PartialToolCall {
    id: Option<String>,
    index: Option<u64>,
    call: RawToolCall,
    /// True if the call began with the previous call's id, index and name. Unless arguments follow,
    /// it was only that call's last fragment.
    may_be_echo: bool,
}

impl PartialToolCall {
    /// Returns whether this is `earlier` sent again whole, with no id or with a new one.
    fn restates(&self, earlier: &Self) -> bool {
        let lacks_id = earlier.id.is_some() && self.id.is_none();
        let has_its_index = self.index.zip(earlier.index).is_none_or(|(new, old)| new == old);
        (lacks_id || (earlier.call.arguments.is_in_pieces() && has_its_index))
            && !self.call.arguments.is_in_pieces()
            && self.call.is_like(&earlier.call)
    }
}

#[derive(Default)]
pub(super) struct ToolCallAccumulator(Vec<PartialToolCall>);

impl ToolCallAccumulator {
    pub(super) fn push(
        &mut self,
        fragment: &Value,
        builder: &mut CompletionBuilder,
    ) -> Result<(), ProviderError> {
        let id = fragment["id"].as_str().filter(|id| !id.is_empty());
        let index = fragment["index"].as_u64();
        let piece = read_with_signature(fragment);
        if piece.size() == 0 && id.is_none() {
            return Ok(());
        }
        builder.count_bytes(piece.size())?;

        let mut may_be_echo = false;
        if let Some(PartialToolCall { call, .. }) = self.find(id, index, &piece) {
            let named_again = !piece.name.is_empty() && !call.name.is_empty();
            may_be_echo = named_again && piece.name == call.name;
            // Some servers open a call with `{}`, before they know its arguments.
            let is_open =
                || (id.is_some() && call.arguments.text() == "{}") || !call.arguments.is_complete();
            if !named_again || (may_be_echo && is_open()) {
                if call.name.is_empty() {
                    call.name = piece.name;
                }
                call.arguments.push(piece.arguments.text());
                call.signature = call.signature.take().or(piece.signature);
                return Ok(());
            }
        }
        if self.0.len() == MAX_TOOL_CALLS {
            return Err(ProviderError::TooLarge);
        }
        builder.count_bytes(id.map_or(0, str::len))?;
        self.0.push(PartialToolCall { id: id.map(str::to_owned), index, call: piece, may_be_echo });
        Ok(())
    }

    /// Adds the calls to the builder, and returns the id that the server gave each.
    pub(super) fn finish(self, builder: &mut CompletionBuilder) -> Vec<Option<String>> {
        let mut kept: Vec<PartialToolCall> = Vec::new();
        for partial in self.0 {
            let is_echo = partial.may_be_echo
                && matches!(
                    (partial.call.arguments.text(), &partial.id),
                    ("", _) | ("{}", Some(_))
                );
            match kept.iter_mut().find(|earlier| partial.restates(earlier)) {
                Some(PartialToolCall { call, .. }) => {
                    call.signature = call.signature.take().or(partial.call.signature);
                }
                None if is_echo => {}
                None => kept.push(partial),
            }
        }
        let calls = kept.into_iter();
        calls.filter_map(|partial| builder.add_call(partial.call).then_some(partial.id)).collect()
    }

    /// Adds the calls of a whole message, or completes those that fragments have begun.
    pub(super) fn merge_whole(&mut self, calls: &[Value]) -> Result<(), ProviderError> {
        let mut unmatched: Vec<_> = (0..self.0.len()).collect();
        for whole in calls {
            let call = read_with_signature(whole);
            let is_begun = |known: &RawToolCall| {
                known.name == call.name
                    && (known.id == call.id || known.id.is_empty() || call.id.is_empty())
                    && (known.arguments.text() == "{}" || known.arguments.value().is_none())
            };
            let found = unmatched.iter().position(|index| {
                let known = &self.0[*index].call;
                known.is_like(&call) || is_begun(known)
            });
            match found.map(|position| unmatched.remove(position)) {
                Some(index) => self.0[index].call.arguments = call.arguments,
                None if self.0.len() == MAX_TOOL_CALLS => return Err(ProviderError::TooLarge),
                None => {
                    let id = Some(call.id.clone()).filter(|id| !id.is_empty());
                    self.0.push(PartialToolCall { id, index: None, call, may_be_echo: false });
                }
            }
        }
        Ok(())
    }

    /// Finds the latest call that nothing in the fragment contradicts.
    fn find(
        &mut self,
        id: Option<&str>,
        index: Option<u64>,
        piece: &RawToolCall,
    ) -> Option<&mut PartialToolCall> {
        let same_id = |partial: &PartialToolCall| id.is_none() || partial.id.as_deref() == id;
        let same_index = |partial: &PartialToolCall| {
            index.zip(partial.index).is_none_or(|(new, old)| new == old)
        };
        let exact = self.0.iter().rposition(|partial| same_id(partial) && same_index(partial));
        // A stray index cannot open a call that has no name.
        let loose = || self.0.iter().rposition(same_id).filter(|_| piece.name.is_empty());
        let position = exact.or_else(loose)?;
        self.0.get_mut(position)
    }
}

fn read_with_signature(call: &Value) -> RawToolCall {
    let signature = call.get(SIGNATURE_FIELD).filter(|value| !value.is_null()).cloned();
    RawToolCall { signature, ..RawToolCall::read(call) }
}
