//! Selects the model to use when none is named.

use agentos_bus::Context;
use agentos_home::Home;
use agentos_protocol::{Code, Failure, model::ModelInfo, tool::ApprovalPolicy};
use tokio::sync::Mutex;

use crate::{
    confirm,
    local::LocalModels,
    provider::{LOCAL, split_model_name},
    remote::{CloudCandidate, RemoteModels},
};

const DEFAULT_LOCAL_MODEL: &str = "qwen3-4b";
const SMALL_LOCAL_MODEL: &str = "smollm2-1.7b";
const TINY_LOCAL_MODEL: &str = "smollm2";

pub(crate) struct DefaultModelSelector {
    home: Home,
    /// The choice is kept while the process runs, so that a chat neither asks twice nor changes
    /// model by itself.
    chosen: Mutex<Option<ModelInfo>>,
}

impl DefaultModelSelector {
    pub(crate) fn new(home: &Home) -> Self {
        Self { home: home.clone(), chosen: Mutex::default() }
    }

    pub(crate) async fn choose(
        &self,
        local: &LocalModels,
        remote: &RemoteModels,
        approvals: ApprovalPolicy,
        context: &Context,
    ) -> Result<ModelInfo, Failure> {
        let mut chosen = self.chosen.lock().await;
        if let Some(model) = &*chosen {
            return Ok(model.clone());
        }
        Ok(chosen.insert(self.select(local, remote, approvals, context).await?).clone())
    }

    async fn select(
        &self,
        local: &LocalModels,
        remote: &RemoteModels,
        approvals: ApprovalPolicy,
        context: &Context,
    ) -> Result<ModelInfo, Failure> {
        if let Some(model) = remote.default_ollama_model().await? {
            return Ok(model);
        }
        let try_local = async |name| match local.resolve(name, approvals, context).await {
            Err(failure) if failure.code != Code::CANCELLED => {
                context.notify(failure.message);
                None
            }
            outcome => Some(outcome),
        };
        if local.is_stored(DEFAULT_LOCAL_MODEL)
            && let Some(outcome) = try_local(DEFAULT_LOCAL_MODEL).await
        {
            return outcome;
        }
        for cloud in remote.cloud_candidates()? {
            if self.confirm_cloud(&cloud, approvals, context).await? {
                let (provider, name) = split_model_name(&cloud.model)?;
                return remote.resolve(provider, name).await;
            }
        }
        // Whoever has a smaller model has been offered the larger ones before.
        let untried = match [DEFAULT_LOCAL_MODEL, SMALL_LOCAL_MODEL, TINY_LOCAL_MODEL]
            .map(|it| local.is_stored(it))
        {
            [false, false, false] => &[DEFAULT_LOCAL_MODEL, SMALL_LOCAL_MODEL][..],
            [_, false, true] => &[],
            _ => &[SMALL_LOCAL_MODEL],
        };
        for name in untried {
            if let Some(outcome) = try_local(name).await {
                return outcome;
            }
        }

        let model =
            local.resolve(TINY_LOCAL_MODEL, approvals, context).await.map_err(|failure| {
                Failure::new(failure.code, format!("no model is at hand: {}", failure.message))
                    .hint(
                        "Or start Ollama, or name a model with --model: see `agentos models list`.",
                    )
            })?;
        let warning = format!(
            "{LOCAL}/{TINY_LOCAL_MODEL} is too small for real work\n  \
            For a model that can do it: agentos models pull {LOCAL}/{DEFAULT_LOCAL_MODEL}"
        );
        context.notify(warning);
        Ok(model)
    }

    /// A key in the environment may be there for another program, so its use needs a yes.
    async fn confirm_cloud(
        &self,
        CloudCandidate { provider, model, variable, host, stored }: &CloudCandidate,
        approvals: ApprovalPolicy,
        context: &Context,
    ) -> Result<bool, Failure> {
        if *stored {
            return Ok(true);
        }
        let answers = confirm::SavedAnswers(self.home.cloud_answers());
        if let Some(answer) = answers.get(provider)? {
            return Ok(answer);
        }
        let question = format!(
            "{variable} is set. With {model}, your messages and whatever tools read go to {host}, \
            at your cost. Use it when no other model is chosen?"
        );
        let Some(yes) = confirm::ask(question, approvals, context).await? else {
            let text = format!("{variable} is set, and is not used unasked: --model {model}");
            context.notify(text);
            return Ok(false);
        };
        // `--yes` holds for one command.
        if approvals == ApprovalPolicy::Ask {
            answers.save(provider, yes)?;
        }
        Ok(yes)
    }
}
