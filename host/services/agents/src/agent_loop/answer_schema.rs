//! Holds an answer to a JSON Schema.

use agentos_protocol::{
    Code, Failure,
    message::{Message, Part, calls_in, text_in},
};
use jsonschema::Validator;
use serde_json::{Value, json};

use super::{AgentLoop, Prompt, RequestKind, tool_info};

const SUBMIT_ANSWER: &str = "submit_answer";
/// A model that has been shown its mistake twice will not mend it at the third time.
const MAX_CORRECTIONS: usize = 2;
const MAX_PROBLEM_BYTES: usize = 600;

pub(crate) struct AnswerSchema {
    schema: Value,
    validator: Validator,
}

impl AnswerSchema {
    pub(crate) fn new(schema: Value) -> Result<Self, Failure> {
        let validator = jsonschema::validator_for(&schema).map_err(|error| {
            Failure::new(
                Code::INVALID_ARGUMENTS,
                format!("the answer's schema is not a JSON Schema: {error}"),
            )
        })?;
        Ok(Self { schema, validator })
    }

    fn check(&self, answer: Value) -> Result<Value, String> {
        let problems = self.validator.iter_errors(&answer);
        let problems: Vec<_> =
            problems.map(|it| format!("answer{}: {}", it.instance_path(), it.masked())).collect();
        let mut problem = problems.join("; ");
        agentos_text::shorten(&mut problem, MAX_PROBLEM_BYTES);
        if problem.is_empty() { Ok(answer) } else { Err(problem) }
    }

    /// Reads a reply that is JSON and nothing else, with or without a fence.
    fn read(&self, text: &str) -> Result<Value, String> {
        let text = text.trim();
        let fenced =
            text.strip_prefix("```").and_then(|it| it.strip_suffix("```")?.split_once('\n'));
        let json = serde_json::from_str(fenced.map_or(text, |(_, json)| json));
        self.check(json.map_err(|error| format!("it is not JSON: {error}"))?)
    }

    fn is_object(&self) -> bool {
        self.schema["type"] == "object"
    }

    /// Returns the parameters of a call that carries the answer. They must be an object.
    fn parameters(&self) -> Value {
        if self.is_object() {
            return self.schema.clone();
        }
        let mut wrapper = json!({"type": "object", "properties": {"answer": self.schema}, "required": ["answer"]});
        // References start from the top.
        for key in ["$defs", "definitions"] {
            if let Some(definitions) = self.schema.get(key) {
                wrapper[key] = definitions.clone();
            }
        }
        wrapper
    }

    fn read_submitted(&self, parts: &[Part]) -> Result<Value, String> {
        match calls_in(parts).find(|(call, _)| call.tool.as_str() == SUBMIT_ANSWER) {
            None => self.read(&text_in(parts)),
            Some((_, Some(_))) => Err("its arguments are no whole JSON object".into()),
            Some((call, None)) if self.is_object() => self.check(call.arguments.clone()),
            Some((call, None)) => self.check(call.arguments["answer"].clone()),
        }
    }
}

impl AgentLoop {
    /// Returns the answer in `text`, or asks for it again as a call, since providers and the
    /// embedded engine hold a call to its schema.
    pub(crate) async fn conform(
        &mut self,
        schema: &AnswerSchema,
        text: &str,
    ) -> Result<Value, Failure> {
        let mut problem = match schema.read(text) {
            Ok(answer) => return Ok(answer),
            Err(problem) => problem,
        };
        let mut submit = tool_info(SUBMIT_ANSWER, "Submit the answer.", json!({}));
        submit.parameters = schema.parameters();
        for _ in 0..MAX_CORRECTIONS {
            let request = format!(
                "[Your answer cannot be used: {problem}. Give it by calling {SUBMIT_ANSWER}.]"
            );
            self.conversation.messages.push(Message::user(request));
            let messages = self.conversation.messages_for(&self.agent.name);
            self.conversation.messages.pop();
            let prompt = Prompt {
                instructions: self.agent.instructions(&self.turn),
                messages,
                tools: vec![submit.clone()],
                kind: RequestKind::Auxiliary,
                ..Prompt::default()
            };
            match schema.read_submitted(&self.complete(&prompt).await?.parts) {
                Ok(answer) => {
                    self.store_reply(vec![Part::Text { text: answer.to_string() }]).await?;
                    return Ok(answer);
                }
                Err(next) => problem = next,
            }
        }
        Err(Failure::new(
            Code::INVALID_OUTPUT,
            format!("the answer does not match its schema: {problem}"),
        )
        .hint("Its work is kept. Describe the fields in the schema, or try another model."))
    }
}
