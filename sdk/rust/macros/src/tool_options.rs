//! What stands between the brackets of `#[tool(...)]`.

use proc_macro2::TokenStream;
use syn::{Error, LitStr, Result, meta::ParseNestedMeta, parse::Parser};

const CATEGORIES: [&str; 3] = ["general", "network", "destructive"];

#[derive(Default)]
pub(crate) struct ToolOptions {
    pub(crate) name: Option<LitStr>,
    pub(crate) effect: Option<String>,
    pub(crate) category: Option<String>,
    pub(crate) confirm: bool,
    pub(crate) context: bool,
    pub(crate) on_demand: bool,
}

impl ToolOptions {
    pub(crate) fn parse(tokens: TokenStream) -> Result<Self> {
        let mut options = Self::default();
        syn::meta::parser(|option| options.add(&option)).parse2(tokens)?;
        Ok(options)
    }

    fn add(&mut self, option: &ParseNestedMeta) -> Result<()> {
        let word = option.path.require_ident()?.to_string();
        let repeated = match word.as_str() {
            "read" | "write" | "external" => {
                if self.effect.replace(word).is_some() {
                    return Err(option.error("a tool has one effect: read, write or external"));
                }
                false
            }
            "confirm" => std::mem::replace(&mut self.confirm, true),
            "context" => std::mem::replace(&mut self.context, true),
            "on_demand" => std::mem::replace(&mut self.on_demand, true),
            "name" => self.name.replace(option.value()?.parse()?).is_some(),
            "category" => self.category.replace(category(&option.value()?.parse()?)?).is_some(),
            _ => {
                return Err(option.error(
                    "expected read, write, external, on_demand, confirm, context, category = \"...\" or name = \"...\"",
                ));
            }
        };
        if repeated { Err(option.error("this option is given twice")) } else { Ok(()) }
    }
}

fn category(given: &LitStr) -> Result<String> {
    Some(given.value()).filter(|name| CATEGORIES.contains(&name.as_str())).ok_or_else(|| {
        Error::new(given.span(), format!("expected one of: {}", CATEGORIES.join(", ")))
    })
}
