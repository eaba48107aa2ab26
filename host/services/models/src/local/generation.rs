//! One reply from the embedded engine.

use agentos_bus::Context;
use agentos_inference::{ChatModel, GeneratedToolCall, Progress, Prompt};
use agentos_protocol::{
    Failure,
    message::Message,
    model::{Complete, Completion, ModelEvent},
};

use crate::{
    history, ollama,
    provider::LOCAL,
    request,
    stream::{CompletionBuilder, RawToolCall},
    tools,
};

pub(super) fn prompt(request: &Complete) -> Prompt {
    let mut request = request.clone();
    // Here it follows all that is saved on disk, so another folder or another day costs nothing.
    let setting = std::mem::take(&mut request.setting);
    if let Some(Message::User { text, .. }) = request.messages.first_mut()
        && !setting.is_empty()
    {
        text.insert_str(0, &format!("[{setting}]\n\n"));
    }
    // Only agents have a setting or tools. A plugin's instructions may quote anything.
    let shared_messages = match setting.is_empty() && request.tools.is_empty() {
        true => 0,
        false => usize::from(!request.instructions.is_empty()) + request.examples.len(),
    };
    request::flatten(&mut request);
    Prompt {
        messages: history::messages(&request, LOCAL, &ollama::MESSAGE_FORMAT),
        shared_messages,
        tools: tools::definitions(&request.tools).as_array().cloned().unwrap_or_default(),
        answer_only: request.answer_only,
        temperature: request.temperature,
    }
}

pub(super) fn generate(
    chat: &mut ChatModel,
    prompt: &Prompt,
    context: &Context,
) -> Result<Completion, Failure> {
    let mut builder = CompletionBuilder::default();
    let mut publish = |event| context.publish(event);
    let reply = chat.generate(prompt, |progress| {
        if context.cancellation().is_cancelled() {
            return false;
        }
        match progress {
            Progress::Prefill { done, total } => {
                publish(ModelEvent::Progress {
                    text: format!("reading: {done} of {total} tokens"),
                });
            }
            Progress::Token("") => publish(ModelEvent::Progress { text: "writing".to_owned() }),
            Progress::Token(text) if builder.push_text(text).is_err() => return false,
            Progress::Token(_) => builder.publish(&mut publish),
        }
        true
    })?;
    let raw = |GeneratedToolCall { name, arguments }| RawToolCall {
        name,
        arguments: arguments.into(),
        ..RawToolCall::default()
    };
    builder.calls.extend(reply.calls.into_iter().map(raw));
    builder.usage = reply.usage;
    builder.truncated = reply.truncated;
    Ok(builder.finish(&mut publish))
}
