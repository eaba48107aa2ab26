//! `wasi:config`, which gives the plugin's settings.

use wasmtime::{
    Result, StoreContextMut,
    component::{ComponentType, Linker, Lower},
};

use crate::state::InstanceState;

/// The proposal has had three names, and the same two functions under each.
const INTERFACES: [&str; 3] = [
    "wasi:config/runtime@0.2.0-draft",
    "wasi:config/store@0.2.0-draft",
    "wasi:config/store@0.2.0-rc.1",
];

#[derive(ComponentType, Lower)]
#[component(variant)]
enum ConfigError {
    #[component(name = "upstream")]
    Upstream(String),
    #[component(name = "io")]
    #[expect(dead_code, reason = "the interface has this case, and no setting is read from a disk")]
    Io(String),
}

pub(super) fn link(linker: &mut Linker<InstanceState>) -> Result<()> {
    for name in INTERFACES {
        let mut interface = linker.instance(name)?;
        interface.func_wrap("get-all", |store, (): ()| Ok((entries(&store),)))?;
        interface.func_wrap("get", |store, (key,): (String,)| {
            let value =
                |all: Vec<(String, String)>| Some(all.into_iter().find(|it| it.0 == key)?.1);
            Ok((entries(&store).map(value),))
        })?;
    }
    Ok(())
}

fn entries(
    store: &StoreContextMut<'_, InstanceState>,
) -> Result<Vec<(String, String)>, ConfigError> {
    store.data().host().config().map_err(|failure| ConfigError::Upstream(failure.message))
}
