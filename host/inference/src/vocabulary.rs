//! Tokenization for a chat model, and the bytes of each token.

mod gguf;

use std::{collections::HashMap, path::Path};

use llguidance::toktrie::TokTrie;
use serde_json::Value;
use tokenizers::{DecoderWrapper, Tokenizer};

use crate::{
    error::{ModelError, Result, damaged},
    weights::{self, Weights},
};

/// SentencePiece writes a space as this.
const SPACE_MARK: &str = "\u{2581}";
/// A Unicode noncharacter, reserved for a program's own use. No token spans one.
const TOKEN_BOUNDARY: char = '\u{fdd0}';
/// Models have special tokens for these tags, which a reply's parser must see as text.
const TAGS: [&str; 4] = ["<tool_call>", "</tool_call>", "<think>", "</think>"];
/// The first byte of a control token, which is never a byte of UTF-8.
const CONTROL_MARKER: u8 = TokTrie::SPECIAL_TOKEN_MARKER;
/// No vocabulary is this large, so a higher id means damage.
const MAX_TOKENS: u32 = 1 << 22;

pub(crate) struct Vocabulary {
    tokenizer: Tokenizer,
    is_byte_level: bool,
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
    pub(crate) fn read(path: &Path, weights: &Weights) -> Result<Self> {
        let tokenizer = weights.gguf().map_or_else(|| load_tokenizer(path), gguf::tokenizer)?;
        let is_byte_level = match tokenizer.get_decoder() {
            Some(DecoderWrapper::ByteLevel(_)) => true,
            _ if tokenizer.token_to_id("<0xFF>").is_some() => false,
            _ => return Err(ModelError::Unsupported("a tokenizer that cannot spell bytes".into())),
        };
        let added = tokenizer.get_added_tokens_decoder();
        let byte_decoder = byte_decoder();
        let spell = |id| match (added.get(&id), tokenizer.id_to_token(id).unwrap_or_default()) {
            (Some(token), text) if token.special && !TAGS.contains(&text.as_str()) => {
                [&[CONTROL_MARKER], text.as_bytes()].concat()
            }
            (_, text) if !is_byte_level => sentence_piece_bytes(&text),
            (Some(_), text) => text.into_bytes(),
            (None, text) => text.chars().filter_map(|it| byte_decoder.get(&it).copied()).collect(),
        };
        let size = added.keys().map(|id| id + 1).max().unwrap_or(0).min(MAX_TOKENS);
        let bytes = (0..size.max(tokenizer.get_vocab_size(false) as u32)).map(spell).collect();
        let reserved = added.into_values().filter(|it| it.special || it.content.starts_with('<'));
        Ok(Self {
            bytes,
            reserved: reserved.map(|token| token.content).collect(),
            tokenizer,
            is_byte_level,
        })
    }

    /// Sets the number of logits, which is often rounded up from the number of tokens.
    pub(crate) fn with_size(mut self, size: usize) -> Self {
        self.bytes.resize(size, Vec::new());
        self
    }

    pub(crate) fn token_bytes(&self, token: u32) -> &[u8] {
        self.bytes.get(token as usize).map_or(&[], Vec::as_slice)
    }

    /// Returns what the tokens spell, with control tokens by their names.
    pub(crate) fn text(&self, tokens: &[u32]) -> String {
        let bytes = tokens
            .iter()
            .flat_map(|token| &self.token_bytes(*token)[usize::from(self.is_control(*token))..]);
        String::from_utf8_lossy(&bytes.copied().collect::<Vec<_>>()).into_owned()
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
        let encode = |text: &str| -> Result<Vec<u32>> {
            Ok(self.tokenizer.encode_fast(text, false).map_err(damaged)?.get_ids().to_vec())
        };
        // SentencePiece may put a space before a text, which only the first piece should get. So
        // the others are encoded after a mark that no token spans, and that is then cut off.
        let lead = encode(&TOKEN_BOUNDARY.to_string())?;
        for (index, piece) in text.split(TOKEN_BOUNDARY).enumerate() {
            match index > 0 && !self.is_byte_level {
                true => {
                    let whole = encode(&format!("{TOKEN_BOUNDARY}{piece}"))?;
                    tokens.extend(whole.into_iter().skip(lead.len()));
                }
                false => tokens.extend(encode(piece)?),
            }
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

/// SentencePiece spells a byte that no other token covers as `<0xAB>`.
fn sentence_piece_bytes(token: &str) -> Vec<u8> {
    let digits = token.strip_prefix("<0x").and_then(|rest| rest.strip_suffix('>'));
    match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
        Some(byte) => vec![byte],
        None => token.replace(SPACE_MARK, " ").into_bytes(),
    }
}

/// Byte-level BPE writes a printable byte as itself, and the others in order from U+0100.
fn byte_decoder() -> HashMap<char, u8> {
    let (printable, others): (Vec<u8>, Vec<u8>) =
        (0..=255).partition(|byte| matches!(byte, b'!'..=b'~' | 0xa1..=0xac | 0xae..));
    let printable = printable.into_iter().map(|byte| (char::from(byte), byte));
    printable.chain(('\u{100}'..).zip(others)).collect()
}
