//! Loads a chat model within the memory that is free.

use std::{
    cell::OnceCell,
    fs,
    panic::{self, AssertUnwindSafe},
    path::{Path, PathBuf},
};

use agentos_protocol::Failure;
use agentos_storage::files::{self, FileStamp};
use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};

use super::{ChatModel, prompt_cache::PromptCache, template::Template};
use crate::{
    decoder::{Decoder, DecoderConfig, KvCache},
    error::{Result, damaged},
    memory,
    vocabulary::Vocabulary,
    weights::Weights,
};

/// The default has room for tools and a few files. A CPU takes minutes to prefill more.
const DEFAULT_CONTEXT_TOKENS: usize = 8192;
/// In a smaller context, the instructions and the tools leave no room to work.
const MIN_CONTEXT_TOKENS: usize = 2048;
/// The memory for the tokenizer, the grammar and the activations.
const WORKING_MEMORY_BYTES: u64 = 256 << 20;
/// Raise this when the same files would give other quantised weights, or other keys and values.
const CACHE_VERSION: u32 = 1;

/// How to load a [`ChatModel`].
#[derive(Clone, Default)]
pub struct LoadOptions {
    /// The context window is as near to this as the model and the free memory allow.
    pub context_tokens: Option<usize>,
    /// The folder for quantised weights and saved prompts. Without one, safetensors are held as
    /// 32-bit floats, and no prompt is saved.
    pub cache: Option<PathBuf>,
}

impl ChatModel {
    /// Loads a GGUF file or a folder of safetensors. The first load of safetensors quantises them,
    /// and `on_quantizing` gets the percentage that is done.
    pub fn load(
        path: &Path,
        options: &LoadOptions,
        mut on_quantizing: impl FnMut(u64),
    ) -> std::result::Result<Self, Failure> {
        let load = || Self::load_within(path, options, memory::available(), &mut on_quantizing);
        // Candle and the tokenizer trust some of a file's numbers, and panic if those are wrong.
        panic::catch_unwind(AssertUnwindSafe(load))
            .unwrap_or_else(|_| Err(damaged("its header holds a value that cannot be right")))
            .map_err(|error| error.into_failure(path))
    }

    pub(crate) fn load_within(
        path: &Path,
        options: &LoadOptions,
        free: u64,
        on_quantizing: &mut dyn FnMut(u64),
    ) -> Result<Self> {
        let mut weights = Weights::open(path)?;
        let wanted = options.context_tokens.unwrap_or(DEFAULT_CONTEXT_TOKENS);
        let config = DecoderConfig::read(path, &weights, wanted)?;
        let template = Template::load(path, &weights)?;
        let cache = options.cache.as_ref().map(|root| cache_folder(root, path)).transpose()?;
        let layout = match cache {
            Some(_) => weights.quantized_layout(config.layers),
            None => weights.tensors.clone(),
        };

        let wanted = config.context_tokens;
        let fixed = weights.loaded_bytes(&layout).saturating_add(WORKING_MEMORY_BYTES);
        let per_token = config.cache_bytes_per_token();
        let min_cache_bytes = per_token.saturating_mul(wanted.min(MIN_CONTEXT_TOKENS) as u64);
        memory::require(path, fixed.saturating_add(min_cache_bytes), free)?;
        let context_tokens = (wanted as u64).min((free - fixed) / per_token) as usize;

        if let Some(folder) = &cache {
            weights.quantize(layout, folder, on_quantizing)?;
        }
        let (decoder, tokenizer) =
            rayon::join(|| Decoder::load(&weights, config), || Vocabulary::read(path, &weights));
        let decoder = decoder?;
        // One token through every layer shows now whether the tensors fit together.
        let size = decoder.next_logits(&[0], &mut KvCache::default())?.len();
        Ok(Self {
            path: path.to_owned(),
            decoder,
            vocabulary: tokenizer?.with_size(size),
            template,
            grammars: OnceCell::new(),
            context_tokens,
            parameters: weights.parameter_count(),
            caches: Default::default(),
            // The window can change how positions are scaled.
            saved: cache.map(|folder| PromptCache::new(&folder.join(format!("prompts-{wanted}")))),
        })
    }
}

/// Returns the folder for what is made from this model's files as they are now, and removes what
/// was made from earlier ones.
fn cache_folder(root: &Path, model: &Path) -> Result<PathBuf> {
    let digest = |bytes: &[u8]| HEXLOWER.encode(&Sha256::digest(bytes)[..8]);
    let mut paths = if model.is_dir() { files::entries(model)? } else { vec![model.to_owned()] };
    let is_part = |ending: &std::ffi::OsStr| ending == "safetensors" || ending == "json";
    paths.retain(|path| path == model || path.extension().is_some_and(is_part));
    let stamps: Vec<_> =
        paths.iter().map(|path| FileStamp::of(path)).collect::<std::result::Result<_, _>>()?;
    let state = serde_json::json!([CACHE_VERSION, stamps]).to_string();

    let parent = root.join(digest(model.as_os_str().as_encoded_bytes()));
    let folder = parent.join(digest(state.as_bytes()));
    for stale in files::entries(&parent)?.into_iter().filter(|other| *other != folder) {
        // It only takes up room, and the next load tries again.
        fs::remove_dir_all(stale).ok();
    }
    Ok(folder)
}
