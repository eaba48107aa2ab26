//! Maps the NAME in `local/NAME` to a repository and its files on the hub.

use agentos_protocol::{Code, Failure};
use agentos_text as text;

use crate::embedder::POOLING_CONFIG;

/// Each row has a short name, the hub name that it stands for, and a description.
pub(super) const BUILTIN_MODELS: [[&str; 3]; 8] = [
    ["qwen3-4b", "Qwen/Qwen3-4B-GGUF/Qwen3-4B-Q4_K_M.gguf", "chat and tools"],
    ["smollm2-1.7b", "HuggingFaceTB/SmolLM2-1.7B-Instruct", "chat and simple chores"],
    ["smollm2", "HuggingFaceTB/SmolLM2-135M-Instruct", "too small for real work"],
    ["all-minilm", "sentence-transformers/all-MiniLM-L6-v2", "embeddings"],
    ["whisper-tiny", "openai/whisper-tiny", "speech to text, fastest"],
    ["whisper-base", "openai/whisper-base", "speech to text"],
    ["whisper-small", "openai/whisper-small", "speech to text, slow and more exact"],
    ["campplus", "funasr/campplus/campplus_cn_common.bin", "telling speakers apart"],
];

pub(super) const WEIGHTS_FILE: &str = "model.safetensors";
/// A repository has this in place of [`WEIGHTS_FILE`] when its weights are in several files.
pub(super) const SHARD_INDEX: &str = "model.safetensors.index.json";
const WEIGHT_EXTENSIONS: [&str; 3] = [".gguf", ".bin", ".pt"];

/// A repository of safetensors, or one GGUF file or PyTorch checkpoint in a repository.
#[derive(Clone, PartialEq)]
pub(super) struct HubModel {
    /// The repository, as `OWNER/REPOSITORY`.
    pub(super) repository: String,
    pub(super) file: Option<String>,
}

impl HubModel {
    /// `configured` are the names in `local_models`, for a hint.
    pub(super) fn parse<'a>(
        name: &str,
        configured: impl Iterator<Item = &'a str>,
    ) -> Result<Self, Failure> {
        let known = BUILTIN_MODELS.iter().find(|[short, ..]| short.eq_ignore_ascii_case(name));
        let parts: Vec<_> = known.map_or(name, |[_, long, _]| long).split('/').collect();
        match parts[..] {
            [owner, repository, ref file @ ..]
                if parts.iter().all(|part| is_plain(part))
                    && file.len() <= 1
                    && file
                        .iter()
                        .all(|file| WEIGHT_EXTENSIONS.iter().any(|it| file.ends_with(it))) =>
            {
                let file = file.first().map(|file| (*file).to_owned());
                Ok(Self { repository: format!("{owner}/{repository}"), file })
            }
            _ => {
                let names =
                    configured.chain(BUILTIN_MODELS.map(|[short, ..]| -> &'a str { short }));
                let likely =
                    text::closest(name, names).map(|it| format!("Did you mean local/{it}?"));
                Err(Failure::new(Code::NOT_FOUND, format!("there is no model named local/{name}"))
                    .hint(likely.unwrap_or_else(|| "See `agentos models list local`.".into()))
                    .hint("One on the hub is local/OWNER/REPOSITORY, with /FILE.gguf if it has those.")
                    .hint("A file of your own needs a name under `local_models` in config.yaml."))
            }
        }
    }

    /// Lists the file names, weights first, each with whether it is required.
    pub(super) fn files(&self) -> Vec<(&str, bool)> {
        match &self.file {
            Some(file) => vec![(file, true)],
            None => vec![
                (WEIGHTS_FILE, true),
                ("config.json", true),
                ("tokenizer.json", true),
                ("tokenizer_config.json", false),
                ("chat_template.jinja", false),
                (POOLING_CONFIG, false),
            ],
        }
    }
}

/// Returns whether a name is safe as a part of a path and of an address.
pub(super) fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}
