//! One instance of a program, and running a call on it.

use std::{mem, sync::Arc};

use agentos_protocol::{
    Failure,
    limits::Limits,
    tool::{Content, MAX_IMAGE_BYTES},
};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use wasmtime::{
    Store,
    component::{self, ComponentExportIndex, ComponentNamedList, Lift, Lower},
    format_err,
};
use wasmtime_wasi::I32Exit;

use crate::{
    CallContext, CallOutcome, FailureCause, GuestExport, Program, ProgramInput,
    capabilities::{output, plugin::types, preview1::ModuleState},
    deadline::Deadline,
    module,
    outcome::{GuestResult, append_host_output, attribute_failure, classify_trap},
    program::{LinkedCode, LinkedComponent, LinkedProgram},
    state::{CallState, InstanceState, SharedCallState},
    typed,
    workers::Workers,
};

/// A program's store and instance, which are made by its first call, and again after a call that
/// did not return.
pub struct Instance {
    program: Arc<LinkedProgram>,
    call_state: SharedCallState,
    live: Option<(Store<InstanceState>, component::Instance)>,
}

impl Program {
    /// Creates an [`Instance`]. That is cheap, since nothing is instantiated until the first call.
    pub fn instance(&self) -> Instance {
        Instance::with_limits(self, self.0.limits)
    }
}

/// How a guest's code ended, before that is explained to anyone.
pub(crate) struct Execution {
    pub(crate) ended: wasmtime::Result<GuestResult>,
    pub(crate) out_of_memory: Option<Failure>,
    pub(crate) call_state: CallState,
}

impl Instance {
    /// Creates an instance whose first call has other limits than the program's.
    pub(crate) fn with_limits(program: &Program, limits: Limits) -> Self {
        let call_state = Arc::new(Mutex::new(CallState::idle(0, limits)));
        Self { program: program.0.clone(), call_state, live: None }
    }

    pub(crate) async fn execute(
        &mut self,
        export: GuestExport<'_>,
        call: CallContext,
        outer: Option<&Deadline>,
    ) -> Execution {
        let CallContext { files, host, cancellation, time } = call;
        let limits = self.program.limits;
        let deadline = Deadline::start(time, cancellation, outer);
        let number = {
            let mut call_state = self.call_state.lock();
            let has_worker =
                matches!(&self.program.code, LinkedCode::Component(it) if it.worker.is_some());
            call_state.workers =
                (has_worker && !matches!(export, GuestExport::Work(_))).then(|| {
                    Workers::new(Program(self.program.clone()), host.clone(), deadline.clone())
                });
            call_state.files = files;
            call_state.host = host;
            call_state.deadline = Some(deadline.clone());
            call_state.number
        };
        let no_input = ProgramInput::default();
        let input = match export {
            GuestExport::Run(input) | GuestExport::Typed { input, .. } => input,
            _ => &no_input,
        };
        let ticking = self.program.ticker.run();
        let (ended, out_of_memory) = match &self.program.code {
            LinkedCode::Component(component) => {
                let (mut store, mut instance) = match self.live.take() {
                    Some((store, instance)) => (store, Some(instance)),
                    None => {
                        let state = InstanceState::new(&self.program, &self.call_state, input);
                        let mut store = Store::new(component.instance_pre.engine(), state);
                        store.limiter(|state| &mut state.memory);
                        (store, None)
                    }
                };
                deadline.interrupt(&mut store);
                let ended =
                    deadline.run(call_export(component, &mut store, &mut instance, export)).await;
                let out_of_memory = store.data_mut().memory.take_refusal();
                self.live = instance.filter(|_| ended.is_ok()).map(|instance| (store, instance));
                (ended, out_of_memory)
            }
            LinkedCode::Module(linked) => {
                let state = ModuleState::new(&limits, &self.call_state, input);
                let mut store = Store::new(linked.module().engine(), state);
                store.limiter(|state| &mut state.memory);
                deadline.interrupt(&mut store);
                let ended =
                    deadline.run(async { Err(module::run(linked, &mut store).await) }).await;
                (ended, store.data_mut().memory.take_refusal())
            }
        };
        drop(ticking);

        let call_state =
            mem::replace(&mut *self.call_state.lock(), CallState::idle(number + 1, limits));
        Execution { ended, out_of_memory, call_state }
    }

    /// Blocks until the call ends. It must be inside a Tokio runtime, but not on one of its workers.
    pub fn call(&mut self, export: GuestExport<'_>, call: CallContext) -> CallOutcome {
        let execution = Handle::current().block_on(self.execute(export, call, None));
        self.outcome(export, execution)
    }

    /// Runs a call that another guest has made, on that guest's thread and within its time.
    pub async fn call_within(
        &mut self,
        outer: &Deadline,
        export: GuestExport<'_>,
        call: CallContext,
    ) -> CallOutcome {
        let execution = self.execute(export, call, Some(outer)).await;
        self.outcome(export, execution)
    }

    pub(crate) fn outcome(&self, export: GuestExport<'_>, execution: Execution) -> CallOutcome {
        let Execution { ended, out_of_memory, mut call_state } = execution;
        let returned = ended.is_ok();
        let result = match ended {
            Ok(result) => result,
            Err(error) => classify_trap(error, export, &call_state, self.program.limits.handles),
        };
        let result =
            result.and_then(|content| append_host_output(content, export, &mut call_state));
        // What a crash wrote to standard error is in its message already.
        let stderr = (returned || result.is_ok()).then_some(&call_state.stderr);
        let stdout = (!matches!(export, GuestExport::Run(_))).then_some(&call_state.stdout);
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
                guest.call(program.main, (name, arguments)).await?;
            result.map_err(from_guest).and_then(|pieces| guest.receive(pieces))
        }
        GuestExport::Typed { name, arguments, .. } => {
            typed::call(&program.functions, guest.store, instance, name, arguments).await?
        }
        GuestExport::Event(event) => {
            nothing(guest.call(program.handler("on-event"), (event,)).await?)
        }
        GuestExport::Work(task) => {
            let (result,): (Result<String, types::Failure>,) =
                guest.call(program.worker, (task,)).await?;
            result.map_err(from_guest).and_then(|it| guest.receive(vec![types::Content::Text(it)]))
        }
        GuestExport::Start => nothing(guest.call(program.lifecycle("start"), ()).await?),
        GuestExport::Health => nothing(guest.call(program.lifecycle("health"), ()).await?),
        GuestExport::Stop => {
            guest.call(program.lifecycle("stop"), ()).await.map(|()| Ok(Vec::new()))?
        }
        GuestExport::Run(_) => {
            let (result,): (Result<(), ()>,) = guest.call(program.main, ()).await?;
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
        let mut image_allowance = MAX_IMAGE_BYTES;
        let receive = |piece: types::Content| {
            let exempt = piece.image_size().min(image_allowance);
            image_allowance -= exempt;
            call_state.charge(piece.size() - exempt).and_then(|()| piece.try_into())
        };
        let content: Result<_, Failure> = pieces.into_iter().map(receive).collect();
        content.map_err(|failure| (failure, FailureCause::Stopped))
    }
}
