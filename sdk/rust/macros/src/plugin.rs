//! Expands `plugin!`.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{
    Error, Ident, LitBool, LitStr, Path, Result, Token,
    parse::{Parse, ParseStream},
    spanned::Spanned,
};

use crate::{
    access::{self, Access},
    capabilities::{self, list},
};

const KEYS: &str = "tools, handlers, service, worker, name, version, description, files, data, net, \
                    secrets, publish, models, commands, calls, cache, knowledge, settings";

#[derive(Default)]
struct PluginOptions {
    tools: Vec<Path>,
    handlers: Vec<Path>,
    service: Option<Path>,
    worker: Option<Path>,
    settings: Option<Path>,
    name: Option<LitStr>,
    version: Option<LitStr>,
    description: Option<LitStr>,
    files: Option<Access>,
    data: bool,
    capabilities: Vec<(String, TokenStream)>,
}

impl Parse for PluginOptions {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut plugin = Self::default();
        let mut seen = Vec::new();
        while !input.is_empty() {
            let key: Ident = input.parse()?;
            if seen.contains(&key) {
                return Err(Error::new(key.span(), "this key is given twice"));
            }
            input.parse::<Token![:]>()?;
            match key.to_string().as_str() {
                "tools" => plugin.tools = list(input, Path::parse)?,
                "handlers" => plugin.handlers = list(input, Path::parse)?,
                "service" => plugin.service = Some(input.parse()?),
                "worker" => plugin.worker = Some(input.parse()?),
                "settings" => plugin.settings = Some(input.parse()?),
                "name" => plugin.name = Some(input.parse()?),
                "version" => plugin.version = Some(input.parse()?),
                "description" => plugin.description = Some(input.parse()?),
                "files" => plugin.files = Some(input.parse()?),
                "data" => plugin.data = input.parse::<LitBool>()?.value,
                other => {
                    let unknown = || Error::new(key.span(), format!("expected one of: {KEYS}"));
                    let value = capabilities::parse(other, input)?.ok_or_else(unknown)?;
                    plugin.capabilities.push((other.to_owned(), value));
                }
            }
            seen.push(key);
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(plugin)
    }
}

pub(crate) fn expand(input: TokenStream) -> Result<TokenStream> {
    let plugin: PluginOptions = syn::parse2(input)?;
    let name = plugin_name(plugin.name)?;
    let version = or_from_cargo(plugin.version, "CARGO_PKG_VERSION");
    let description = or_from_cargo(plugin.description, "CARGO_PKG_DESCRIPTION");
    let files = access::expression(plugin.files);
    let data = plugin.data;
    let (keys, values): (Vec<_>, Vec<_>) = plugin.capabilities.into_iter().unzip();
    let events = events(&plugin.handlers);
    let service = plugin.service.map(service);
    let worker = plugin.worker.map(worker);
    let settings = plugin.settings.iter();
    let tools = &plugin.tools;
    let distinct_names = tools.iter().enumerate().map(|(index, tool)| {
        quote_spanned! {tool.span()=>
            const _: () = ::core::assert!(
                !__AGENTOS_PLUGIN.has_duplicate_name(#index),
                "an earlier tool in this list has the same name",
            );
        }
    });
    Ok(quote! {
        // Public, so that tools are not dead code in a native build, which exports nothing.
        #[doc(hidden)]
        pub static __AGENTOS_PLUGIN: ::agentos_sdk::__private::Plugin =
            ::agentos_sdk::__private::Plugin {
                name: #name,
                version: #version,
                description: #description,
                files: #files,
                data: #data,
                tools: &[#(<#tools as ::agentos_sdk::__private::IsTool>::TOOL),*],
                extend_manifest: |_manifest| {
                    #(_manifest["capabilities"][#keys] = ::agentos_sdk::json!(#values);)*
                    #(_manifest["settings"] = ::agentos_sdk::__private::settings_schema::<#settings>();)*
                },
                events: #events,
            };

        #(#distinct_names)*

        #service

        #worker

        #[cfg(target_arch = "wasm32")]
        const _: () = {
            struct Component;

            impl ::agentos_sdk::__private::IsPlugin for Component {
                const PLUGIN: &'static ::agentos_sdk::__private::Plugin = &__AGENTOS_PLUGIN;
            }

            ::agentos_sdk::__private::bindings::export!(
                Component with_types_in ::agentos_sdk::__private::bindings
            );
        };
    })
}

fn events(handlers: &[Path]) -> TokenStream {
    if handlers.is_empty() {
        return quote!(::core::option::Option::None);
    }
    quote! {
        ::core::option::Option::Some(::agentos_sdk::__private::EventHandlers::new(
            &[#(<#handlers as ::agentos_sdk::__private::IsHandler>::HANDLER),*],
        ))
    }
}

fn service(service: Path) -> TokenStream {
    quote! {
        const _: () = {
            type __AgentosSlot = ::core::cell::RefCell<::core::option::Option<#service>>;

            ::std::thread_local! {
                static SLOT: __AgentosSlot = const { __AgentosSlot::new(::core::option::Option::None) };
            }

            impl ::agentos_sdk::__private::IsService for #service {
                const STATE: &'static ::std::thread::LocalKey<__AgentosSlot> = &SLOT;
            }

            #[cfg(target_arch = "wasm32")]
            type __AgentosService = #service;

            #[cfg(target_arch = "wasm32")]
            ::agentos_sdk::__private::lifecycle::export_lifecycle!(
                __AgentosService with_types_in ::agentos_sdk::__private::lifecycle
            );
        };
    }
}

fn worker(worker: Path) -> TokenStream {
    quote! {
        impl ::agentos_sdk::__private::IsWorker for #worker {}

        #[cfg(target_arch = "wasm32")]
        const _: () = {
            type __AgentosWorker = #worker;

            ::agentos_sdk::__private::worker::export_worker!(
                __AgentosWorker with_types_in ::agentos_sdk::__private::worker
            );
        };
    }
}

fn or_from_cargo(given: Option<LitStr>, variable: &str) -> TokenStream {
    given.map_or_else(|| quote!(::core::env!(#variable)), |given| quote!(#given))
}

fn plugin_name(given: Option<LitStr>) -> Result<String> {
    let (name, span) = match given {
        Some(name) => (name.value(), name.span()),
        None => {
            let package = std::env::var("CARGO_PKG_NAME").unwrap_or_default();
            (package.replace('_', "-"), Span::call_site())
        }
    };
    let is_valid = name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.len() <= 64
        && name.chars().all(|letter| matches!(letter, 'a'..='z' | '0'..='9' | '-'));
    if !is_valid {
        let rule =
            "`name:` with up to 64 lower-case letters, digits and `-`, starting with a letter";
        return Err(Error::new(span, format!("{name:?} is not a valid plugin name: use {rule}")));
    }
    Ok(name)
}
