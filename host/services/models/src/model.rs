//! The model that a program which embeds the runtime chooses, or answers for itself.

use std::{pin::Pin, sync::Arc};

use agentos_bus::Context;
use agentos_protocol::{
    Failure,
    message::text_in,
    model::{Complete, Completion, ModelEvent, ModelInfo},
};

const CUSTOM_MODEL: &str = "custom/model";

type Reply = Pin<Box<dyn Future<Output = Result<Completion, Failure>> + Send>>;

/// The model for agents and plugins that name none. A `&str` converts to one, as `PROVIDER/NAME`.
#[derive(Clone)]
pub struct Model {
    pub(crate) name: String,
    pub(crate) custom: Option<CustomModel>,
}

#[derive(Clone)]
pub(crate) struct CustomModel {
    context_tokens: u64,
    complete: Arc<dyn Fn(Complete) -> Reply + Send + Sync>,
}

impl Model {
    /// Creates a model whose replies come from `complete`. Its name is `custom/model`, and each
    /// request is kept within `context_tokens`.
    pub fn custom<F>(
        context_tokens: u64,
        complete: impl Fn(Complete) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Completion, Failure>> + Send + 'static,
    {
        let complete = Arc::new(move |request| Box::pin(complete(request)) as Reply);
        Self { name: CUSTOM_MODEL.into(), custom: Some(CustomModel { context_tokens, complete }) }
    }
}

impl From<&str> for Model {
    fn from(name: &str) -> Self {
        Self { name: name.into(), custom: None }
    }
}

impl CustomModel {
    pub(crate) fn info(&self) -> ModelInfo {
        let context_tokens = self.context_tokens;
        ModelInfo { model: CUSTOM_MODEL.into(), context_tokens, ..ModelInfo::default() }
    }

    /// Publishes the reply's text in one piece, for those who follow a stream.
    pub(crate) async fn complete(
        &self,
        request: Complete,
        context: &Context,
    ) -> Result<Completion, Failure> {
        let completion = context.until_cancelled((self.complete)(request)).await??;
        let text = text_in(&completion.parts);
        if !text.is_empty() {
            context.publish(ModelEvent::Text { text });
        }
        Ok(completion)
    }
}
