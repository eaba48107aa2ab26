//! The keys of `plugin!` that go into the manifest as they are.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{
    Error, Ident, LitBool, LitStr, Result, Token, braced, bracketed, parenthesized,
    parse::{Parse, ParseStream},
};

const SECRET_SYNTAX: &str = r#"a secret is { name: "KEY", origin: "https://HOST", send: bearer }"#;
const PLACEMENT_SYNTAX: &str = r#"expected bearer, header("NAME"), query("NAME") or basic("USER")"#;

/// Parses the value of `key` as input for `json!`. Returns `None` if `key` names no capability.
pub(crate) fn parse(key: &str, input: ParseStream) -> Result<Option<TokenStream>> {
    let items = match key {
        "models" | "cache" | "knowledge" => {
            return input.parse::<LitBool>().map(|flag| Some(quote!(#flag)));
        }
        "net" | "commands" | "calls" => {
            list(input, |item| item.parse().map(|text: LitStr| quote!(#text)))?
        }
        "publish" => list(input, topic)?,
        "secrets" => list(input, secret)?,
        _ => return Ok(None),
    };
    Ok(Some(quote!([#(#items),*])))
}

pub(crate) fn list<T>(input: ParseStream, item: fn(ParseStream) -> Result<T>) -> Result<Vec<T>> {
    let items;
    bracketed!(items in input);
    Ok(items.parse_terminated(item, Token![,])?.into_iter().collect())
}

fn topic(input: ParseStream) -> Result<TokenStream> {
    let topic: LitStr = input.parse()?;
    if !topic.value().starts_with("plugin.") {
        return Err(Error::new(topic.span(), "a published topic starts with `plugin.`"));
    }
    Ok(quote!(#topic))
}

fn secret(input: ParseStream) -> Result<TokenStream> {
    let fields;
    let braces = braced!(fields in input);
    let mut entries = fields.parse_terminated(field, Token![,])?.into_iter().collect::<Vec<_>>();
    entries.sort_by(|left, right| left.0.cmp(&right.0));
    let (keys, values): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
    if keys != ["name", "origin", "send"] {
        return Err(Error::new(braces.span.join(), SECRET_SYNTAX));
    }
    Ok(quote!({#(#keys: #values),*}))
}

fn field(input: ParseStream) -> Result<(String, TokenStream)> {
    let key = input.parse::<Ident>()?.to_string();
    input.parse::<Token![:]>()?;
    let value = match key.as_str() {
        "send" => placement(input)?,
        _ => <LitStr as Parse>::parse(input).map(|text| quote!(#text))?,
    };
    Ok((key, value))
}

fn placement(input: ParseStream) -> Result<TokenStream> {
    let word =
        input.parse::<Ident>().map_err(|error| Error::new(error.span(), PLACEMENT_SYNTAX))?;
    match word.to_string().as_str() {
        "bearer" => Ok(quote!("bearer")),
        kind @ ("header" | "query" | "basic") => {
            let inside;
            parenthesized!(inside in input);
            let name: LitStr = inside.parse()?;
            Ok(quote!({#kind: #name}))
        }
        _ => Err(Error::new(word.span(), PLACEMENT_SYNTAX)),
    }
}
