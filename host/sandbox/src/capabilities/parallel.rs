//! The `parallel` import.

use agentos_protocol::Failure;
use wasmtime::{Result, format_err};

use super::plugin::{Reply, bindings::agentos::plugin::parallel, reply};
use crate::{
    FailureCause, FileSystem,
    state::{CallState, HostError, InstanceState},
    workers::FinishedTask,
};

impl parallel::Host for InstanceState {
    fn spawn(&mut self, task: String) -> Result<Option<u32>> {
        let CallState { workers: Some(workers), files, .. } = &mut *self.call_state.lock() else {
            return Ok(None);
        };
        let fork = |files: &mut FileSystem| FileSystem {
            overlay: files.overlay.fork(),
            mounts: files.mounts.clone(),
        };
        Ok(workers.spawn(task, || files.as_mut().map(fork)))
    }

    async fn join(&mut self, task: u32) -> Reply<String> {
        let open = self.call_state.lock().workers.as_mut().and_then(|workers| workers.take(task));
        let Some(open) = open else {
            return reply(Err(Failure::failed(format!("there is no open task {task}"))));
        };
        let FinishedTask { result, cause, files, skipped } =
            open.await.map_err(|_| format_err!("a worker's thread has ended"))?;
        self.deadline()?.check()?;
        let call_state = &mut *self.call_state.lock();
        if let Some((own, forked)) = call_state.files.as_mut().zip(files) {
            own.overlay.join(forked.overlay);
        }
        skipped.into_iter().for_each(|name| call_state.note_skipped(name));
        match (result, cause) {
            (Err(failure), FailureCause::Stopped) => Err(failure.into()),
            (result, FailureCause::Refused(error) | FailureCause::FailedAfterRefusal(error)) => {
                call_state.record_error(HostError::File(error));
                reply(result)
            }
            (result, _) => reply(result),
        }
    }

    fn cancel(&mut self, task: u32) -> Result<()> {
        drop(self.call_state.lock().workers.as_mut().map(|workers| workers.take(task)));
        Ok(())
    }
}
