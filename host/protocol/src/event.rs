//! The two kinds of traffic: requests, which one service answers, and notifications, for anyone.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Id, agent::AgentEvent, goal::GoalEvent, model::ModelEvent, tool::ToolEvent, voice::VoiceEvent,
    workspace::WorkspaceEvent,
};

pub trait Request: Serialize + DeserializeOwned + Send + 'static {
    type Reply: Serialize + DeserializeOwned + Send + 'static;

    const TOPIC: &'static str;

    /// `None` is for work that may wait on a person, and whose parts have deadlines of their own.
    const DEADLINE: Option<Duration> = Some(Duration::from_secs(60));
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub id: Id,
    pub time: Timestamp,
    /// The turn or command that this belongs to. A front end follows its own scope.
    pub scope: Id,
    /// The request that was being served, or the event that this one answers.
    pub cause: Option<Id>,
    #[serde(flatten)]
    pub body: Notification,
}

macro_rules! notifications {
    ($($area:ident($event:ty)),* $(,)?) => {
        /// Serialises as `topic` and `payload`.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(untagged)]
        pub enum Notification {
            $($area($event)),*
        }

        $(impl From<$event> for Notification {
            fn from(event: $event) -> Self {
                Self::$area(event)
            }
        })*
    };
}

notifications! {
    Agent(AgentEvent),
    Goal(GoalEvent),
    Model(ModelEvent),
    System(SystemEvent),
    Tool(ToolEvent),
    Voice(VoiceEvent),
    Workspace(WorkspaceEvent),
    // Last, since it takes any topic.
    Plugin(crate::plugin::Published),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "topic", content = "payload")]
pub enum SystemEvent {
    /// Something that the person should know, though nothing failed.
    #[serde(rename = "system.notice")]
    Notice { text: String },
    #[serde(rename = "system.service_restarting")]
    ServiceRestarting { service: String, reason: String, delay_millis: u64 },
    /// A service, a plugin's service or an MCP server has come up, or has a problem.
    #[serde(rename = "system.health")]
    Health { service: String, problem: Option<String> },
    /// The first event of a process. It has no arguments, which may be private.
    #[serde(rename = "cli.command_executed")]
    CommandStarted { command: String, services: Vec<String> },
    #[serde(rename = "cli.command_ended")]
    CommandEnded {},
}
