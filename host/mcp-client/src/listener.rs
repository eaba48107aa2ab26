//! Takes what a server sends unasked: news, and requests for roots or for an answer from the person.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use agentos_bus::{Bus, Context};
use agentos_protocol::{CallId, Failure, PluginName, form::Form, secret::Mask, tool::ToolEvent};
use parking_lot::Mutex;
use rmcp::{
    ClientHandler, ErrorData, RoleClient,
    model::{
        ClientConfig, CustomRequest, CustomResult, ErrorCode, Implementation,
        ProgressNotificationParam, ProtocolVersion,
    },
    service::{NotificationContext, RequestContext},
};
use serde_json::{Value, json};
use tokio::{
    sync::{Notify, broadcast, watch},
    time::{Instant, timeout},
};

use crate::{
    form::{self, FormAnswer},
    message::UNTYPED_METHOD_PREFIX,
    roots,
};

pub(crate) const ELICIT: &str = "elicitation/create";
pub(crate) const LIST_ROOTS: &str = "roots/list";
const PROGRESS_BACKLOG: usize = 64;

/// Whoever a request to a server is made for.
#[async_trait::async_trait]
pub trait Requester: Send + Sync {
    /// Returns the scope for the request's progress, whose cancellation ends the request.
    fn context(&self) -> &Context;

    /// Returns the id that the request's progress is reported under.
    fn call_id(&self) -> &CallId;

    /// Returns the mask for the request's progress.
    fn mask(&self) -> &Mask;

    /// Returns the working folder.
    fn folder(&self) -> &Path;

    /// Puts the server's question to the person, if there is one.
    async fn ask(&self, form: Form) -> FormAnswer;
}

/// What all of a server's connections share.
pub(crate) struct Listener {
    server: String,
    prefix: PluginName,
    bus: Bus,
    roots: Vec<String>,
    /// The working folder of the last request, and before any that of the process.
    folder: Mutex<PathBuf>,
    pub(crate) list_changed: Notify,
    pub(crate) progress: broadcast::Sender<ProgressNotificationParam>,
    /// Those whose requests are running, oldest first.
    requesters: watch::Sender<Vec<Arc<dyn Requester>>>,
    open_questions: watch::Sender<usize>,
}

struct OnDrop<F: Fn()>(F);

impl<F: Fn()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

impl Listener {
    pub(crate) fn new(server: &str, prefix: &PluginName, roots: &[String], bus: &Bus) -> Self {
        Self {
            server: server.into(),
            prefix: prefix.clone(),
            bus: bus.clone(),
            roots: roots.into(),
            folder: std::env::current_dir().unwrap_or_default().into(),
            list_changed: Notify::new(),
            progress: broadcast::Sender::new(PROGRESS_BACKLOG),
            requesters: watch::Sender::default(),
            open_questions: watch::Sender::default(),
        }
    }

    /// Lets the server's questions reach `requester`, until the result is dropped.
    pub(crate) fn register(&self, requester: &Arc<dyn Requester>) -> impl Drop {
        self.requesters.send_modify(|all| all.push(requester.clone()));
        OnDrop(move || {
            self.requesters.send_modify(|all| all.retain(|it| !Arc::ptr_eq(it, requester)));
        })
    }

    /// Notes the working folder, and returns whether that has moved a root.
    pub(crate) fn follow_folder(&self, folder: &Path) -> bool {
        let old = std::mem::replace(&mut *self.folder.lock(), folder.into());
        old != folder && roots::list(&self.roots, &old) != roots::list(&self.roots, folder)
    }

    /// Sleeps for `time`, not counting while a question is open.
    pub(crate) async fn sleep_unless_asking(&self, mut time: Duration) {
        let mut open = self.open_questions.subscribe();
        loop {
            open.wait_for(|count| *count == 0).await.ok();
            let since = Instant::now();
            if timeout(time, open.wait_for(|count| *count > 0)).await.is_err() {
                return;
            }
            time = time.saturating_sub(since.elapsed());
        }
    }

    /// Returns the result for one of the server's requests. A question with nobody behind it is
    /// dismissed.
    pub(crate) async fn answer(
        &self,
        method: &str,
        params: &Value,
        requester: Option<&Arc<dyn Requester>>,
    ) -> Result<Value, Failure> {
        match (method, requester) {
            (LIST_ROOTS, Some(requester)) => roots::list(&self.roots, requester.folder()),
            (LIST_ROOTS, None) => roots::list(&self.roots, &self.folder.lock()),
            (ELICIT, None) => Ok(FormAnswer::Cancel.into_result()),
            (ELICIT, Some(requester)) => {
                let form = form::read(&self.server, params)?;
                self.open_questions.send_modify(|count| *count += 1);
                let _closing = OnDrop(|| self.open_questions.send_modify(|count| *count -= 1));
                Ok(requester.ask(form).await.into_result())
            }
            _ => Err(Failure::failed(format!("it asks for {method:.40}, which is not supported"))),
        }
    }

    pub(crate) fn publish_list_changed(&self) {
        self.bus.context().publish(ToolEvent::ListChanged { source: self.prefix.clone() });
    }
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let mut capabilities = json!({"elicitation": {"form": {}, "url": {}}});
        // Some servers take roots in place of the folders that their arguments allow.
        if !self.roots.is_empty() {
            capabilities["roots"] = json!({"listChanged": true});
        }
        let mut info = ClientConfig::default();
        info.capabilities = serde_json::from_value(capabilities).unwrap_or_default();
        info.client_info = Implementation::new("agentos", env!("CARGO_PKG_VERSION"));
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info
    }

    /// Before 2026-07-28 a question does not name its call, so it goes to the newest.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<CustomResult, ErrorData> {
        let Some(method) = request.method.strip_prefix(UNTYPED_METHOD_PREFIX) else {
            return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, request.method, None));
        };
        let mut running = self.requesters.subscribe();
        let requester = running.borrow().last().filter(|_| method == ELICIT).cloned();
        let params = request.params.unwrap_or_default();
        let abandoned = async {
            context.ct.run_until_cancelled(running.wait_for(Vec::is_empty)).await;
        };
        let result = tokio::select! {
            biased;
            result = self.answer(method, &params, requester.as_ref()) => result,
            () = abandoned => Ok(FormAnswer::Cancel.into_result()),
        };
        result.map(CustomResult).map_err(|it| ErrorData::invalid_params(it.message, None))
    }

    async fn on_progress(
        &self,
        news: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        // The only error is that no call is listening.
        self.progress.send(news).ok();
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.list_changed.notify_one();
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.publish_list_changed();
    }

    async fn on_resource_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.publish_list_changed();
    }
}
