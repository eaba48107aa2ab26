//! The imports of `agentos:plugin`, passed on to the current call's [`crate::Host`].

use std::time::{Duration, Instant};

use agentos_overlay::{Errno, Error, Overlay};
use agentos_protocol::{
    Code, Failure,
    tool::{Content, is_image_type},
};
use wasmtime::{
    Result,
    component::{HasSelf, Linker},
};

pub(crate) use self::bindings::agentos::plugin::types;
use self::bindings::agentos::plugin::{assets, commands, context, events, files, models, timers};
use crate::state::InstanceState;

pub(super) mod bindings {
    wasmtime::component::bindgen!({
        path: "../../wit",
        world: "function-plugin",
        imports: {
            "agentos:plugin/documents": async | trappable,
            "agentos:plugin/models": async | trappable,
            "agentos:plugin/commands": async | trappable,
            "agentos:plugin/tools": async | trappable,
            "agentos:plugin/parallel.join": async | trappable,
            default: trappable,
        },
    });
}

/// The cost of a message beyond its text, so that empty ones are bounded too.
const MESSAGE_OVERHEAD_BYTES: usize = 64;
/// Nobody could read faster updates.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);

pub(super) type Reply<T> = Result<Result<T, types::Failure>>;

pub(super) fn link(linker: &mut Linker<InstanceState>) -> Result<()> {
    bindings::FunctionPlugin::add_to_linker::<InstanceState, HasSelf<InstanceState>>(
        linker,
        |state| state,
    )
}

impl InstanceState {
    /// Lends the call's overlay to `work`. If that is cut short, so is the call, and all it staged goes.
    pub(super) async fn with_overlay<T>(
        &mut self,
        work: impl AsyncFnOnce(&mut Overlay) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let files = self.call_state.lock().files.take();
        let mut files =
            files.ok_or_else(|| Failure::denied("this call has no files to work on"))?;
        let outcome = work(&mut files.overlay).await;
        let mut call_state = self.call_state.lock();
        call_state.files = Some(files);
        // An earlier refusal of a file is not why a command or a tool fails.
        call_state.last_error = None;
        outcome
    }

    fn charge(&self, texts: &[&str]) -> Result<()> {
        let bytes: usize = texts.iter().map(|text| text.len()).sum();
        Ok(self.call_state.lock().charge(bytes + MESSAGE_OVERHEAD_BYTES)?)
    }
}

pub(super) fn reply<T>(result: Result<T, Failure>) -> Reply<T> {
    Ok(result.map_err(types::Failure::from))
}

impl types::Host for InstanceState {}

impl context::Host for InstanceState {
    fn current(&mut self) -> Result<String> {
        let hidden =
            self.call_state.lock().files.as_ref().map_or(0, |it| it.overlay.hidden_entries());
        let context = self.host().context();
        if hidden == 0 {
            return Ok(context);
        }
        let mut context: serde_json::Value = serde_json::from_str(&context)?;
        context["hidden_entries"] = hidden.into();
        Ok(context.to_string())
    }

    fn log(&mut self, level: String, message: String) -> Result<()> {
        self.charge(&[&level, &message])?;
        self.host().log(&level, &message);
        Ok(())
    }

    fn progress(&mut self, done: u64, total: Option<u64>, message: String) -> Result<()> {
        let last = self.call_state.lock().last_progress;
        if last.is_none_or(|last| last.elapsed() >= PROGRESS_INTERVAL) || Some(done) == total {
            self.charge(&[&message])?;
            self.call_state.lock().last_progress = Some(Instant::now());
            self.host().progress(done, total, &message);
        }
        Ok(())
    }
}

impl assets::Host for InstanceState {
    fn read(&mut self) -> Result<Vec<u8>> {
        Ok(self.assets.to_vec())
    }
}

impl files::Host for InstanceState {
    fn set_executable(&mut self, path: String, executable: bool) -> Reply<()> {
        let outcome = self.call_state.lock().with_overlay(|overlay, mounts| {
            overlay.set_executable(mounts.locate(&path), executable)
        });
        reply(outcome.map_err(|error| mode_failure(&path, error)))
    }

    fn copy_permissions(&mut self, source: String, to: String) -> Reply<()> {
        let outcome = self.call_state.lock().with_overlay(|overlay, mounts| {
            overlay.copy_permissions(mounts.locate(&source), mounts.locate(&to))
        });
        reply(outcome.map_err(|error| mode_failure(&to, error)))
    }
}

fn mode_failure(path: &str, error: Error) -> Failure {
    let cause = file_failure(error);
    Failure::new(cause.code, format!("cannot change the mode of {path}: {}", cause.message))
}

/// The message gives the cause alone, and calls the entry "it".
pub(super) fn file_failure(error: Error) -> Failure {
    match error {
        Error::Refused { refusal, .. } => Failure::denied(refusal),
        Error::Os(cause @ (Errno::ACCESS | Errno::PERM)) => Failure::denied(cause),
        Error::Os(Errno::NOENT) => Failure::new(Code::NOT_FOUND, "it does not exist"),
        Error::Os(Errno::NOTDIR) => {
            Failure::new("not-a-folder".to_owned().into(), "it is no folder")
        }
        Error::Os(cause) => Failure::failed(cause),
    }
}

impl events::Host for InstanceState {
    fn publish(&mut self, topic: String, payload: String) -> Reply<()> {
        self.charge(&[&topic, &payload])?;
        reply(self.host().publish(&topic, &payload))
    }
}

impl timers::Host for InstanceState {
    fn schedule(&mut self, id: String, unix_millis: u64) -> Reply<()> {
        self.charge(&[&id])?;
        reply(self.host().set_timer(&id, Some(unix_millis)))
    }

    fn cancel(&mut self, id: String) -> Reply<()> {
        self.charge(&[&id])?;
        reply(self.host().set_timer(&id, None))
    }
}

impl models::Host for InstanceState {
    async fn complete(&mut self, request: String) -> Reply<String> {
        reply(self.host().complete(&request).await)
    }

    async fn embed(&mut self, request: String) -> Reply<String> {
        reply(self.host().embed(&request).await)
    }
}

impl commands::Host for InstanceState {
    async fn run(&mut self, request: String, stdin: Vec<u8>) -> Reply<commands::Output> {
        let host = self.host();
        let output = self.with_overlay(async |files| host.run(&request, stdin, files).await).await;
        reply(output.map(|it| commands::Output {
            status: it.status,
            stdout: it.stdout,
            stderr: it.stderr,
        }))
    }

    async fn shell(&mut self, request: String) -> Reply<String> {
        let host = self.host();
        reply(self.with_overlay(async |files| host.shell(&request, files).await).await)
    }

    async fn job(&mut self, request: String) -> Reply<String> {
        let host = self.host();
        reply(self.with_overlay(async |files| host.job(&request, files).await).await)
    }
}

impl From<types::Failure> for Failure {
    fn from(types::Failure { code, message }: types::Failure) -> Self {
        let is_word = (1..=64).contains(&code.len())
            && code.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        Self::new(if is_word { code.into() } else { Code::FAILED }, message)
    }
}

impl From<Failure> for types::Failure {
    fn from(failure: Failure) -> Self {
        Self { code: failure.code.as_str().into(), message: failure.message }
    }
}

impl types::Content {
    pub(crate) fn image_size(&self) -> usize {
        match self {
            Self::Media(media) if is_image_type(&media.mime_type) => media.bytes.len(),
            _ => 0,
        }
    }

    pub(crate) fn size(&self) -> usize {
        MESSAGE_OVERHEAD_BYTES
            + match self {
                Self::Text(text) | Self::Data(text) => text.len(),
                Self::Media(media) => media.mime_type.len() + media.bytes.len(),
            }
    }
}

impl TryFrom<types::Content> for Content {
    type Error = Failure;

    fn try_from(piece: types::Content) -> Result<Self, Failure> {
        Ok(match piece {
            types::Content::Text(text) => Self::Text { text },
            types::Content::Data(json) => {
                let invalid =
                    |error| Failure::failed(format!("it returned data that is not JSON: {error}"));
                Self::Data { data: serde_json::from_str(&json).map_err(invalid)? }
            }
            types::Content::Media(types::Media { mime_type, bytes }) => {
                Self::Media { mime_type, base64: data_encoding::BASE64.encode(&bytes) }
            }
        })
    }
}
