//! Tokenization for a chat model, and the bytes of each token.

use std::{collections::HashMap, path::Path};

use candle_core::quantized::{gguf_file::Content, tokenizer::TokenizerFromGguf};
use llguidance::toktrie::TokTrie;
use serde_json::Value;
use tokenizers::{
    DecoderWrapper, Tokenizer,
    pre_tokenizers::{byte_level::ByteLevel, digits::Digits, sequence::Sequence},
};

use crate::{
    error::{ModelError, Result, damaged},
    weights::{self, Weights},
};

/// A Unicode noncharacter, reserved for a program's own use. No token spans one.
const TOKEN_BOUNDARY: char = '\u{fdd0}';
/// Models have special tokens for these tags, which a reply's parser must see as text.
const TAGS: [&str; 4] = ["<tool_call>", "</tool_call>", "<think>", "</think>"];
/// The first byte of a control token, which is never a byte of UTF-8.
const CONTROL_MARKER: u8 = TokTrie::SPECIAL_TOKEN_MARKER;

pub(crate) struct Vocabulary {
    tokenizer: Tokenizer,
    /// The bytes of each token id, empty for an id that the tokenizer lacks.
    pub(crate) bytes: Vec<Vec<u8>>,
    /// The texts that the tokenizer turns into control tokens and tags.
    reserved: Vec<String>,
}

pub(crate) fn load_tokenizer(folder: &Path) -> Result<Tokenizer> {
    let json = weights::read_json(folder, "tokenizer.json")?.to_string();
    let unreadable = |error| damaged(format!("tokenizer.json: {error}"));
    let mut tokenizer = Tokenizer::from_bytes(json).map_err(unreadable)?;
    tokenizer.with_padding(None).with_truncation(None).map_err(unreadable)?;
    Ok(tokenizer)
}

impl Vocabulary {
    /// `size` is the number of logits, which is often rounded up from the number of tokens.
    pub(crate) fn load(path: &Path, weights: &Weights, size: usize) -> Result<Self> {
        let tokenizer = weights.gguf().map_or_else(|| load_tokenizer(path), from_gguf)?;
        if !matches!(tokenizer.get_decoder(), Some(DecoderWrapper::ByteLevel(_))) {
            return Err(not_byte_level());
        }
        let added = tokenizer.get_added_tokens_decoder();
        let byte_decoder = byte_decoder();
        let spell = |id| match added.get(&id) {
            Some(token) if token.special && !TAGS.contains(&token.content.as_str()) => {
                [&[CONTROL_MARKER], token.content.as_bytes()].concat()
            }
            Some(token) => token.content.clone().into_bytes(),
            None => {
                let letters = tokenizer.id_to_token(id).unwrap_or_default();
                letters.chars().filter_map(|letter| byte_decoder.get(&letter).copied()).collect()
            }
        };
        let bytes = (0..size as u32).map(spell).collect();
        let reserved = added.into_values().filter(|it| it.special || it.content.starts_with('<'));
        Ok(Self { bytes, reserved: reserved.map(|token| token.content).collect(), tokenizer })
    }

    pub(crate) fn token_bytes(&self, token: u32) -> &[u8] {
        self.bytes.get(token as usize).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn is_control(&self, token: u32) -> bool {
        matches!(self.token_bytes(token), [CONTROL_MARKER, _, ..])
    }

    /// Keeps a file that spells `<|im_end|>` from ending the message that quotes it.
    pub(crate) fn escape(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.escape_text(text).into(),
            Value::Array(items) => items.iter().map(|item| self.escape(item)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(key, it)| (self.escape_text(key), self.escape(it))).collect()
            }
            scalar => scalar.clone(),
        }
    }

    fn escape_text(&self, text: &str) -> String {
        self.reserved.iter().fold(text.to_owned(), |text, word| {
            if !text.contains(word) {
                return text;
            }
            let (first, rest) = word.split_at(word.ceil_char_boundary(1));
            text.replace(word, &format!("{first}{TOKEN_BOUNDARY}{rest}"))
        })
    }

    pub(crate) fn encode(&self, text: &str) -> Result<Vec<u32>> {
        let mut tokens = Vec::new();
        for piece in text.split(TOKEN_BOUNDARY) {
            tokens.extend(self.tokenizer.encode_fast(piece, false).map_err(damaged)?.get_ids());
        }
        Ok(tokens)
    }

    /// Returns how many tokens at the start of each list spell the same text. The counts can
    /// differ, since a model may spell its reply with other tokens than the tokenizer would.
    pub(crate) fn common_prefix(&self, old: &[u32], new: &[u32]) -> (usize, usize) {
        let bytes = |tokens| self.counted_bytes(tokens);
        let same = bytes(old).zip(bytes(new)).take_while(|(old, new)| old.0 == new.0);
        same.filter_map(|(old, new)| old.1.zip(new.1)).last().unwrap_or_default()
    }

    /// Yields each byte, with the number of tokens so far if it ends one.
    fn counted_bytes(&self, tokens: &[u32]) -> impl Iterator<Item = (u8, Option<usize>)> {
        tokens.iter().zip(1..).flat_map(|(token, count)| {
            let bytes = self.token_bytes(*token);
            bytes
                .iter()
                .zip(1..)
                .map(move |(byte, at)| (*byte, (at == bytes.len()).then_some(count)))
        })
    }
}

fn from_gguf(content: &Content) -> Result<Tokenizer> {
    let text = |key: &str| content.metadata.get(key)?.to_string().ok().map(String::as_str);
    if text("tokenizer.ggml.model") != Some("gpt2") {
        return Err(not_byte_level());
    }
    let mut tokenizer = Tokenizer::from_gguf(content)?;
    // Candle's default would put a space after every control token.
    let words = ByteLevel::new(false, false, true);
    match text("tokenizer.ggml.pre").unwrap_or("default") {
        "qwen2" | "llama3" => &mut tokenizer,
        "default" | "gpt-2" => tokenizer.with_pre_tokenizer(Some(words)),
        "smollm" => {
            let steps = vec![Digits::new(true).into(), words.into()];
            tokenizer.with_pre_tokenizer(Some(Sequence::new(steps)))
        }
        other => return Err(ModelError::Unsupported(format!("the pre-tokenizer {other:?}"))),
    };
    Ok(tokenizer)
}

fn not_byte_level() -> ModelError {
    ModelError::Unsupported("a tokenizer other than byte-level BPE".into())
}

/// Byte-level BPE writes a printable byte as itself, and the others in order from U+0100.
fn byte_decoder() -> HashMap<char, u8> {
    let (printable, others): (Vec<u8>, Vec<u8>) =
        (0..=255).partition(|byte| matches!(byte, b'!'..=b'~' | 0xa1..=0xac | 0xae..));
    let printable = printable.into_iter().map(|byte| (char::from(byte), byte));
    printable.chain(('\u{100}'..).zip(others)).collect()
}
