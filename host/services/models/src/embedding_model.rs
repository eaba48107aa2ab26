//! Chooses the embedding model. With none configured it is a local one, which is downloaded only
//! after the user has said yes.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use agentos_bus::Context;
use agentos_home::Home;
use agentos_protocol::{Code, Failure, tool::ApprovalPolicy};

use crate::{
    confirm::{self, SavedAnswers},
    error::EMBEDDING_MODEL_HINT,
    local::LocalModels,
    provider::LOCAL,
};

const DEFAULT_MODEL: &str = "all-minilm";
/// The question gives the size, and the hub is not contacted before the answer.
const DEFAULT_MODEL_SIZE: &str = "87 MiB";
/// The value of `embedding_model` that switches embeddings off.
const NO_MODEL: &str = "none";

pub(crate) struct EmbeddingModelSelector {
    home: Home,
    /// A process offers once, so that a hub that is down does not hold up every message.
    has_offered: AtomicBool,
}

impl EmbeddingModelSelector {
    pub(crate) fn new(home: &Home) -> Self {
        Self { home: home.clone(), has_offered: AtomicBool::new(false) }
    }

    pub(crate) fn choose(&self, local: &LocalModels) -> Result<String, Failure> {
        match self.home.config().embedding_model.as_deref() {
            None if local.is_stored(DEFAULT_MODEL) => Ok(format!("{LOCAL}/{DEFAULT_MODEL}")),
            None | Some(NO_MODEL) => {
                Err(Failure::new(Code::NOT_FOUND, "no embedding model is chosen")
                    .hint(EMBEDDING_MODEL_HINT))
            }
            Some(model) => Ok(model.to_owned()),
        }
    }

    /// Returns whether the default model has just been downloaded.
    pub(crate) async fn offer(
        &self,
        local: &LocalModels,
        context: &Context,
    ) -> Result<bool, Failure> {
        if !cfg!(feature = "engine")
            || self.home.config().embedding_model.is_some()
            || local.is_stored(DEFAULT_MODEL)
            || self.has_offered.swap(true, Relaxed)
        {
            return Ok(false);
        }
        match self.download_if_wanted(local, context).await {
            Err(failure) if failure.code != Code::CANCELLED => {
                let problem = Failure::failed("your notes are found by their words alone");
                let fix =
                    format!("To stop trying, set `embedding_model: {NO_MODEL}` in config.yaml.");
                context.notify(problem.hint(failure).hint(fix).message);
                Ok(false)
            }
            outcome => outcome,
        }
    }

    async fn download_if_wanted(
        &self,
        local: &LocalModels,
        context: &Context,
    ) -> Result<bool, Failure> {
        let model = format!("{LOCAL}/{DEFAULT_MODEL}");
        let answers = SavedAnswers(self.home.download_answers());
        let mut answer = answers.get(&model)?;
        if answer.is_none() {
            let question = format!(
                "Download {model} ({DEFAULT_MODEL_SIZE}) from Hugging Face, so that your notes are \
                found by meaning too? It runs on this machine."
            );
            answer = confirm::ask(question, ApprovalPolicy::Ask, context).await?;
            answer.map(|yes| answers.save(&model, yes)).transpose()?;
            if answer == Some(false) {
                context.notify(format!("to get it later: agentos models pull {model}"));
            }
        }
        if answer != Some(true) {
            return Ok(false);
        }
        local.pull(DEFAULT_MODEL, context).await.map(|_| true)
    }
}
