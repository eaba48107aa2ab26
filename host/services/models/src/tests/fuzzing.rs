#[path = "../../../../../tests/fuzz/driver.rs"]
mod driver;

use agentos_protocol::message::Part;

use super::{wire::*, *};
use crate::{
    anthropic, ollama, openai,
    stream::{Assembler, Decoder},
};

/// With the ids of calls left out, since those are random.
fn assemble(decoder: impl Decoder, bytes: &[u8], size: usize) -> Option<String> {
    let mut assembler = Assembler::new(decoder);
    for chunk in bytes.chunks(size) {
        assembler.push(chunk, &mut drop).ok()?;
    }
    let describe = |part: Part| match part {
        Part::Call { call, malformed, .. } => {
            format!("{} {} {malformed:?}", call.tool, call.arguments)
        }
        other => format!("{other:?}"),
    };
    Some(assembler.finish(&mut drop).ok()?.parts.into_iter().map(describe).collect())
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
                assemble(ollama::Stream::default(), bytes, size),
                assemble(openai::Stream::new(flavor), bytes, size),
                assemble(anthropic::Stream::default(), bytes, size),
            ]
        };
        assert_eq!(all(3), all(usize::MAX), "the result depends on where the bytes were split");
    });
}
