//! Which model answers when none is named.

use std::collections::BTreeMap;

use agentos_bus::Context;
use agentos_home::{Home, yaml};
use agentos_protocol::{Code, Failure, model::ModelInfo, tool::ApprovalPolicy};
use tokio::sync::Mutex;

use crate::{
    local::Local,
    person,
    provider::{LOCAL, split},
    remote::{Keyed, Remote},
};

const DEFAULT: &str = "qwen3-4b";
const SMALLEST: &str = "smollm2";

pub(crate) struct Chooser {
    home: Home,
    /// Kept while the process runs, so that a chat neither asks twice nor changes model by itself.
    chosen: Mutex<Option<ModelInfo>>,
}

impl Chooser {
    pub(crate) fn new(home: &Home) -> Self {
        Self { home: home.clone(), chosen: Mutex::default() }
    }

    pub(crate) async fn choose(
        &self,
        local: &Local,
        remote: &Remote,
        approvals: ApprovalPolicy,
        context: &Context,
    ) -> Result<ModelInfo, Failure> {
        let mut chosen = self.chosen.lock().await;
        if let Some(model) = &*chosen {
            return Ok(model.clone());
        }
        Ok(chosen.insert(self.best(local, remote, approvals, context).await?).clone())
    }

    async fn best(
        &self,
        local: &Local,
        remote: &Remote,
        approvals: ApprovalPolicy,
        context: &Context,
    ) -> Result<ModelInfo, Failure> {
        if let Some(model) = remote.best_of_ollama().await? {
            return Ok(model);
        }
        let try_default = async || match local.resolve(DEFAULT, approvals, context).await {
            Err(failure) if failure.code != Code::CANCELLED => {
                context.notify(failure.message);
                None
            }
            outcome => Some(outcome),
        };
        let has_default = local.is_stored(DEFAULT);
        if has_default && let Some(outcome) = try_default().await {
            return outcome;
        }
        for cloud in remote.keyed()? {
            if self.may_use(&cloud, approvals, context).await? {
                let (provider, name) = split(&cloud.model)?;
                return remote.resolve(provider, name).await;
            }
        }
        // Whoever has the smallest model alone has been offered the default before.
        if !has_default
            && !local.is_stored(SMALLEST)
            && let Some(outcome) = try_default().await
        {
            return outcome;
        }

        let model = local.resolve(SMALLEST, approvals, context).await.map_err(|failure| {
            Failure::new(failure.code, format!("no model is at hand: {}", failure.message))
                .hint("Or start Ollama, or name a model with --model: see `agentos models list`.")
        })?;
        let warning = format!(
            "{LOCAL}/{SMALLEST} is too small for real work\n  \
            For a model that can do it: agentos models pull {LOCAL}/{DEFAULT}"
        );
        context.notify(warning);
        Ok(model)
    }

    /// A key in the environment may be there for another program, so its use needs a yes.
    async fn may_use(
        &self,
        Keyed { provider, model, variable, host, stored }: &Keyed,
        approvals: ApprovalPolicy,
        context: &Context,
    ) -> Result<bool, Failure> {
        if *stored {
            return Ok(true);
        }
        let path = self.home.cloud_answers();
        let read = || -> Result<BTreeMap<String, bool>, Failure> {
            Ok(path.exists().then(|| yaml::read(&path)).transpose()?.flatten().unwrap_or_default())
        };
        if let Some(answer) = read()?.get(provider) {
            return Ok(*answer);
        }
        let question = format!(
            "{variable} is set. With {model}, your messages and whatever tools read go to {host}, \
            at your cost. Use it when no other model is chosen?"
        );
        let Some(yes) = person::ask(question, approvals, context).await? else {
            let text = format!("{variable} is set, and is not used unasked: --model {model}");
            context.notify(text);
            return Ok(false);
        };
        // `--yes` holds for one command.
        if approvals == ApprovalPolicy::Ask {
            let mut answers = read()?;
            answers.insert(provider.clone(), yes);
            yaml::write(&path, &answers)?;
        }
        Ok(yes)
    }
}
