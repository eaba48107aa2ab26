//! Builds a tokenizer from a GGUF header, which names its rules and does not hold them.

use candle_core::quantized::gguf_file::{Content, Value};
use tokenizers::{
    AddedToken, SplitDelimiterBehavior, Tokenizer,
    decoders::byte_fallback::ByteFallback,
    models::bpe::{BPE, Merges, Vocab},
    normalizers::{NFC, Prepend, Replace, Sequence as Normalizers},
    pre_tokenizers::{
        PreTokenizerWrapper,
        byte_level::ByteLevel,
        digits::Digits,
        sequence::Sequence,
        split::{Split, SplitPattern},
    },
};

use super::SPACE_MARK;
use crate::error::{ModelError, Result, damaged};

const CONTRACTION: &str = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";
const UPPER_CASE: &str = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]";
const LOWER_CASE: &str = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]";
const WORD_LEAD: &str = r"[^\r\n\p{L}\p{N}]?";
/// The token types that are never spelled from bytes: unknown, control, user-defined and unused.
const ADDED_TYPES: std::ops::RangeInclusive<i32> = 2..=5;
const USER_DEFINED_TYPE: i32 = 4;

pub(super) fn tokenizer(content: &Content) -> Result<Tokenizer> {
    let get = |key: &str| content.metadata.get(&format!("tokenizer.ggml.{key}"));
    let text = |key| get(key)?.to_string().ok().map(String::as_str);
    let list = |key| get(key).and_then(|it| it.to_vec().ok()).map_or(&[][..], Vec::as_slice);
    let texts =
        |key| list(key).iter().map(Value::to_string).collect::<candle_core::Result<Vec<_>>>();
    let tokens = texts("tokens")?;
    let vocabulary: Vocab = tokens.iter().map(|token| (*token).clone()).zip(0..).collect();

    let mut tokenizer = match text("model") {
        Some("gpt2") => {
            let merges = texts("merges")?.into_iter().filter_map(|merge| merge.split_once(' '));
            let merges = merges.map(|(left, right)| (left.into(), right.into())).collect();
            byte_level(vocabulary, merges, text("pre").unwrap_or("default"))?
        }
        Some("llama") => {
            let scores = list("scores").iter().map(Value::to_f32);
            let scores = scores.collect::<candle_core::Result<Vec<_>>>()?;
            let merges = merges_by_score(&tokens, &scores, &vocabulary);
            let adds_space = get("add_space_prefix").and_then(|it| it.to_bool().ok());
            sentence_piece(vocabulary, merges, adds_space.unwrap_or(true))?
        }
        other => return Err(ModelError::Unsupported(format!("the tokenizer {other:?}"))),
    };
    // Phi-3's marks swallow the white space after them, which its GGUF files do not say.
    let architecture = content.metadata.get("general.architecture");
    let is_phi3 = text("model") == Some("llama")
        && architecture.and_then(|it| it.to_string().ok()).is_some_and(|it| it == "phi3");
    let types = list("token_type").iter().map(|kind| kind.to_i32().unwrap_or_default());
    let added = tokens.iter().zip(types).filter(|(_, kind)| ADDED_TYPES.contains(kind));
    let added = added.map(|(token, kind)| {
        // Gemma defines runs of spaces and HTML tags as tokens, which are ordinary text.
        let is_control =
            kind != USER_DEFINED_TYPE || token.starts_with("<|") || token.ends_with("_of_turn>");
        AddedToken::from((*token).clone(), is_control)
            .normalized(false)
            .rstrip(is_phi3 && token.starts_with("<|") && *token != "<|endoftext|>")
    });
    tokenizer.add_tokens(added.collect::<Vec<_>>()).map_err(damaged)?;
    Ok(tokenizer)
}

fn byte_level(vocabulary: Vocab, merges: Merges, rules: &str) -> Result<Tokenizer> {
    let by_letters = format!(r"{CONTRACTION}|{WORD_LEAD}\p{{L}}+");
    let by_case = |end: &str| {
        format!(
            "{WORD_LEAD}{UPPER_CASE}*{LOWER_CASE}+{end}|{WORD_LEAD}{UPPER_CASE}+{LOWER_CASE}*{end}"
        )
    };
    let split =
        |words: &str, digits: u8, after_symbols: &str| -> Result<Vec<PreTokenizerWrapper>> {
            let rest =
                format!(r" ?[^\s\p{{L}}\p{{N}}]+[{after_symbols}]*|\s*[\r\n]+|\s+(?!\S)|\s+");
            let pattern = SplitPattern::Regex(format!(r"{words}|\p{{N}}{{1,{digits}}}|{rest}"));
            let split =
                Split::new(pattern, SplitDelimiterBehavior::Isolated, false).map_err(damaged)?;
            Ok(vec![split.into(), ByteLevel::new(false, false, false).into()])
        };
    let gpt2 = ByteLevel::new(false, false, true);
    // With the flag, a word that is a token is taken whole, whatever the merges would make of it.
    let (steps, takes_whole_words) = match rules {
        "default" | "gpt-2" => (vec![gpt2.into()], false),
        "smollm" | "refact" => (vec![Digits::new(true).into(), gpt2.into()], false),
        "qwen2" | "deepseek-r1-qwen" => (split(&by_letters, 1, r"\r\n")?, false),
        "llama-bpe" | "llama3" | "llama-v3" => (split(&by_letters, 3, r"\r\n")?, true),
        "smaug-bpe" | "dbrx" => (split(&by_letters, 3, r"\r\n")?, false),
        "gpt-4o" => (split(&by_case(&format!("{CONTRACTION}?")), 3, r"\r\n/")?, false),
        "tekken" => (split(&by_case(""), 1, r"\r\n/")?, true),
        other => return Err(ModelError::Unsupported(format!("the pre-tokenizer {other:?}"))),
    };
    let model =
        BPE::builder().vocab_and_merges(vocabulary, merges).ignore_merges(takes_whole_words);
    let mut tokenizer = Tokenizer::new(model.build().map_err(damaged)?);
    tokenizer.with_normalizer((rules == "qwen2").then_some(NFC)).map_err(damaged)?;
    tokenizer.with_pre_tokenizer(Some(Sequence::new(steps))).with_decoder(Some(gpt2));
    Ok(tokenizer)
}

fn sentence_piece(vocabulary: Vocab, merges: Merges, adds_space: bool) -> Result<Tokenizer> {
    let model = BPE::builder().vocab_and_merges(vocabulary, merges).byte_fallback(true);
    let mut tokenizer = Tokenizer::new(model.build().map_err(damaged)?);
    let prefix = adds_space.then(|| Prepend::new(SPACE_MARK.into()).into());
    let spaces = Replace::new(" ", SPACE_MARK).map_err(damaged)?;
    let steps = Normalizers::new(prefix.into_iter().chain([spaces.into()]).collect());
    tokenizer.with_normalizer(Some(steps)).map_err(damaged)?;
    tokenizer.with_decoder(Some(ByteFallback::new()));
    Ok(tokenizer)
}

/// SentencePiece joins any two neighbours that make a token, the best-scored token first.
fn merges_by_score(tokens: &[&String], scores: &[f32], vocabulary: &Vocab) -> Merges {
    let mut scored: Vec<_> = tokens.iter().zip(scores).collect();
    scored.sort_by(|left, right| right.1.total_cmp(left.1));
    let halves = scored.into_iter().flat_map(|(token, _)| {
        token.char_indices().skip(1).map(|(middle, _)| token.split_at(middle))
    });
    let known = halves
        .filter(|(left, right)| vocabulary.contains_key(*left) && vocabulary.contains_key(*right));
    known.map(|(left, right)| (left.to_owned(), right.to_owned())).collect()
}
