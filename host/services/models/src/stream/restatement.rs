//! Some servers send again what they have sent: each piece with all before it, or the whole at the end.

use std::borrow::Cow;

use agentos_text::json;
use serde_json::Value;

/// A shorter text might really be said twice.
const MIN_RESTATED_BYTES: usize = 8;

/// What a piece of text adds.
pub(crate) enum TextUpdate<'a> {
    Append(Cow<'a, str>),
    /// The pieces so far were each the whole text, and this one takes their place.
    Replace(&'a str),
}

#[derive(Default)]
pub(crate) struct TextPieces {
    text: String,
    count: usize,
    /// The length of the last piece, for as long as each has begun with the one before.
    growing_length: Option<usize>,
    is_cumulative: bool,
    /// The last piece was all the text again. It counts only if more follows.
    is_repeat_held: bool,
}

impl TextPieces {
    pub(crate) fn push<'a>(&mut self, piece: &'a str) -> TextUpdate<'a> {
        if piece.is_empty() {
            return TextUpdate::Append(piece.into());
        }
        if std::mem::take(&mut self.is_repeat_held) {
            let released = format!("{}{piece}", self.text);
            self.text.push_str(&released);
            return TextUpdate::Append(released.into());
        }
        let last = self.growing_length.map(|length| &self.text[self.text.len() - length..]);
        let grows = self.count == 0
            || last.is_some_and(|it| piece.len() > it.len() && piece.starts_with(it));
        self.growing_length = grows.then_some(piece.len());
        self.count += 1;
        match piece.strip_prefix(&self.text) {
            Some(rest) if self.is_cumulative => {
                self.text.push_str(rest);
                TextUpdate::Append(rest.into())
            }
            Some("") if self.count > 2 && piece.len() >= MIN_RESTATED_BYTES => {
                self.is_repeat_held = true;
                self.growing_length = None;
                TextUpdate::Append("".into())
            }
            _ if grows && self.count > 2 && piece.contains(char::is_alphabetic) => {
                self.is_cumulative = true;
                piece.clone_into(&mut self.text);
                TextUpdate::Replace(piece)
            }
            _ => {
                self.text.push_str(piece);
                TextUpdate::Append(piece.into())
            }
        }
    }
}

/// A call's arguments, in the pieces that they came in.
#[derive(Default)]
pub(crate) struct ArgumentPieces {
    joined: String,
    /// Where each piece that could begin an object does.
    starts: Vec<usize>,
    count: usize,
}

impl From<String> for ArgumentPieces {
    fn from(whole: String) -> Self {
        let mut pieces = Self::default();
        pieces.push(&whole);
        pieces
    }
}

impl ArgumentPieces {
    pub(crate) fn push(&mut self, piece: &str) {
        if piece.trim_start().starts_with('{') {
            self.starts.push(self.joined.len());
        }
        self.count += usize::from(!piece.is_empty());
        self.joined.push_str(piece);
    }

    pub(crate) fn text(&self) -> &str {
        &self.joined
    }

    pub(crate) fn is_in_pieces(&self) -> bool {
        self.count > 1
    }

    /// Returns whether the pieces joined are an object. The cheap test comes first, since some
    /// servers make this be asked for every fragment.
    pub(crate) fn is_complete(&self) -> bool {
        self.joined.trim_end().ends_with('}') && json::parse(&self.joined).is_ok()
    }

    /// Returns the arguments, or `None` if they are cut off or are no one value.
    pub(crate) fn value(&self) -> Option<Value> {
        json::parse(&self.joined).ok().or_else(|| self.is_in_pieces().then(|| self.restated())?)
    }

    /// Returns the object that the pieces give more than once. Nothing that was sent may be missing
    /// from it, so two different objects give none.
    fn restated(&self) -> Option<Value> {
        let mut values = serde_json::Deserializer::from_str(&self.joined).into_iter::<Value>();
        let says_something =
            |value: &Value| !value.is_null() && value.as_object().is_none_or(|it| !it.is_empty());
        if let Ok(mut whole) = values.by_ref().collect::<Result<Vec<_>, _>>() {
            let last = whole.last()?.clone();
            whole.retain(says_something);
            whole.dedup();
            return Some(whole.pop().unwrap_or(last))
                .filter(|it| it.is_object() && whole.is_empty());
        }
        let (earlier, last) = self.joined.split_at(*self.starts.last()?);
        let compact = |text: &str| text.split_whitespace().collect::<String>();
        let whole = compact(last);
        let ends = self.starts.iter().skip(1);
        let mut attempts =
            self.starts.iter().zip(ends).map(|(start, end)| &self.joined[*start..*end]);
        let is_restated = whole.starts_with(&compact(earlier))
            || (self.starts[0] == 0 && attempts.all(|it| whole.starts_with(&compact(it))));
        // `{"a":` and then `{"a":1}` may as well be nested arguments that were cut off.
        json::parse(last).ok().filter(|_| {
            is_restated && (self.starts.len() > 2 || !earlier.trim_end().ends_with([':', '[']))
        })
    }
}
