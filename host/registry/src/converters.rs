//! The document converters inside the binary. Each is compiled when it is first wanted.

use agentos_protocol::{Code, Failure};
use agentos_sandbox::{Converter, Digest, Program};

use crate::Registry;

/// A document converter that is built into the binary. It is never copied into the home.
pub struct BundledConverter {
    /// The name that [`Converter::name`] gives.
    pub name: &'static str,
    /// The contents of the converter's file.
    pub wasm: &'static [u8],
    /// The SHA-256 of `wasm`, in hexadecimal.
    pub sha256: &'static str,
}

impl Registry {
    /// Returns a converter's code, from memory, the cache or the compiler.
    pub fn converter(&self, converter: Converter) -> Result<Program, Failure> {
        if let Some(program) = self.converters.lock().get(&converter) {
            return Ok(program.clone());
        }
        let name = converter.name();
        let bundled = self.bundle.converters.iter().find(|bundled| bundled.name == name);
        let bundled = bundled
            .ok_or_else(|| Failure::new(Code::UNAVAILABLE, format!("this build has no {name}")))?;
        let digest = Digest::try_from(bundled.sha256.to_owned()).map_err(Failure::failed)?;
        let sandbox = self.sandbox()?;
        let program = sandbox.cached(digest).map(Ok).unwrap_or_else(|| {
            self.show_progress(Some(&format!("compiling {name}, this once")));
            let compiled = sandbox.compile(bundled.wasm, digest);
            agentos_os::memory::release_freed();
            self.show_progress(None);
            compiled.map_err(|failure| {
                Failure::new(Code::UNAVAILABLE, format!("{name} cannot run: {failure}"))
            })
        })?;
        self.converters.lock().insert(converter, program.clone());
        Ok(program)
    }
}
