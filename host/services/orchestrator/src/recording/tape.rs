//! What passes between a guest and the world: kept while a call is recorded, and given back while it
//! is replayed.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::SystemTime,
};

use agentos_overlay::{Observer, Overlay, PathSet};
use agentos_protocol::{
    Code, Failure,
    recording::{Exchange, ExchangeKind, RecordedBytes, RecordedEntry, Recording, Replayed},
    secret::Mask,
    tool::{ToolCall, ToolResult},
};
use agentos_sandbox::{CommandOutput, Mounts};
use bytes::Bytes;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use super::{files, outcome};
use crate::plugin_tool::PluginCall;

/// A guest that polls the clock would fill the file. Later readings repeat the last one.
const MAX_CLOCK_READINGS: usize = 1000;
const MACHINE_KEYS: [&str; 2] = ["time_zone", "timers_fire"];

pub(crate) struct Tape {
    /// `None` while recording.
    source: Option<Recording>,
    mask: Mask,
    observer: Observer,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// What this run has asked. A replay also knows which of its source's exchanges answered.
    exchanges: Vec<(Exchange, Option<usize>)>,
    clock: Vec<Timestamp>,
    context: Map<String, Value>,
    setting: Option<Setting>,
}

/// Where the last attempt ran.
struct Setting {
    mounts: Mounts,
    grant: PathSet,
    settings: Value,
    files: Result<BTreeMap<String, RecordedEntry>, Failure>,
}

/// A place on the tape.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    exchanges: usize,
    clock: usize,
}

#[derive(Serialize, Deserialize)]
struct HttpReply {
    status: u16,
    #[serde(default)]
    headers: Vec<(String, String)>,
    body: RecordedBytes,
}

#[derive(Serialize, Deserialize)]
struct CommandReply {
    status: i32,
    stdout: RecordedBytes,
    stderr: RecordedBytes,
}

impl Tape {
    pub(super) fn for_recording(mask: Mask) -> Self {
        Self { source: None, mask, observer: Observer::default(), state: Mutex::default() }
    }

    pub(super) fn for_replay(source: Recording) -> Self {
        Self { source: Some(source), ..Self::for_recording(Mask::default()) }
    }

    pub(crate) fn is_replay(&self) -> bool {
        self.source.is_some()
    }

    pub(crate) fn mark(&self) -> Mark {
        let state = self.state.lock();
        Mark { exchanges: state.exchanges.len(), clock: state.clock.len() }
    }

    /// Forgets an attempt that does not count.
    pub(crate) fn rewind(&self, mark: Mark) {
        let mut state = self.state.lock();
        state.exchanges.truncate(mark.exchanges);
        state.clock.truncate(mark.clock);
    }

    pub(crate) fn observe(&self, overlay: &mut Overlay) {
        if !self.is_replay() {
            overlay.observe(self.observer.clone());
        }
    }

    pub(crate) fn capture_files(&self, job: &PluginCall) {
        self.state.lock().setting = Some(Setting {
            mounts: job.mounts.clone(),
            grant: job.rights.grant().clone(),
            settings: job.plugin.config.settings.clone().into(),
            files: files::capture(&self.observer, &job.mounts, &self.mask),
        });
    }

    /// Keeps or replaces the keys of a call's context that depend on the machine.
    pub(crate) fn surroundings(&self, context: &mut Value) {
        for key in MACHINE_KEYS {
            let Some(value) = context.get_mut(key) else { continue };
            match self.source.as_ref().and_then(|source| source.context.get(key)) {
                Some(recorded) => value.clone_from(recorded),
                None => drop(self.state.lock().context.insert(key.into(), value.clone())),
            }
        }
    }

    pub(crate) fn now(&self) -> SystemTime {
        let clock = &mut self.state.lock().clock;
        let recorded =
            self.source.as_ref().and_then(|it| it.clock.get(clock.len()).or(it.clock.last()));
        let now = recorded.copied().unwrap_or_else(Timestamp::now);
        clock.extend((clock.len() < MAX_CLOCK_READINGS).then_some(now));
        now.try_into().unwrap_or(SystemTime::UNIX_EPOCH)
    }

    /// Returns the reply to a request. A replay takes the first unused one that is for the same
    /// request, and never starts `live`.
    pub(crate) async fn exchange<T: Serialize + DeserializeOwned>(
        &self,
        kind: ExchangeKind,
        request: Value,
        live: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let mut exchange = Exchange { kind, request, reply: Value::Null, error: None };
        let Some(source) = &self.source else {
            let outcome = live.await;
            match &outcome {
                Ok(reply) => exchange.reply = json!(reply),
                Err(failure) => exchange.error = Some(failure.clone()),
            }
            self.state.lock().exchanges.push((exchange, None));
            return outcome;
        };
        let made = &mut self.state.lock().exchanges;
        let found = source.exchanges.iter().enumerate().find(|(index, it)| {
            (it.kind, &it.request) == (kind, &exchange.request)
                && made.iter().all(|(_, used)| *used != Some(*index))
        });
        made.push((exchange, found.map(|(index, _)| index)));
        let missing =
            || Failure::new(Code::UNAVAILABLE, "the recording has no reply to this request");
        let (_, Exchange { reply, error, .. }) = found.ok_or_else(missing)?;
        error.clone().map_or_else(|| T::deserialize(reply).map_err(damaged), Err)
    }

    /// A request's headers are not kept, and nor are cookies, since either may hold a credential.
    pub(crate) async fn http<Live: Future<Output = Result<http::Response<Bytes>, Failure>>>(
        &self,
        outgoing: http::Request<Bytes>,
        fetch: impl FnOnce(http::Request<Bytes>) -> Live,
    ) -> Result<http::Response<Bytes>, Failure> {
        // A replayed call has the mask for a setting, and may have encoded it for a query.
        let url = outgoing.uri().to_string().replace("%5Bsecret%5D", "[secret]");
        let mut request = json!({"method": outgoing.method().as_str(), "url": url});
        if !outgoing.body().is_empty() {
            request["body"] = json!(self.masked(outgoing.body()));
        }
        let mut received = None;
        let live = async {
            let response = received.insert(fetch(outgoing).await?);
            let headers = response.headers().iter().filter(|(name, _)| *name != "set-cookie");
            let headers = headers.map(|(name, value)| {
                (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
            });
            let status = response.status().as_u16();
            Ok(HttpReply { status, headers: headers.collect(), body: self.masked(response.body()) })
        };
        let HttpReply { status, headers, body } =
            self.exchange(ExchangeKind::Http, request, live).await?;
        if let Some(response) = received {
            return Ok(response);
        }
        let response = http::Response::builder().status(status);
        let response =
            headers.into_iter().fold(response, |it, (name, value)| it.header(name, value));
        response.body(body.decode()?.into()).map_err(damaged)
    }

    pub(crate) async fn command(
        &self,
        mut request: Value,
        stdin: &[u8],
        run: impl Future<Output = Result<CommandOutput, Failure>>,
    ) -> Result<CommandOutput, Failure> {
        if let Some(request) = request.as_object_mut().filter(|_| !stdin.is_empty()) {
            request.insert("stdin".into(), json!(self.masked(stdin)));
        }
        let mut received = None;
        let live = async {
            let CommandOutput { status, stdout, stderr } = received.insert(run.await?);
            Ok(CommandReply {
                status: *status,
                stdout: self.masked(stdout),
                stderr: self.masked(stderr),
            })
        };
        let CommandReply { status, stdout, stderr } =
            self.exchange(ExchangeKind::Command, request, live).await?;
        received.map_or_else(
            || Ok(CommandOutput { status, stdout: stdout.decode()?, stderr: stderr.decode()? }),
            Ok,
        )
    }

    fn masked(&self, bytes: &[u8]) -> RecordedBytes {
        RecordedBytes::new(&self.mask.bytes(bytes))
    }

    pub(super) fn recording(
        &self,
        call: ToolCall,
        result: &ToolResult,
    ) -> Result<Recording, Failure> {
        if result.outcome.as_ref().is_ok_and(|output| output.skipped) {
            return Err(Failure::failed("a dry run skips what acts outside")
                .hint("Record it without --dry-run."));
        }
        let State { exchanges, clock, context, setting } = std::mem::take(&mut *self.state.lock());
        let Setting { mounts, grant, mut settings, files } = setting.ok_or_else(|| {
            Failure::failed("no plugin ran")
                .hint("Only a call that reaches a plugin can be recorded.")
        })?;
        let ToolCall { tool, mut arguments, .. } = call;
        make_relative(&mut arguments, &mounts.folder);
        let mut exchanges: Vec<_> = exchanges.into_iter().map(|(exchange, _)| exchange).collect();
        for Exchange { request, reply, error, .. } in &mut exchanges {
            [request, reply].into_iter().for_each(|value| self.mask.json(value));
            error.iter_mut().for_each(|failure| self.mask.text(&mut failure.message));
        }
        [&mut arguments, &mut settings].into_iter().for_each(|value| self.mask.json(value));
        let folder = PathSet { read: Vec::new(), write: vec![mounts.folder.clone()] };
        let PathSet { read, write } = grant.meet(&folder);
        let relative = |paths: Vec<PathBuf>| paths.iter().map(|it| mounts.to_guest(it)).collect();
        Ok(Recording {
            tool,
            arguments,
            expected: outcome(result, Some(&mounts), &self.mask),
            settings: settings.as_object().cloned().unwrap_or_default(),
            read: relative(read),
            write: relative(write),
            files: files?,
            exchanges,
            clock,
            context,
        })
    }

    pub(super) fn replayed(&self, result: &ToolResult) -> Replayed {
        let State { exchanges: made, setting, .. } = &*self.state.lock();
        let recorded = self.source.iter().flat_map(|source| &source.exchanges).enumerate();
        let unasked = recorded.filter(|(index, _)| made.iter().all(|it| it.1 != Some(*index)));
        let unanswered = made.iter().filter(|(_, used)| used.is_none());
        Replayed {
            outcome: outcome(result, setting.as_ref().map(|it| &it.mounts), &self.mask),
            unanswered: unanswered.map(|(exchange, _)| exchange.request.clone()).collect(),
            unasked: unasked.map(|(_, exchange)| exchange.request.clone()).collect(),
        }
    }
}

fn damaged(error: impl std::fmt::Display) -> Failure {
    Failure::failed(format!("a reply in the recording is damaged: {error}"))
}

/// A replay has another working folder.
fn make_relative(arguments: &mut Value, folder: &Path) {
    match arguments {
        Value::String(text) => {
            if let Some(inside) = Path::new(text).strip_prefix(folder).ok().and_then(Path::to_str) {
                *text = if inside.is_empty() { ".".into() } else { inside.into() };
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| make_relative(item, folder)),
        Value::Object(fields) => fields.values_mut().for_each(|it| make_relative(it, folder)),
        _ => {}
    }
}
