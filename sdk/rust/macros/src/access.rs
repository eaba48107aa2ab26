//! The word `read` or `write`, in `#[path(...)]` and `files: ...`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{
    Error, Ident, Result,
    parse::{Parse, ParseStream},
};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Read,
    Write,
}

impl Parse for Access {
    fn parse(input: ParseStream) -> Result<Self> {
        let span = input.span();
        match input.parse::<Ident>() {
            Ok(word) if word == "read" => Ok(Self::Read),
            Ok(word) if word == "write" => Ok(Self::Write),
            _ => Err(Error::new(span, "expected `read` or `write`")),
        }
    }
}

/// Returns an expression of the SDK's `Option<Access>`.
pub(crate) fn expression(access: Option<Access>) -> TokenStream {
    let variant = match access {
        None => return quote!(::core::option::Option::None),
        Some(Access::Read) => quote!(Read),
        Some(Access::Write) => quote!(Write),
    };
    quote!(::core::option::Option::Some(::agentos_sdk::__private::Access::#variant))
}
