//! The doc comments of a component's WIT, from its `package-docs` section.
//!
//! That is a version byte and then JSON, by world and by interface. It names types, which a
//! compiled component does only where it imports or exports one.

use serde_json::Value;
use wasmparser::{Parser, Payload};
use wasmtime::component::{Component, Type, types::ComponentItem};

use super::{ExportedFunction, short_name};

const SECTION: &str = "package-docs";

pub(super) struct Docs {
    package: Value,
    /// Each has the keys `docs` and `items`.
    types: Vec<(Type, Value)>,
}

impl Docs {
    /// A section that is missing or cannot be read gives no comments.
    pub(super) fn read(bytes: &[u8], component: &Component) -> Self {
        let sections = Parser::new(0).parse_all(bytes).filter_map(|payload| match payload {
            Ok(Payload::CustomSection(section)) if section.name() == SECTION => {
                Some(section.data())
            }
            _ => None,
        });
        let package = sections.last().and_then(|data| serde_json::from_slice(data.get(1..)?).ok());
        let mut docs = Self { package: package.unwrap_or_default(), types: Vec::new() };
        let engine = component.engine();
        let kind = component.component_type();
        for (name, item) in kind.exports(engine).chain(kind.imports(engine)) {
            match item.ty {
                ComponentItem::ComponentInstance(interface) => {
                    for (inner, item) in interface.exports(engine) {
                        docs.add_type(Some(name), inner, item.ty);
                    }
                }
                item => docs.add_type(None, name, item),
            }
        }
        docs
    }

    fn add_type(&mut self, interface: Option<&str>, name: &str, item: ComponentItem) {
        // Any other type equals every type of its shape, and would lend them all its comment.
        if let ComponentItem::Type(
            kind @ (Type::Record(_) | Type::Variant(_) | Type::Enum(_) | Type::Flags(_)),
        ) = item
            && let Some(docs) = self.find(interface, &["types"], name).cloned()
        {
            self.types.push((kind, docs));
        }
    }

    fn worlds(&self) -> impl Iterator<Item = &Value> {
        self.package["worlds"].as_object().into_iter().flat_map(|worlds| worlds.values())
    }

    /// Looks for `name` under each of `keys`, in an interface or else in the worlds.
    fn find(&self, interface: Option<&str>, keys: &[&str], name: &str) -> Option<&Value> {
        let scopes: Vec<_> = match interface.map(short_name) {
            Some(interface) => self
                .worlds()
                .flat_map(|world| [&world["interface_exports"], &world["interfaces"]])
                .chain([&self.package["interfaces"]])
                .map(|interfaces| &interfaces[interface])
                .collect(),
            None => self.worlds().collect(),
        };
        scopes.into_iter().find_map(|scope| keys.iter().find_map(|key| scope[*key].get(name)))
    }

    pub(super) fn of_type(&self, kind: &Type) -> &Value {
        self.types.iter().find(|(known, _)| known == kind).map_or(&Value::Null, |(_, docs)| docs)
    }

    pub(super) fn of_function(&self, function: &ExportedFunction) -> Option<&str> {
        let interface = function.interface.as_deref();
        let docs = self.find(interface, &["func_exports", "funcs"], &function.name)?;
        // The section's first version has the text alone.
        docs.as_str().or(docs["docs"].as_str()).map(str::trim)
    }

    pub(super) fn of_component(&self) -> Option<&str> {
        self.worlds().chain([&self.package]).find_map(|it| it["docs"].as_str()).map(str::trim)
    }
}
