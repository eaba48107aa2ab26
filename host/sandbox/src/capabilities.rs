//! Everything that a guest can import, linked interface by interface so that the stock file system
//! is never among it.

mod bulk_files;
pub(crate) mod clock;
mod config;
mod documents;
pub(crate) mod filesystem;
pub(crate) mod http;
pub(crate) mod output;
mod parallel;
pub(crate) mod plugin;
pub(crate) mod preview1;
mod tools;

use wasmtime::{Engine, Result, component::Linker};
use wasmtime_wasi::{
    cli::{WasiCli, WasiCliView},
    p2::bindings::{cli, random, sockets},
    random::{WasiRandom, WasiRandomView},
    sockets::{WasiSockets, WasiSocketsView},
};

use crate::state::InstanceState;

pub(crate) fn link(engine: &Engine) -> Result<Linker<InstanceState>> {
    let mut linker = Linker::new(engine);
    // Streams, polling, clocks, secure randomness and the three standard streams.
    wasmtime_wasi::p2::add_to_linker_proxy_interfaces_async(&mut linker)?;
    link_rest_of_libc(&mut linker)?;
    config::link(&mut linker)?;
    filesystem::link(&mut linker)?;
    http::link(&mut linker)?;
    plugin::link(&mut linker)?;
    Ok(linker)
}

/// Sockets are here because language runtimes import them unasked. Every use is refused.
fn link_rest_of_libc(linker: &mut Linker<InstanceState>) -> Result<()> {
    macro_rules! link {
        ($kind:ty, $view:expr, $package:ident: $($interface:ident),*) => {
            $($package::$interface::add_to_linker::<InstanceState, $kind>(linker, $view)?;)*
        };
    }
    link!(WasiRandom, InstanceState::random, random: insecure, insecure_seed);
    link!(WasiCli, InstanceState::cli, cli: exit, environment, terminal_input, terminal_output);
    link!(WasiCli, InstanceState::cli, cli: terminal_stdin, terminal_stdout, terminal_stderr);
    link!(WasiSockets, InstanceState::sockets, sockets: instance_network, ip_name_lookup);
    link!(WasiSockets, InstanceState::sockets, sockets: tcp, tcp_create_socket, udp, udp_create_socket);
    sockets::network::add_to_linker::<InstanceState, WasiSockets>(
        linker,
        &Default::default(),
        InstanceState::sockets,
    )
}
