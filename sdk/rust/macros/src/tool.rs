//! Expands `#[tool]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Error, Ident, ItemFn, Result, Signature, ext::IdentExt, spanned::Spanned};

use crate::{
    access::{self, Access},
    argument::Argument,
    documentation::description,
    function::{self, Function},
    tool_options::ToolOptions,
};

pub(crate) fn expand(options: TokenStream, function: ItemFn) -> TokenStream {
    let tool = describe(options, &function).unwrap_or_else(Error::into_compile_error);
    let name = &function.sig.ident;
    let trait_impl = quote! {
        impl ::agentos_sdk::__private::IsTool for #name {
            const TOOL: ::agentos_sdk::__private::Tool = { #tool };
        }
    };
    function::with_marker_type(function, trait_impl)
}

fn describe(options: TokenStream, item: &ItemFn) -> Result<TokenStream> {
    let options = ToolOptions::parse(options)?;
    let signature = &item.sig;
    let function = Function::parse("tool", signature)?;
    let name = tool_name(&options, &signature.ident)?;
    let effect = options.effect.as_deref().unwrap_or("write");
    let category = options.category.as_deref().unwrap_or("general");
    let confirm = options.confirm;
    let description = description(&item.attrs)?;

    let mut arguments = Vec::new();
    for input in &function.inputs {
        let argument = Argument::parse(input)?;
        if effect == "read" && argument.path == Some(Access::Write) {
            let message = "a `read` tool cannot write: use #[tool] or #[path(read)]";
            return Err(Error::new_spanned(input, message));
        }
        arguments.push(argument);
    }
    let parameters = arguments.iter().map(parameter);
    let output = output_schema(&function);
    let call = call(&function, signature, &arguments);
    let extend_manifest = extend_manifest(&arguments, &options);
    Ok(quote! {
        ::agentos_sdk::__private::Tool {
            name: #name,
            description: #description,
            effect: #effect,
            category: #category,
            confirm: #confirm,
            parameters: &[#(#parameters),*],
            output: #output,
            extend_manifest: #extend_manifest,
            call: #call,
        }
    })
}

fn tool_name(options: &ToolOptions, function: &Ident) -> Result<String> {
    let (name, span) = match &options.name {
        Some(name) => (name.value(), name.span()),
        None => (function.unraw().to_string(), function.span()),
    };
    let allowed = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-');
    if name.is_empty() || !name.chars().all(allowed) {
        return Err(Error::new(span, "a tool's name has ASCII letters, digits, `_` and `-`"));
    }
    Ok(name)
}

fn parameter(argument: &Argument) -> TokenStream {
    let Argument { name, description, value_type, required, path, .. } = argument;
    let path = access::expression(*path);
    quote! {
        ::agentos_sdk::__private::Parameter {
            name: #name,
            description: #description,
            required: #required,
            path: #path,
            schema: ::agentos_sdk::__private::schema_of::<#value_type>,
        }
    }
}

/// Returns a closure that adds the rarer keys to the tool's entry in the manifest.
fn extend_manifest(arguments: &[Argument], options: &ToolOptions) -> TokenStream {
    let marked = arguments.iter().filter(|argument| !argument.read_when.is_empty());
    let steps = marked.map(|Argument { name, read_when, .. }| {
        quote!(_entry["read_when"][#name] = ::agentos_sdk::json!([#(#read_when),*]);)
    });
    let confirmed: Vec<_> = arguments.iter().filter(|it| it.confirm).map(|it| &it.name).collect();
    let confirm = (!confirmed.is_empty())
        .then(|| quote!(_entry["confirm_when"] = ::agentos_sdk::json!([#(#confirmed),*]);));
    let on_demand = options.on_demand.then(|| quote!(_entry["on_demand"] = true.into();));
    let context = options.context.then(|| quote!(_entry["context"] = true.into();));
    let globs = arguments.iter().filter_map(|Argument { name, glob_in, .. }| {
        glob_in.as_ref().map(|path| quote!(_entry["globs"][#name] = #path.into();))
    });
    quote!(|_entry| { #(#steps)* #(#globs)* #confirm #context #on_demand })
}

/// Returns a closure that derives the `output` schema from the return type.
fn output_schema(function: &Function) -> TokenStream {
    let call = function.placeholder_call();
    quote! {
        || {
            use ::agentos_sdk::__private::{NotResult as _, WithSchema as _, WithoutSchema as _};
            ::agentos_sdk::__private::ReturnType::of(|| #call).ok_type().output_schema()
        }
    }
}

/// Returns a closure from the JSON arguments to the tool's content.
fn call(function: &Function, signature: &Signature, arguments: &[Argument]) -> TokenStream {
    let given = function::hygienic_ident("_arguments");
    let values = arguments.iter().map(|Argument { name, value_type, required, .. }| {
        quote!(#given.get::<#value_type>(#name, #required)?)
    });
    // A result that cannot be sent is reported at the return type.
    let content = function.call(values, |call| {
        quote_spanned! {signature.output.span()=>
            ::agentos_sdk::__private::ReturnValue(
                ::agentos_sdk::__private::ReturnValue(#call).into_result()?
            ).into_content()
        }
    });
    quote! {
        |#given| {
            use ::agentos_sdk::__private::PlainReturnValue as _;
            #content
        }
    }
}
