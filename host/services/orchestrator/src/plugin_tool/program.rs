//! What a plain WASI program starts with.

use agentos_protocol::{Code, Failure, manifest::Tool};
use agentos_sandbox::{ProgramInput, SCRATCH_IN_GUEST};
use serde_json::Value;

use super::PluginCall;

/// A tool with parameters of its own gives the program its name, and `json` as the input.
pub(super) fn input(
    job: &PluginCall,
    tool: &Tool,
    arguments: &Value,
    json: String,
) -> Result<ProgramInput, Failure> {
    let mut environment = job.plugin.environment()?;
    if !job.mounts.has_tmp && environment.iter().all(|(name, _)| name != "TMPDIR") {
        environment.push(("TMPDIR".into(), SCRATCH_IN_GUEST.into()));
    }
    let mut argv = vec![job.plugin.name.to_string()];
    let mut names = tool.parameters["properties"].as_object().into_iter().flat_map(|it| it.keys());
    if !names.all(|name| name == "args" || name == "stdin") {
        argv.push(tool.name.clone());
        return Ok(ProgramInput { argv, environment, stdin: json.into() });
    }
    let words = arguments["args"].as_array().into_iter().flatten().filter_map(Value::as_str);
    argv.extend(words.map(String::from));
    if argv.iter().any(|word| word.contains('\0')) {
        let problem = "an argument holds a NUL character, which would end it";
        return Err(
            Failure::new(Code::INVALID_ARGUMENTS, problem).hint("Pass such text in `stdin`.")
        );
    }
    let stdin = arguments["stdin"].as_str().unwrap_or_default().to_owned().into();
    Ok(ProgramInput { argv, environment, stdin })
}

/// Returns whether an argument names `tmp` in the working folder. A program's libc turns that and
/// `/tmp` into one path, so only one of them can be had.
pub(super) fn names_tmp(arguments: &Value) -> bool {
    match arguments {
        Value::String(word) => {
            let path = word.rsplit('=').next().unwrap_or_default();
            // An option may have its value attached, as in `-otmp/out`.
            let path = path.strip_prefix('-').and_then(|it| it.get(1..)).unwrap_or(path);
            path.trim_start_matches("./").split('/').next() == Some("tmp")
        }
        Value::Array(words) => words.iter().any(names_tmp),
        Value::Object(named) => named.values().any(names_tmp),
        _ => false,
    }
}
