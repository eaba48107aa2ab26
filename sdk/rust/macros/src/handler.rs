//! Expands `#[on]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{
    Error, Ident, ItemFn, LitStr, Result, Token,
    parse::{ParseStream, Parser},
    spanned::Spanned,
};

use crate::function::{self, Function};

pub(crate) fn expand(options: TokenStream, function: ItemFn) -> TokenStream {
    let handler = describe(options, &function).unwrap_or_else(Error::into_compile_error);
    let name = &function.sig.ident;
    let trait_impl = quote! {
        impl ::agentos_sdk::__private::IsHandler for #name {
            const HANDLER: ::agentos_sdk::__private::Handler = { #handler };
        }
    };
    function::with_marker_type(function, trait_impl)
}

fn describe(options: TokenStream, item: &ItemFn) -> Result<TokenStream> {
    let (topic, effect) = topic_and_effect.parse2(options)?;
    let function = Function::parse("handler", &item.sig)?;
    if function.inputs.len() != 1 {
        return Err(Error::new_spanned(&item.sig.ident, "a handler takes one `Event`"));
    }
    let event = function::hygienic_ident("_event");
    let call = function.call([quote!(#event)], |call| {
        quote_spanned!(item.sig.output.span()=> ::agentos_sdk::__private::ReturnValue(#call).into_result())
    });
    Ok(quote! {
        ::agentos_sdk::__private::Handler {
            topic: #topic,
            effect: #effect,
            call: |#event| {
                use ::agentos_sdk::__private::PlainReturnValue as _;
                #call
            },
        }
    })
}

fn topic_and_effect(input: ParseStream) -> Result<(LitStr, String)> {
    let example = r#"expected a topic, such as #[on("plugin.task_created")] or #[on("timer")]"#;
    let topic = input.parse().map_err(|error| Error::new(error.span(), example))?;
    if input.is_empty() {
        return Ok((topic, "write".to_owned()));
    }
    input.parse::<Token![,]>()?;
    let effect: Ident = input.parse()?;
    if !["read", "write", "external"].iter().any(|known| effect == known) {
        return Err(Error::new(effect.span(), "expected read, write or external"));
    }
    Ok((topic, effect.to_string()))
}
