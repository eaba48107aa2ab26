//! One instance of a program, and running a call on it.

use std::{
    mem,
    sync::Arc,
    time::{Duration, Instant},
};

use agentos_overlay::Error;
use agentos_protocol::{Code, Failure, tool::Content};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use wasmtime::{
    Store, Trap, UpdateDeadline,
    component::{self, ComponentExportIndex, ComponentNamedList, Lift, Lower, ResourceTableError},
    format_err,
};
use wasmtime_wasi::I32Exit;

use crate::{
    CallContext, CallOutcome, FailureCause, GuestExport, Program,
    capabilities::{output, plugin::types},
    limits,
    program::LinkedComponent,
    state::{CallState, HostError, InstanceState, SharedCallState},
};

type GuestResult = Result<Vec<Content>, (Failure, FailureCause)>;

/// Room for a stack trace, and no more than a model should have to read.
const MAX_MESSAGE_BYTES: usize = 16 << 10;

/// The error that ends a call whose time is up.
#[derive(Debug, thiserror::Error)]
#[error("it ran for more than {0:?}, and was stopped")]
struct TimedOut(Duration);

/// A program's store and instance, which are made by its first call, and again after a call that
/// did not return.
pub struct Instance {
    program: Arc<LinkedComponent>,
    call_state: SharedCallState,
    live: Option<(Store<InstanceState>, component::Instance)>,
}

impl Program {
    /// Creates an [`Instance`]. That is cheap, since nothing is instantiated until the first call.
    pub fn instance(&self) -> Instance {
        let call_state = Arc::new(Mutex::new(CallState::idle(0, self.0.limits)));
        Instance { program: self.0.clone(), call_state, live: None }
    }
}

impl Instance {
    /// Blocks until the call ends. It must be inside a Tokio runtime, but not on one of its workers.
    pub fn call(&mut self, export: GuestExport<'_>, call: CallContext) -> CallOutcome {
        let CallContext { files, host, cancellation, time } = call;
        let limits = self.program.limits;
        let number = {
            let mut call_state = self.call_state.lock();
            call_state.files = files;
            call_state.host = host;
            call_state.number
        };
        let (mut store, mut instance) = match (self.live.take(), export) {
            (Some((store, instance)), _) => (store, Some(instance)),
            (None, GuestExport::Run { argv, stdin }) => (self.store(argv, stdin), None),
            (None, _) => (self.store(&[], ""), None),
        };

        let started = Instant::now();
        let cancelled = cancellation.clone();
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(move |_| match () {
            () if cancelled.is_cancelled() => Err(Failure::cancelled().into()),
            () if started.elapsed() > time => Err(TimedOut(time).into()),
            () => Ok(UpdateDeadline::Continue(1)),
        });
        let ticking = self.program.ticker.run();
        let ended = Handle::current().block_on(async {
            tokio::select! {
                biased;
                ended = call_export(&self.program, &mut store, &mut instance, export) => ended,
                () = cancellation.cancelled() => Err(Failure::cancelled().into()),
                () = async { tokio::time::sleep(time.saturating_sub(started.elapsed())).await } => Err(TimedOut(time).into()),
            }
        });
        drop(ticking);

        let mut call_state =
            mem::replace(&mut *self.call_state.lock(), CallState::idle(number + 1, limits));
        let out_of_memory = store.data_mut().memory.take_refusal();
        let returned = ended.is_ok();
        self.live = instance.filter(|_| returned).map(|instance| (store, instance));
        let result = match ended {
            Ok(result) => result,
            Err(error) => classify_trap(error, export, &call_state, limits.handles),
        };
        let result =
            result.and_then(|content| append_host_output(content, export, &mut call_state));
        // What a crash wrote to standard error is in its message already.
        let stderr = (returned || result.is_ok()).then_some(&call_state.stderr);
        let stdout = (!matches!(export, GuestExport::Run { .. })).then_some(&call_state.stdout);
        for printed in [stdout, stderr].into_iter().flatten().filter(|it| !it.is_empty()) {
            call_state.host.log("debug", &output::tail(printed));
        }
        let (result, cause) = match result {
            Ok(content) => (Ok(content), FailureCause::Guest),
            Err((failure, cause)) => {
                let (failure, cause) =
                    attribute_failure(failure, cause, out_of_memory, &mut call_state);
                (Err(failure), cause)
            }
        };
        CallOutcome { result, files: call_state.files, cause, returned }
    }

    fn store(&self, argv: &[String], stdin: &str) -> Store<InstanceState> {
        let LinkedComponent { instance_pre, limits, .. } = &*self.program;
        let mut store = Store::new(
            instance_pre.engine(),
            InstanceState::new(limits, &self.call_state, argv, stdin),
        );
        store.limiter(|state| &mut state.memory);
        store
    }
}

async fn call_export(
    program: &LinkedComponent,
    store: &mut Store<InstanceState>,
    instance: &mut Option<component::Instance>,
    export: GuestExport<'_>,
) -> wasmtime::Result<GuestResult> {
    let instance = match instance {
        Some(instance) => *instance,
        None => *instance.insert(program.instance_pre.instantiate_async(&mut *store).await?),
    };
    let mut guest = Guest { store, instance };
    let from_guest = |failure: types::Failure| (Failure::from(failure), FailureCause::Guest);
    let nothing =
        |(result,): (Result<(), types::Failure>,)| result.map(|()| Vec::new()).map_err(from_guest);
    Ok(match export {
        GuestExport::Describe => {
            let (text,) = guest.call(program.handler("describe"), ()).await?;
            Ok(vec![Content::Text { text }])
        }
        GuestExport::Tool { name, arguments } => {
            let (result,): (Result<Vec<types::Content>, types::Failure>,) =
                guest.call(Some(program.main), (name, arguments)).await?;
            result.map_err(from_guest).and_then(|pieces| guest.receive(pieces))
        }
        GuestExport::Event(event) => {
            nothing(guest.call(program.handler("on-event"), (event,)).await?)
        }
        GuestExport::Start => nothing(guest.call(program.lifecycle("start"), ()).await?),
        GuestExport::Health => nothing(guest.call(program.lifecycle("health"), ()).await?),
        GuestExport::Stop => {
            guest.call(program.lifecycle("stop"), ()).await.map(|()| Ok(Vec::new()))?
        }
        GuestExport::Run { .. } => {
            let (result,): (Result<(), ()>,) = guest.call(Some(program.main), ()).await?;
            return Err(I32Exit(result.is_err().into()).into());
        }
    })
}

struct Guest<'a> {
    store: &'a mut Store<InstanceState>,
    instance: component::Instance,
}

impl Guest<'_> {
    async fn call<P, R>(
        &mut self,
        export: Option<ComponentExportIndex>,
        parameters: P,
    ) -> wasmtime::Result<R>
    where
        P: ComponentNamedList + Lower + Send + Sync,
        R: ComponentNamedList + Lift + Send + Sync + 'static,
    {
        let export = export.ok_or_else(|| format_err!("it lacks a function of its world"))?;
        let function = self.instance.get_typed_func::<P, R>(&mut *self.store, export)?;
        function.call_async(&mut *self.store, parameters).await
    }

    fn receive(&self, pieces: Vec<types::Content>) -> GuestResult {
        let mut call_state = self.store.data().call_state.lock();
        let receive =
            |piece: types::Content| call_state.charge(piece.size()).and_then(|()| piece.try_into());
        let content: Result<_, Failure> = pieces.into_iter().map(receive).collect();
        content.map_err(|failure| (failure, FailureCause::Stopped))
    }
}

/// Makes sense of a call that ended without returning.
fn classify_trap(
    error: wasmtime::Error,
    export: GuestExport<'_>,
    call_state: &CallState,
    handles: u32,
) -> GuestResult {
    if let Some(timed_out) = error.downcast_ref::<TimedOut>() {
        return Err((Failure::new(Code::TIMEOUT, timed_out), FailureCause::TimedOut));
    }
    if let Some(failure) = error.downcast_ref::<Failure>() {
        let is_cancelled = failure.code == Code::CANCELLED;
        return Err((
            failure.clone(),
            if is_cancelled { FailureCause::Guest } else { FailureCause::Stopped },
        ));
    }
    if let Some(ResourceTableError::Full) = error.downcast_ref() {
        let failure = limits::exceeded("it opened", &format!("{handles} handles"), "handles");
        return Err((failure, FailureCause::Stopped));
    }
    let failure = match (error.downcast_ref::<I32Exit>(), error.downcast_ref::<Trap>()) {
        (Some(I32Exit(0)), _) if matches!(export, GuestExport::Run { .. }) => return Ok(Vec::new()),
        (Some(I32Exit(0)), _) => Failure::failed("it exited without a result"),
        // WASI 0.2 carries only whether a program failed, not its status.
        (Some(_), _) => {
            Failure::failed("it exited with a failure").hint(output::tail(&call_state.stdout))
        }
        (_, Some(Trap::UnreachableCodeReached)) => Failure::new(Code::TRAP, "it crashed"),
        _ => Failure::new(Code::TRAP, format!("it crashed: {}", error.root_cause())),
    };
    Err((failure.hint(output::tail(&call_state.stderr)), FailureCause::Stopped))
}

/// Adds what a program printed, and what the host has to say about a successful call.
fn append_host_output(
    mut content: Vec<Content>,
    export: GuestExport<'_>,
    call_state: &mut CallState,
) -> GuestResult {
    if let GuestExport::Run { .. } = export {
        content.push(output::as_content(mem::take(&mut call_state.stdout)));
    }
    if !call_state.skipped.is_empty() {
        let text =
            format!("Skipped because the name is not UTF-8: {}", call_state.skipped.join(", "));
        content.push(Content::Text { text });
    }
    Ok(content)
}

/// A guest sees only an error number, so when the host caused a failure, the host explains it.
fn attribute_failure(
    mut failure: Failure,
    cause: FailureCause,
    out_of_memory: Option<Failure>,
    call_state: &mut CallState,
) -> (Failure, FailureCause) {
    agentos_text::shorten(&mut failure.message, MAX_MESSAGE_BYTES);
    if [Code::CANCELLED, Code::TIMEOUT, Code::LIMIT].contains(&failure.code) {
        return (failure, cause);
    }
    if let Some(failure) = out_of_memory {
        return (failure, FailureCause::Stopped);
    }
    let denied = failure.code == Code::DENIED;
    match call_state.last_error.take().filter(|_| call_state.last_error_is_fresh || denied) {
        Some(HostError::File(error)) if !denied && !is_refused_change(&error) => {
            (failure, FailureCause::FailedAfterRefusal(error))
        }
        Some(HostError::File(error) | HostError::OpenFile(error)) => {
            (failure, FailureCause::Refused(error))
        }
        Some(HostError::Other(refusal)) if denied => (refusal, FailureCause::Guest),
        Some(HostError::Other(refusal)) => (followed_by(refusal, &failure), FailureCause::Guest),
        None => (failure, cause),
    }
}

/// Runtimes look for files unasked, but they change none.
fn is_refused_change(error: &Error) -> bool {
    matches!(error, Error::Refused { refusal, .. } if refusal.is_for_change())
}

/// Shows the guest's failure under the host's, unless the guest only quotes the host.
fn followed_by(first: Failure, then: &Failure) -> Failure {
    match then.message.contains(&first.message) {
        true => first,
        false => first.hint(format!("It then failed: {then}")),
    }
}
