//! The `tools` and `transaction` imports.

use wasmtime::Result;

use super::plugin::{
    Reply,
    bindings::agentos::plugin::{tools, transaction},
    reply,
};
use crate::state::InstanceState;

impl tools::Host for InstanceState {
    async fn call(&mut self, name: String, arguments: String) -> Reply<String> {
        let host = self.host();
        let deadline = self.deadline()?;
        let outcome = self
            .with_overlay(async |files| host.call_tool(&name, &arguments, files, &deadline).await)
            .await;
        // The inner call ends when this one's time does, which is no failure for the guest to handle.
        deadline.check()?;
        reply(outcome)
    }

    async fn available(&mut self) -> Reply<String> {
        let host = self.host();
        // Plugins may have to be compiled, and servers started.
        reply(self.deadline()?.paused(host.available_tools()).await)
    }
}

impl transaction::Host for InstanceState {
    fn roll_back(&mut self) -> Result<()> {
        self.call_state.lock().files.iter_mut().for_each(|files| files.overlay.roll_back());
        self.host().roll_back();
        Ok(())
    }
}
