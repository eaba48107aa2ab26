//! The `llm` plugin.

use agentos_sdk::{Error, Output, Result, data, models, tool};

#[data]
#[derive(Debug)]
struct Answer {
    text: String,
    model: String,
}

/// Ask a language model one question. It sees only the prompt, and has no tools.
#[tool(read)]
fn ask(prompt: String) -> Result<Output<Answer>> {
    if prompt.trim().is_empty() {
        return Err(Error::new("the prompt is empty").with_code("invalid-arguments"));
    }
    let answer = models::complete(prompt)?;
    if answer.text.trim().is_empty() {
        return Err(Error::new(format!("{} gave an empty answer", answer.model))
            .hint("Put the question another way."));
    }
    Ok(Output::new(answer.text.clone(), Answer { text: answer.text, model: answer.model }))
}

agentos_sdk::plugin! { tools: [ask], models: true }

#[cfg(test)]
mod tests {
    use agentos_sdk::testing::queue_completion;

    use super::*;

    #[test]
    fn empty_prompt_costs_no_request() {
        queue_completion("Paris.");
        assert_eq!(ask(" \n".into()).unwrap_err().code(), "invalid-arguments");
        assert_eq!(ask("The capital of France?".into()).unwrap().text, "Paris.");
    }

    #[test]
    fn empty_answer_is_a_failure() {
        queue_completion("\n");
        assert!(ask("Well?".into()).unwrap_err().to_string().contains("empty answer"));
    }
}
