//! A recorded call: all that it saw, and what it gave. Users keep these as their plugins' tests.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    Code, Failure, PluginName, Request, ToolName,
    change::ChangeKind,
    tool::{CallOptions, ToolCall, ToolResult},
};

/// The limit on the files in one recording.
pub const MAX_RECORDED_BYTES: u64 = 64 << 20;

/// One call, with secrets masked. Every release must go on reading every one ever written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recording {
    /// The tool, with its plugin's name.
    pub tool: ToolName,
    /// The arguments, with paths in the working folder made relative.
    pub arguments: Value,
    /// What the call gave.
    pub expected: RecordedOutcome,
    /// The plugin's settings.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub settings: Map<String, Value>,
    /// The paths in the working folder that the plugin could read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub read: Vec<PathBuf>,
    /// Those that it could change too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub write: Vec<PathBuf>,
    /// What the call found, by the plugin's own names for it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, RecordedEntry>,
    /// What the call asked of servers, models and commands, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exchanges: Vec<Exchange>,
    /// Each reading of the wall clock.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clock: Vec<Timestamp>,
    /// The keys of the call's context that depend on the machine, such as `time_zone`.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub context: Map<String, Value>,
}

impl Recording {
    /// Returns the name that the plugin was installed under.
    pub fn plugin(&self) -> Result<PluginName, Failure> {
        let unnamed = || Failure::failed(format!("its `tool`, {}, is not PLUGIN_TOOL", self.tool));
        Ok(self.tool.split().ok_or_else(unnamed)?.0)
    }
}

/// Bytes, as text wherever they are text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum RecordedBytes {
    /// UTF-8.
    Text(String),
    /// Anything else.
    Binary {
        /// The bytes, in standard base64.
        base64: String,
    },
}

impl RecordedBytes {
    /// Stores bytes in whichever form fits them.
    pub fn new(bytes: &[u8]) -> Self {
        match str::from_utf8(bytes) {
            Ok(text) => Self::Text(text.into()),
            Err(_) => Self::Binary { base64: data_encoding::BASE64.encode(bytes) },
        }
    }

    /// Fails if the base64 is damaged.
    pub fn decode(&self) -> Result<Vec<u8>, Failure> {
        match self {
            Self::Text(text) => Ok(text.clone().into()),
            Self::Binary { base64 } => data_encoding::BASE64
                .decode(base64.as_bytes())
                .map_err(|error| Failure::failed(format!("its base64 is damaged: {error}"))),
        }
    }
}

/// A file, a folder or a link as the call found it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
pub enum RecordedEntry {
    /// A file that the call opened or changed.
    File {
        /// What the file held.
        contents: RecordedBytes,
        /// When it was last changed.
        #[serde(default)]
        modified: Timestamp,
        /// It could be run.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        executable: bool,
    },
    /// A file that the call only listed or asked about, and whose contents are not kept.
    UnreadFile {
        /// The file's length in bytes.
        size: u64,
        /// When it was last changed.
        #[serde(default)]
        modified: Timestamp,
    },
    /// A folder.
    Folder {
        /// When it was last changed.
        #[serde(default)]
        modified: Timestamp,
    },
    /// A symbolic link.
    Link {
        /// The target, as the link spells it.
        target: PathBuf,
    },
}

/// The import that an [`Exchange`] went through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ExchangeKind {
    /// `wasi:http`.
    Http,
    /// `models.complete`.
    Completion,
    /// `models.embed`.
    Embedding,
    /// `commands.run`.
    Command,
    /// `commands.shell`.
    Shell,
    /// `commands.job`.
    Job,
    /// `tools.call`, to a tool that is not bundled.
    Tool,
}

/// A request, and what came back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exchange {
    /// Whom the request was for.
    pub kind: ExchangeKind,
    /// What a replayed call must ask, to get the reply.
    pub request: Value,
    /// The reply, unless there was an `error`.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub reply: Value,
    /// Why there was no reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
}

/// A call's result and changes, with nothing in them that belongs to one machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RecordedOutcome {
    /// The failure's code, if the call failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Code>,
    /// The result's text, or the first line of the failure's message.
    pub text: String,
    /// The result's data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
    /// A digest of each picture or other media in the result.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub media: Vec<String>,
    /// What the call changed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<RecordedChange>,
}

/// What became of one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RecordedChange {
    /// The plugin's own name for the file, or `timer`.
    pub path: String,
    /// The net effect.
    pub kind: ChangeKind,
    /// The lines of the diff, without its headers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diff: Vec<String>,
}

/// Runs one call for real, and records it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordCall {
    /// The call, which must be to a plugin's tool.
    pub call: ToolCall,
    /// The options for the call.
    pub options: CallOptions,
    /// The names of settings and arguments that only look like secrets.
    pub unmasked: Vec<String>,
}

impl Request for RecordCall {
    /// The call has run even if it could not be recorded.
    type Reply = (ToolResult, Result<Recording, Failure>);
    const TOPIC: &'static str = "tool.recording_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Runs a recorded call again, in an empty folder and a home that is only for this. It reaches no
/// server, model or command.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReplayCall {
    /// The call, and the replies to give it.
    pub recording: Recording,
    /// The working folder, absolute and with no links in it.
    pub folder: PathBuf,
}

/// How a replayed call went.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replayed {
    /// What the call gave this time.
    pub outcome: RecordedOutcome,
    /// The requests that the recording has no reply for.
    pub unanswered: Vec<Value>,
    /// The recorded requests that the call did not make.
    pub unasked: Vec<Value>,
}

impl Request for ReplayCall {
    type Reply = Replayed;
    const TOPIC: &'static str = "tool.replay_requested";
    const DEADLINE: Option<Duration> = None;
}
