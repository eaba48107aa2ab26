//! `plugins_new`: writes a project inside the call's transaction.

use std::path::Path;

use agentos_protocol::{Code, Failure, PluginName};
use agentos_runtime::{BoxError, Files, Tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Language, embedded, template, toolchain};

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// The plugin's name, and its folder's: lower-case letters, digits and '-'.
    name: String,
    /// rust, python or js.
    language: String,
}

#[derive(Serialize, JsonSchema)]
struct NewProject {
    /// The file that has the tools.
    source: String,
    /// The folder with the SDK's source.
    sdk: String,
    build_command: String,
    /// The file that the command builds.
    file: String,
    next: &'static str,
}

pub(super) fn tool() -> Tool {
    let about = "Start writing a plugin, which adds new tools of your own. Creates a project with an \
        example tool, and gives the command that builds it. An existing project keeps its files.";
    Tool::write("plugins_new", about, create).path("name")
}

fn create(arguments: Arguments, files: &mut Files) -> Result<NewProject, BoxError> {
    let name: PluginName = arguments.name.parse().map_err(Failure::from)?;
    let language: Language = arguments.language.parse().map_err(|rule| {
        Failure::new(Code::INVALID_ARGUMENTS, format!("wrong `language`: {rule}"))
    })?;
    let folder = Path::new(name.as_str());
    if !files.exists(folder.join(language.project_file()))? {
        if files.exists(folder)? && !files.list(folder)?.is_empty() {
            let problem = format!("{name} already exists, and is no {language} project");
            return Err(Failure::new(Code::CONFLICT, problem).hint("Choose another name.").into());
        }
        for (path, contents) in template::files(&name, language) {
            files.write(folder.join(path), contents)?;
        }
    }
    let ours = folder.join(".agentos");
    files.write(ours.join(".gitignore"), "*\n")?;
    for part in ["wit".to_owned(), format!("sdk/{language}")] {
        for (path, contents) in embedded::files_under(&part) {
            files.write(ours.join(&part).join(path), contents)?;
        }
    }
    Ok(NewProject {
        source: format!("{name}/{}", language.main_source()),
        sdk: format!("{name}/.agentos/sdk/{language}"),
        build_command: toolchain::shell_command(&name, language),
        file: format!("{name}/{name}.wasm"),
        next: "Edit the source. Run build_command with shell_run. Then give the file to \
            plugins_try, and to plugins_install.",
    })
}
