//! The types that a tool can return besides text and plain data.

/// Text for the model, with data for programs.
///
/// The model and `agentos call` get only the text. Plans, the API, MCP clients and
/// `agentos call --json` also get the data, whose schema is the tool's `output` in the manifest.
///
/// ```
/// use agentos_sdk::{Output, data, tool};
///
/// #[data]
/// struct Count {
///     words: usize,
/// }
///
/// /// Count the words in a text.
/// #[tool(read)]
/// fn count(text: String) -> Output<Count> {
///     let words = text.split_whitespace().count();
///     Output::new(format!("{words} words"), Count { words })
/// }
/// # fn main() { assert_eq!(count("a b".into()).data.words, 2); }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output<T> {
    /// The text that the model reads.
    pub text: String,
    /// The data that programs read.
    pub data: T,
    /// Images or other media, which a model is shown after the text.
    pub media: Vec<Media>,
}

impl<T> Output<T> {
    /// Creates a result from the model's text and the data.
    pub fn new(text: impl Into<String>, data: T) -> Self {
        Self { text: text.into(), data, media: Vec::new() }
    }

    /// Adds an image or other media.
    #[must_use]
    pub fn with_media(mut self, media: Media) -> Self {
        self.media.push(media);
        self
    }
}

/// An image, a sound or another file, as a tool's result.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Media {
    /// The MIME type, such as `image/png`.
    pub mime_type: String,
    /// The file's contents.
    pub bytes: Vec<u8>,
}

impl Media {
    /// Creates media of a type such as `image/png`.
    pub fn new(mime_type: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { mime_type: mime_type.into(), bytes: bytes.into() }
    }
}
