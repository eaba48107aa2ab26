//! Turns what a tool returns into content.
//!
//! `String` and `Result` are `Serialize` too, so one trait cannot tell them from data. Rust prefers
//! an inherent method to a trait's, so [`ReturnValue`] has one for each special type, and
//! [`PlainReturnValue`] takes the rest.

use std::borrow::Cow;

use serde::Serialize;

use crate::{Error, Result};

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

#[derive(Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Content {
    Text(String),
    Data(String),
    Media(Media),
}

#[doc(hidden)]
pub struct ReturnValue<T>(pub T);

impl<T, E> ReturnValue<Result<T, E>> {
    // With this bound on the impl, an unfit error would fall through and be sent as a success.
    pub fn into_result(self) -> Result<T>
    where
        E: Into<Error>,
    {
        self.0.map_err(Into::into)
    }
}

macro_rules! content {
    ($($returned:ty => $convert:expr,)*) => {$(
        impl ReturnValue<$returned> {
            pub fn content(self) -> Result<Vec<Content>> {
                let convert: fn($returned) -> Vec<Content> = $convert;
                Ok(convert(self.0))
            }
        }
    )*};
}

content! {
    () => |()| Vec::new(),
    String => |text| vec![Content::Text(text)],
    &str => |text| vec![Content::Text(text.to_owned())],
    Cow<'_, str> => |text| vec![Content::Text(text.into_owned())],
    Media => |media| vec![Content::Media(media)],
    Vec<Media> => |media| media.into_iter().map(Content::Media).collect(),
}

#[doc(hidden)]
pub trait PlainReturnValue<T> {
    fn into_result(self) -> Result<T>;

    fn content(self) -> Result<Vec<Content>>
    where
        T: Serialize;
}

impl<T> PlainReturnValue<T> for ReturnValue<T> {
    fn into_result(self) -> Result<T> {
        Ok(self.0)
    }

    fn content(self) -> Result<Vec<Content>>
    where
        T: Serialize,
    {
        let json = serde_json::to_string(&self.0)
            .map_err(|error| Error::new(format!("the result cannot be sent as JSON: {error}")))?;
        Ok(vec![Content::Data(json)])
    }
}
