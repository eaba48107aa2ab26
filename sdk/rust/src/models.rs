//! The user's models. Their configuration picks which, never the plugin.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Result, host};

/// A question with options. Plain text converts to one.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Prompt {
    prompt: String,
    instructions: Option<String>,
    temperature: Option<f64>,
}

impl Prompt {
    /// Creates a question with no options yet.
    pub fn new(text: impl Into<String>) -> Self {
        Self { prompt: text.into(), instructions: None, temperature: None }
    }

    /// Sets the system prompt.
    pub fn instructions(self, text: impl Into<String>) -> Self {
        Self { instructions: Some(text.into()), ..self }
    }

    /// Sets how freely the model samples.
    pub fn temperature(self, temperature: f64) -> Self {
        Self { temperature: Some(temperature), ..self }
    }
}

impl<T: Into<String>> From<T> for Prompt {
    fn from(text: T) -> Self {
        Self::new(text)
    }
}

/// A model's answer.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Completion {
    /// The answer, without the model's reasoning.
    pub text: String,
    /// The model, as `PROVIDER/NAME`.
    pub model: String,
}

/// Vectors for texts.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Embeddings {
    /// One vector for each text, in order.
    pub vectors: Vec<Vec<f32>>,
    /// The model, as `PROVIDER/NAME`. Vectors from different models cannot be compared.
    pub model: String,
}

/// Asks the default model one question.
pub fn complete(prompt: impl Into<Prompt>) -> Result<Completion> {
    let reply = host::complete(&host::to_json("the prompt", &prompt.into())?)?;
    host::from_json("the completion", reply)
}

/// Turns texts into vectors with the embedding model.
pub fn embed(texts: impl IntoIterator<Item: Into<String>>) -> Result<Embeddings> {
    let texts: Vec<String> = texts.into_iter().map(Into::into).collect();
    host::from_json("the embeddings", host::embed(&json!({"texts": texts}).to_string())?)
}
