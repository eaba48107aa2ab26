//! Joins fragments into calls. Servers omit, repeat and misnumber both ids and indexes, so
//! neither decides alone.

use serde_json::Value;

use super::SIGNATURE_FIELD;
use crate::{
    fault::Fault,
    stream::{Draft, MOST_CALLS, RawCall},
};

struct Open {
    id: Option<String>,
    index: Option<u64>,
    call: RawCall,
    /// It began with the previous call's id, index and name. Unless arguments follow, it was
    /// only that call's last fragment.
    may_be_echo: bool,
}

#[derive(Default)]
pub(super) struct Calls(Vec<Open>);

impl Calls {
    pub(super) fn push(&mut self, fragment: &Value, draft: &mut Draft) -> Result<(), Fault> {
        let id = fragment["id"].as_str().filter(|id| !id.is_empty());
        let index = fragment["index"].as_u64();
        let signature = fragment.get(SIGNATURE_FIELD).filter(|value| !value.is_null()).cloned();
        let piece = RawCall { signature, ..RawCall::read(fragment) };
        if piece.size() == 0 && id.is_none() {
            return Ok(());
        }
        draft.charge(piece.size())?;

        let mut may_be_echo = false;
        if let Some(Open { call, .. }) = self.find(id, index, &piece) {
            let named_again = !piece.name.is_empty() && !call.name.is_empty();
            may_be_echo = named_again && piece.name == call.name;
            if !named_again || (may_be_echo && !is_whole(&call.arguments)) {
                if call.name.is_empty() {
                    call.name = piece.name;
                }
                call.arguments.push_str(&piece.arguments);
                call.signature = call.signature.take().or(piece.signature);
                return Ok(());
            }
        }
        if self.0.len() == MOST_CALLS {
            return Err(Fault::TooLarge);
        }
        draft.charge(id.map_or(0, str::len))?;
        self.0.push(Open { id: id.map(str::to_owned), index, call: piece, may_be_echo });
        Ok(())
    }

    /// Adds the calls to the draft, and returns the id that the server gave each.
    pub(super) fn finish(self, draft: &mut Draft) -> Vec<Option<String>> {
        let is_echo = |open: &Open| open.may_be_echo && open.call.arguments.is_empty();
        let calls = self.0.into_iter().filter(|open| !is_echo(open));
        calls.filter_map(|open| draft.add_call(open.call).then_some(open.id)).collect()
    }

    /// The latest call that nothing in the fragment contradicts.
    fn find(&mut self, id: Option<&str>, index: Option<u64>, piece: &RawCall) -> Option<&mut Open> {
        let same_id = |open: &Open| id.is_none() || open.id.as_deref() == id;
        let same_index = |open: &Open| index.zip(open.index).is_none_or(|(new, old)| new == old);
        let exact = self.0.iter().rposition(|open| same_id(open) && same_index(open));
        // A stray index cannot open a call that has no name.
        let loose = || self.0.iter().rposition(same_id).filter(|_| piece.name.is_empty());
        let position = exact.or_else(loose)?;
        self.0.get_mut(position)
    }
}

/// The cheap test comes first, since some servers repeat the name in every fragment.
fn is_whole(arguments: &str) -> bool {
    arguments.trim_end().ends_with('}') && serde_json::from_str::<Value>(arguments).is_ok()
}
