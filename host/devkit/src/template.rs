//! The files of a new project.

use agentos_protocol::PluginName;

use crate::{Language, embedded};

/// Returns each file's path in the project, and its contents.
pub(crate) fn files(name: &PluginName, language: Language) -> Vec<(String, String)> {
    let snake = name.as_str().replace('-', "_");
    let fill =
        |text: &str| text.replace("{{name}}", name.as_str()).replace("{{name_snake}}", &snake);
    let folder = format!("sdk/templates/{language}");
    let files = embedded::files_under(&folder).map(|(path, contents)| {
        // The suffix keeps Cargo and Git from acting on the template itself.
        let path = path.strip_suffix(".template").unwrap_or(path);
        (fill(path), fill(&String::from_utf8_lossy(contents)))
    });
    files.collect()
}
