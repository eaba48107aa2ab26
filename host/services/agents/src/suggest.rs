//! Turns a request in plain words into a command line. The model gets no tools, and nothing is
//! stored or run.

use std::env;

use agentos_bus::Context;
use agentos_protocol::{
    Failure,
    agent::SuggestCommand,
    message::{Message, text_in},
    model::Complete,
};
use agentos_text::is_unsafe;

pub(crate) async fn command(request: SuggestCommand, context: Context) -> Result<String, Failure> {
    let SuggestCommand { prompt, shell, model } = request;
    let instructions = format!(
        "You turn a wish into one command line for {shell} on {}. Reply with the command alone: no \
         explanation and no Markdown. If you are given a command, mend it.",
        env::consts::OS
    );
    let name = model.model.clone();
    let messages = vec![Message::user(prompt)];
    let request = Complete { model, instructions, messages, ..Complete::default() };
    let reply = context.request(request).await?;
    let command = Some(text_in(&reply.parts)).filter(|_| !reply.truncated);
    command.as_deref().and_then(extract_command).ok_or_else(|| {
        Failure::failed(format!("{name} gave no usable command")).hint("Put it another way.")
    })
}

/// Extracts the command from a reply. Returns `None` for one that would not look on the screen as
/// what it is.
fn extract_command(reply: &str) -> Option<String> {
    let reply = reply.replace("\r\n", "\n");
    let fenced =
        reply.split("```").nth(1).map(|code| code.split_once('\n').map_or(code, |it| it.1));
    let text = fenced.unwrap_or(&reply).trim();
    let quoted = text.strip_prefix('`').and_then(|text| text.strip_suffix('`'));
    let text = quoted.filter(|text| !text.contains('`')).unwrap_or(text);
    let text = text.strip_prefix("$ ").unwrap_or(text);
    (!text.is_empty() && !text.contains(is_unsafe)).then(|| text.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn command_is_unwrapped_and_one_with_escapes_is_refused() {
        for reply in
            ["ls -l\n", "`ls -l`", "$ ls -l", "```ls -l```", "Try:\r\n```sh\r\nls -l\r\n```\r\nOK?"]
        {
            assert_eq!(extract_command(reply).as_deref(), Some("ls -l"), "{reply}");
        }
        assert_eq!(extract_command("`pwd`/x `date`").as_deref(), Some("`pwd`/x `date`"));
        for reply in ["", "```\n```", "rm x\rls", "ls \x1b[8m; rm x", "ls \u{202e}x"] {
            assert_eq!(extract_command(reply), None, "{reply:?}");
        }
    }
}
