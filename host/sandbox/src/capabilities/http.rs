//! `wasi:http`. Each request is collected whole and handed to the current call's [`crate::Host`],
//! which decides where it may go. Nothing here opens a connection.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use agentos_protocol::{Code, Failure, limits::Limits};
use agentos_text as text;
use bytes::{Bytes, BytesMut};
use http_body_util::{BodyExt, Full};
use wasmtime::component::Linker;
use wasmtime_wasi_http::{
    Error, RequestOptions, WasiBody, WasiHttpCtxView, WasiHttpHooks, WasiHttpView,
};

use crate::{
    limits,
    state::{HostError, InstanceState, SharedCallState},
};

type Completion = Box<dyn Future<Output = Result<(), Error>> + Send>;

pub(super) fn link(linker: &mut Linker<InstanceState>) -> wasmtime::Result<()> {
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(linker)
}

impl WasiHttpView for InstanceState {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { hooks: &mut self.http_hooks, table: &mut self.table, ctx: &mut self.http }
    }
}

#[derive(Clone)]
pub(crate) struct HttpHooks {
    call_state: SharedCallState,
    limit: u64,
    /// The call that `sent` counts for.
    call: u64,
    sent: Arc<AtomicU64>,
}

impl HttpHooks {
    pub(crate) fn new(limits: &Limits, call_state: &SharedCallState) -> Self {
        let limit = u64::from(limits.http_mib) << 20;
        Self { call_state: call_state.clone(), limit, call: 0, sent: Arc::default() }
    }

    async fn exchange(
        &self,
        request: http::Request<WasiBody>,
    ) -> Result<http::Response<Bytes>, Failure> {
        let (head, mut body) = request.into_parts();
        let mut collected = BytesMut::new();
        while let Some(frame) = body.frame().await {
            let frame = frame
                .map_err(|error| Failure::failed(format!("its request body failed: {error}")))?;
            let Some(data) = frame.data_ref() else { continue };
            if self.sent.fetch_add(data.len() as u64, Relaxed) + data.len() as u64 > self.limit {
                return Err(limits::exceeded("the call sent", &text::size(self.limit), "http_mib"));
            }
            collected.extend_from_slice(data);
        }
        // Chosen now, so that a request begun in an earlier call has only the current one's permissions.
        let host = self.call_state.lock().host.clone();
        host.fetch(http::Request::from_parts(head, collected.freeze())).await
    }
}

impl WasiHttpHooks for HttpHooks {
    fn set_host_header(&mut self) -> bool {
        false
    }

    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        _: Option<RequestOptions>,
        _: Completion,
    ) -> Box<dyn Future<Output = Result<(http::Response<WasiBody>, Completion), Error>> + Send>
    {
        let call = self.call_state.lock().number;
        if std::mem::replace(&mut self.call, call) != call {
            self.sent = Arc::default();
        }
        let http_hooks = self.clone();
        Box::new(async move {
            let failure = match http_hooks.exchange(request).await {
                Ok(response) => {
                    http_hooks.call_state.lock().last_error_is_fresh = false;
                    let body =
                        |bytes| Full::new(bytes).map_err(|never| match never {}).boxed_unsync();
                    return Ok((response.map(body), Box::new(async { Ok(()) }) as Completion));
                }
                Err(failure) => failure,
            };
            let error = match &failure.code {
                code if *code == Code::DENIED => Error::HttpRequestDenied,
                code if *code == Code::TIMEOUT => Error::HttpResponseTimeout,
                _ => Error::InternalError(Some(failure.message.clone())),
            };
            http_hooks.call_state.lock().record_error(HostError::Other(failure));
            Err(error)
        })
    }
}
