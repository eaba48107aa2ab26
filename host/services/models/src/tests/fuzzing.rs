#[path = "../../../../../tests/fuzz/driver.rs"]
mod driver;

use agentos_protocol::message::Part;

use super::{wire::*, *};
use crate::{
    anthropic, ollama, openai,
    stream::{StreamDecoder, StreamParser},
};

/// Decodes a stream, and describes its parts without the calls' ids, which are random.
fn assemble(decoder: impl StreamDecoder, bytes: &[u8], size: usize) -> Option<String> {
    let mut parser = StreamParser::new(decoder);
    for chunk in bytes.chunks(size) {
        parser.push(chunk, &mut drop).ok()?;
    }
    let describe = |part: Part| match part {
        Part::Call { call, malformed, .. } => {
            format!("{} {} {malformed:?}", call.tool, call.arguments)
        }
        other => format!("{other:?}"),
    };
    Some(parser.finish(&mut drop).ok()?.parts.into_iter().map(describe).collect())
}

#[test]
fn fuzz_streams() {
    let call = json!({"index": 0, "id": "a", "function": {"name": "f", "arguments": "{\"é\": 1}"}});
    let deltas = [json!({"content": "<think>Hm</think> Café"}), json!({"tool_calls": [call]})];
    let reply = |model| deltas.clone().map(|it| delta(model, it)).concat() + &end(model);
    driver::fuzz(&[OLLAMA, OPENAI, ANTHROPIC].map(reply), |bytes| {
        let all = |size| {
            use openai::Flavor::{DeepSeek, Gemini, Mistral, OpenRouter, Plain, Vllm};
            let flavor = [Plain, DeepSeek, Gemini, Mistral, OpenRouter, Vllm][bytes.len() % 6];
            [
                assemble(ollama::Decoder::default(), bytes, size),
                assemble(openai::Decoder::new(flavor), bytes, size),
                assemble(anthropic::Decoder::default(), bytes, size),
            ]
        };
        assert_eq!(all(3), all(usize::MAX), "the result depends on where the bytes were split");
    });
}
