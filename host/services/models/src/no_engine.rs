//! The stub for `local/` models in a build without the `engine` feature.

use agentos_bus::Context;
use agentos_home::Home;
use agentos_protocol::{
    Code, Failure,
    model::{Complete, Completion, ListedModel, ModelInfo},
    tool::ApprovalPolicy,
    voice::SpeakerEmbedding,
};

use crate::provider::Environment;

pub(crate) struct LocalModels;

impl LocalModels {
    pub(crate) fn new(_: &Home, _: &Environment) -> Self {
        Self
    }

    pub(crate) fn is_stored(&self, _: &str) -> bool {
        false
    }

    pub(crate) fn list(&self) -> Vec<ListedModel> {
        Vec::new()
    }

    pub(crate) async fn pull(&self, _: &str, _: &Context) -> Result<ListedModel, Failure> {
        Err(no_engine())
    }

    pub(crate) async fn resolve(
        &self,
        _: &str,
        _: ApprovalPolicy,
        _: &Context,
    ) -> Result<ModelInfo, Failure> {
        Err(no_engine())
    }

    pub(crate) async fn complete(
        &self,
        _: &str,
        _: &Complete,
        _: &Context,
    ) -> Result<Completion, Failure> {
        Err(no_engine())
    }

    pub(crate) async fn embed(
        &self,
        _: &str,
        _: Vec<String>,
        _: &Context,
    ) -> Result<Vec<Vec<f32>>, Failure> {
        Err(no_engine())
    }

    pub(crate) async fn transcribe(
        &self,
        _: &str,
        _: Vec<f32>,
        _: &Context,
    ) -> Result<String, Failure> {
        Err(no_engine())
    }

    pub(crate) async fn embed_speaker(
        &self,
        _: &str,
        _: Vec<Vec<f32>>,
        _: &Context,
    ) -> Result<SpeakerEmbedding, Failure> {
        Err(no_engine())
    }
}

fn no_engine() -> Failure {
    Failure::new(Code::NOT_FOUND, "this build has no embedded engine")
        .hint("Build agentos with its default features.")
}
