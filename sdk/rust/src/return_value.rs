//! Turns what a tool returns into content.
//!
//! `String` and `Result` are `Serialize` too, so one trait cannot tell them from data. Rust prefers
//! an inherent method to a trait's, so [`ReturnValue`] has one for each special type, and
//! [`PlainReturnValue`] takes the rest.

use std::borrow::Cow;

use serde::Serialize;

use crate::{Error, Media, Output, Result, host};

#[derive(Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Content {
    Text(String),
    Data(String),
    Media(Media),
}

impl Content {
    fn data(value: &impl Serialize) -> Result<Self> {
        host::to_json("the result", value).map(Self::Data)
    }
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

impl<T> ReturnValue<Output<T>> {
    pub fn into_content(self) -> Result<Vec<Content>>
    where
        T: Serialize,
    {
        // Empty text is sent too, or the model would be shown the data in its place.
        let Output { text, data, media } = self.0;
        let shown = [Content::Text(text)].into_iter().chain(media.into_iter().map(Content::Media));
        Ok(shown.chain([Content::data(&data)?]).collect())
    }
}

macro_rules! content_without_data {
    ($($returned:ty => $convert:expr,)*) => {$(
        impl ReturnValue<$returned> {
            pub fn into_content(self) -> Result<Vec<Content>> {
                let convert: fn($returned) -> Vec<Content> = $convert;
                Ok(convert(self.0))
            }
        }

        impl crate::return_type::ReturnType<$returned> {
            pub fn output_schema(self) -> Option<serde_json::Value> {
                None
            }
        }
    )*};
}

content_without_data! {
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

    fn into_content(self) -> Result<Vec<Content>>
    where
        T: Serialize;
}

impl<T> PlainReturnValue<T> for ReturnValue<T> {
    fn into_result(self) -> Result<T> {
        Ok(self.0)
    }

    fn into_content(self) -> Result<Vec<Content>>
    where
        T: Serialize,
    {
        Ok(vec![Content::data(&self.0)?])
    }
}
