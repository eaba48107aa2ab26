//! What tools and handlers share: a plain function, perhaps on a service's state, with a type of
//! the same name that describes it.
//!
//! Types and functions have separate namespaces, so one path or `use` reaches both.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, FnArg, Ident, ItemFn, Result, Safety, Signature, Type};

/// The attributes that Rust itself refuses on an argument.
const ARGUMENT_ATTRIBUTES: [&str; 6] = ["confirm", "doc", "glob", "path", "read_when", "state"];

/// Emits the function and its marker type. A refused function is kept too, so that one mistake
/// gives one error.
pub(crate) fn with_marker_type(mut function: ItemFn, trait_impl: TokenStream) -> TokenStream {
    for input in &mut function.sig.inputs {
        if let FnArg::Typed(input) = input {
            input
                .attrs
                .retain(|it| !ARGUMENT_ATTRIBUTES.iter().any(|mark| it.path().is_ident(mark)));
        }
    }
    let visibility = &function.vis;
    let name = &function.sig.ident;
    quote! {
        #function

        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        #visibility enum #name {}

        #trait_impl
    }
}

pub(crate) struct Function<'a> {
    name: &'a Ident,
    state: Option<&'a Type>,
    /// The arguments other than the state.
    pub(crate) inputs: Vec<&'a FnArg>,
}

impl<'a> Function<'a> {
    /// Checks the signature. `kind` is `tool` or `handler`, for error messages.
    pub(crate) fn parse(kind: &str, signature: &'a Signature) -> Result<Self> {
        if let Some(keyword) = &signature.asyncness {
            let message = format!("a {kind} cannot be async: blocking is fine here");
            return Err(Error::new_spanned(keyword, message));
        }
        if let Safety::Unsafe(keyword) = &signature.safety {
            return Err(Error::new_spanned(keyword, format!("a {kind} cannot be unsafe to call")));
        }
        if !signature.generics.params.is_empty() {
            let message = format!("a {kind} cannot be generic");
            return Err(Error::new_spanned(&signature.generics, message));
        }
        let mut function = Self { name: &signature.ident, state: None, inputs: Vec::new() };
        for (index, input) in signature.inputs.iter().enumerate() {
            match marked_as_state(input) {
                None => function.inputs.push(input),
                Some(Type::Reference(state)) if index == 0 => function.state = Some(&state.elem),
                Some(other) => {
                    let message = "#[state] goes on the first argument, a reference to the service";
                    return Err(Error::new_spanned(other, message));
                }
            }
        }
        Ok(function)
    }

    /// Emits a call that serves only to infer the return type.
    pub(crate) fn placeholder_call(&self) -> TokenStream {
        let name = self.name;
        let count = self.inputs.len() + usize::from(self.state.is_some());
        let values = vec![quote!(::agentos_sdk::__private::placeholder()); count];
        quote!(#name(#(#values),*))
    }

    /// Emits a call with `values`. `finish` turns that call into an expression of a `Result`.
    pub(crate) fn call(
        &self,
        values: impl IntoIterator<Item = TokenStream>,
        finish: impl FnOnce(TokenStream) -> TokenStream,
    ) -> TokenStream {
        let name = self.name;
        let values = values.into_iter();
        let Some(service) = self.state else { return finish(quote!(#name(#(#values),*))) };
        let state = hygienic_ident("_state");
        let result = finish(quote!(#name(#state, #(#values),*)));
        quote!(::agentos_sdk::__private::with_state::<#service, _>(|#state| #result))
    }
}

/// Returns a variable name that cannot shadow a function of the same name.
pub(crate) fn hygienic_ident(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

fn marked_as_state(input: &FnArg) -> Option<&Type> {
    let FnArg::Typed(input) = input else { return None };
    input.attrs.iter().any(|attribute| attribute.path().is_ident("state")).then_some(&*input.ty)
}
