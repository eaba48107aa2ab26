//! The `documents` import, which hands a guest's bytes to a converter.

use agentos_protocol::Failure;

use super::plugin::{Reply, bindings::agentos::plugin::documents, reply};
use crate::{
    converter::{self, Converter},
    state::InstanceState,
};

/// A fifth of a call's time is kept from converters, so that a search can still say what it found.
const RESERVED_TIME_DIVISOR: u32 = 5;

impl InstanceState {
    async fn convert(
        &mut self,
        converter: Converter,
        operation: &str,
        request: String,
        input: Vec<u8>,
    ) -> Reply<documents::Reply> {
        let host = self.host();
        let deadline = self.call_state.lock().deadline.clone();
        let converted = async {
            let deadline = deadline.ok_or_else(|| Failure::failed("no call is running"))?;
            let program = deadline.paused(host.converter(converter)).await?;
            let time = deadline.remaining().saturating_sub(deadline.time / RESERVED_TIME_DIVISOR);
            converter::run(program, operation, request, input, time).await
        };
        reply(converted.await.map(|(data, files)| documents::Reply { data, files }))
    }
}

impl documents::Host for InstanceState {
    async fn read(&mut self, request: String, file: Vec<u8>) -> Reply<documents::Reply> {
        self.convert(Converter::reading(&file), "read", request, file).await
    }

    async fn unpack(&mut self, request: String, file: Vec<u8>) -> Reply<documents::Reply> {
        self.convert(Converter::Office, "unpack", request, file).await
    }

    async fn date(&mut self, request: String, file: Vec<u8>) -> Reply<documents::Reply> {
        self.convert(Converter::Metadata, "date", request, file).await
    }

    async fn write(&mut self, request: String, text: Vec<u8>) -> Reply<documents::Reply> {
        self.convert(Converter::Writer, "write", request, text).await
    }
}
