//! One argument of a tool.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{
    Attribute, Error, Expr, FnArg, GenericArgument, Pat, PathArguments, Result, Token, Type,
    ext::IdentExt, punctuated::Punctuated,
};

use crate::{access::Access, documentation::description};

pub(crate) struct Argument {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) value_type: Type,
    pub(crate) required: bool,
    pub(crate) path: Option<Access>,
    /// The values that make a call `read`, as input for `json!`.
    pub(crate) read_when: Vec<TokenStream>,
    /// A call that gives this argument is confirmed first.
    pub(crate) confirm: bool,
    /// The argument is a glob, which searches the path argument of this name.
    pub(crate) glob_in: Option<String>,
}

impl Argument {
    pub(crate) fn parse(input: &FnArg) -> Result<Self> {
        let FnArg::Typed(input) = input else {
            return Err(Error::new_spanned(input, "a tool is a free function, without `self`"));
        };
        let Pat::Ident(pattern) = &*input.pat else {
            return Err(Error::new_spanned(&input.pat, "a tool's argument needs a plain name"));
        };
        let optional = type_argument("Option", &input.ty);
        let value = optional.unwrap_or(&input.ty);
        let element = type_argument("Vec", value).unwrap_or(value);
        if matches!(element, Type::Reference(_) | Type::ImplTrait(_)) {
            let message = "a tool owns its arguments: use a type such as String, PathBuf or Vec";
            return Err(Error::new_spanned(element, message));
        }
        let path = path_access(&input.attrs)?;
        // The host translates only declared paths, so an undeclared one would fail at run time.
        if path.is_none() && last_segment("PathBuf", element).is_some() {
            let message = "say how this path is used: add #[path(read)] or #[path(write)]";
            return Err(Error::new_spanned(&input.pat, message));
        }
        if path.is_some() && last_segment("PathBuf", element).is_none() {
            let message = "#[path] needs PathBuf, Option<PathBuf> or Vec<PathBuf>";
            return Err(Error::new_spanned(&input.ty, message));
        }
        Ok(Self {
            name: pattern.ident.unraw().to_string(),
            description: description(&input.attrs)?,
            value_type: (*input.ty).clone(),
            required: optional.is_none(),
            path,
            read_when: read_when(&input.attrs)?,
            confirm: input.attrs.iter().any(|attribute| attribute.path().is_ident("confirm")),
            glob_in: glob_in(&input.attrs)?,
        })
    }
}

fn read_when(attributes: &[Attribute]) -> Result<Vec<TokenStream>> {
    let mut values = Vec::new();
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("read_when")) {
        for value in
            attribute.parse_args_with(Punctuated::<Expr, Token![,]>::parse_separated_nonempty)?
        {
            values.push(match value {
                Expr::Path(word) if word.path.is_ident("None") => quote!(null),
                other => quote!(#other),
            });
        }
    }
    Ok(values)
}

fn glob_in(attributes: &[Attribute]) -> Result<Option<String>> {
    let attribute = attributes.iter().find(|attribute| attribute.path().is_ident("glob"));
    let path = attribute.map(Attribute::parse_args::<syn::Ident>).transpose()?;
    Ok(path.map(|name| name.unraw().to_string()))
}

fn path_access(attributes: &[Attribute]) -> Result<Option<Access>> {
    let mut matching = attributes.iter().filter(|attribute| attribute.path().is_ident("path"));
    let Some(attribute) = matching.next() else { return Ok(None) };
    if let Some(second) = matching.next() {
        return Err(Error::new_spanned(second, "give one #[path]: `write` includes `read`"));
    }
    let refuse = |_| Error::new_spanned(attribute, "expected #[path(read)] or #[path(write)]");
    attribute.parse_args().map(Some).map_err(refuse)
}

/// Returns the generic arguments of `outer`, if its name is `name`.
fn last_segment<'a>(name: &str, outer: &'a Type) -> Option<&'a PathArguments> {
    match outer {
        // A type that came through `macro_rules!` is wrapped in invisible brackets.
        Type::Group(group) => last_segment(name, &group.elem),
        Type::Path(path) => {
            path.path.segments.last().filter(|last| last.ident == name).map(|last| &last.arguments)
        }
        _ => None,
    }
}

/// Returns the `T` of `wrapper<T>`.
fn type_argument<'a>(wrapper: &str, outer: &'a Type) -> Option<&'a Type> {
    let PathArguments::AngleBracketed(generics) = last_segment(wrapper, outer)? else {
        return None;
    };
    match generics.args.first()? {
        GenericArgument::Type(inner) => Some(inner),
        _ => None,
    }
}
