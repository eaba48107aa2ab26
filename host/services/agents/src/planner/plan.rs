//! Plans and verdicts as a model gives them.

use agentos_protocol::{
    ToolName,
    goal::{Step, Verdict},
    message::{Part, calls_in, text_in},
    tool::ToolInfo,
};
use agentos_text as text;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::references::substitute;
use crate::agent_loop::tool_info;

const SUBMIT_PLAN: &str = "submit_plan";
const SUBMIT_VERDICT: &str = "submit_verdict";
const MAX_STEPS: usize = 50;

/// Returns the tool that takes a plan. A plan is asked for as a call, since providers and the
/// embedded engine hold a call to its schema.
pub(super) fn submit_plan(tools: &[ToolInfo]) -> ToolInfo {
    let mut tool = json!({"type": "string"});
    if !tools.is_empty() {
        tool["enum"] = tools.iter().map(|tool| tool.name.as_str()).collect();
    }
    let step = json!({
        "type": "object",
        "properties": {"why": {"type": "string"}, "tool": tool, "arguments": {"type": "object"}},
        "required": ["why", "tool", "arguments"],
    });
    tool_info(SUBMIT_PLAN, "Submit the plan.", json!({"steps": {"type": "array", "items": step}}))
}

pub(super) fn submit_verdict() -> ToolInfo {
    let properties = json!({
        "met": {"type": "boolean"},
        "text": {"type": "string", "description": "The answer for the user, or what is missing."},
    });
    tool_info(SUBMIT_VERDICT, "Submit the verdict.", properties)
}

pub(super) fn read_steps(parts: &[Part]) -> Result<Vec<Step>, String> {
    #[derive(Deserialize)]
    struct RawStep {
        tool: ToolName,
        #[serde(alias = "args")]
        arguments: Option<Map<String, Value>>,
        why: Option<String>,
    }

    let plan = submitted(parts, SUBMIT_PLAN)?;
    let steps = plan.get("steps").unwrap_or(&plan);
    // Some models write a nested value as the text of its JSON.
    let parsed = steps.as_str().and_then(|text| serde_json::from_str(text).ok());
    let steps = parsed.as_ref().unwrap_or(steps).as_array().ok_or("`steps` must be a list")?;
    let read = |(step, number): (&Value, usize)| {
        let RawStep { tool, arguments, why } =
            RawStep::deserialize(step).map_err(|error| format!("step {number}: {error}"))?;
        Ok(Step {
            tool,
            arguments: arguments.unwrap_or_default().into(),
            why: why.unwrap_or_default(),
        })
    };
    steps.iter().zip(1..).map(read).collect()
}

pub(super) fn read_verdict(parts: &[Part]) -> Result<Verdict, String> {
    let given = submitted(parts, SUBMIT_VERDICT)?;
    let met = given["met"].as_bool().or_else(|| given["met"].as_str()?.parse().ok());
    let text = given["text"].as_str().map(str::trim).filter(|text| !text.is_empty());
    Ok(Verdict {
        met: met.ok_or("`met` must be true or false")?,
        text: text.ok_or("`text` is missing")?.to_owned(),
    })
}

/// Returns the arguments of the call, or else the JSON that a model wrote in its place.
fn submitted(parts: &[Part], tool: &str) -> Result<Value, String> {
    match calls_in(parts).find(|(call, _)| call.tool.as_str() == tool) {
        Some((call, None)) => return Ok(call.arguments.clone()),
        Some((_, Some(_))) => {
            return Err(format!("the arguments of {tool} are no whole JSON object"));
        }
        None => {}
    }
    let text = text_in(parts);
    let fenced = text.split_once("```").map_or(text.as_str(), |(_, rest)| rest);
    // Only from the first bracket, so that a part of a plan that was cut off never passes for one.
    let first = |text: &str| {
        let json = &text[text.find(['{', '['])?..];
        serde_json::Deserializer::from_str(json).into_iter().next()?.ok()
    };
    let is_json = text.trim_start().starts_with(['{', '[']);
    first(if is_json { &text } else { fenced })
        .ok_or_else(|| format!("the reply has no call to {tool}, and no JSON in its place"))
}

/// Checks a plan for all that can be known to be wrong without running anything.
pub(super) fn check(steps: &[Step], tools: &[ToolInfo]) -> Result<(), String> {
    if steps.len() > MAX_STEPS {
        return Err(format!("it has {} steps, and the limit is {MAX_STEPS}", steps.len()));
    }
    for (Step { tool, arguments, .. }, number) in steps.iter().zip(1..) {
        let Some(known) = tools.iter().find(|known| known.name == *tool) else {
            let likely = text::closest(tool.as_str(), tools.iter().map(|it| it.name.as_str()));
            let likely = likely.map(|name| format!(". Did you mean {name}?")).unwrap_or_default();
            return Err(format!("step {number}: this agent has no tool {tool}{likely}"));
        };
        let required = known.parameters["required"].as_array().into_iter().flatten();
        if let Some(name) =
            required.filter_map(Value::as_str).find(|it| arguments.get(it).is_none())
        {
            return Err(format!("step {number}: {tool} needs `{name}`"));
        }
        if let Some(problem) = wrong_choice(arguments, known) {
            return Err(format!("step {number}: {problem}"));
        }
        substitute(arguments, &|step, _| match (1..number).contains(&step) {
            true => Ok(Value::Null),
            false => {
                Err(format!("step {number} uses the result of step {step}, which is not before it"))
            }
        })?;
    }
    Ok(())
}

fn wrong_choice(arguments: &Value, tool: &ToolInfo) -> Option<String> {
    arguments.as_object()?.iter().find_map(|(name, given)| {
        let choices = &tool.parameters["properties"][name]["enum"];
        let is_known_now = !given.as_str()?.contains("{{");
        (is_known_now && !choices.as_array()?.contains(given))
            .then(|| format!("`{name}` of {} must be one of {choices}", tool.name))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps_in(text: &str) -> Result<Vec<Step>, String> {
        read_steps(&[Part::Text { text: text.to_owned() }])
    }

    #[test]
    fn plan_is_read_however_it_is_wrapped() {
        let steps = json!([{"tool": "a_b", "arguments": {"code": "```{}"}}]);
        let expected = vec![serde_json::from_value::<Step>(steps[0].clone()).unwrap()];
        for text in [
            steps.to_string(),
            format!("Here it is: {} Good luck.", json!({"steps": steps}))
                .replace("```", "\\u0060``"),
            format!("A plan [for you]:\n```json\n{}\n```", json!({"steps": steps})),
            json!({"steps": steps.to_string()}).to_string(),
        ] {
            assert_eq!(steps_in(&text).as_ref(), Ok(&expected), "{text}");
        }
    }

    #[test]
    fn plan_that_is_cut_off_or_misshapen_is_never_repaired() {
        for (text, problem) in [
            (r#"{"steps": [{"tool": "a_b", "arguments": {"all": []}}, {"to"#, "no JSON"),
            ("I would rather not.", "no JSON"),
            (r#"{"plan": "soon"}"#, "`steps` must be a list"),
            (r#"[{"tool": "a_b"}, {"why": "no tool"}]"#, "step 2: missing field `tool`"),
        ] {
            assert!(steps_in(text).unwrap_err().contains(problem), "{text}");
        }
    }
}
