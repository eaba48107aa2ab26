//! Gives the shell's commands the files of the skills that their agent has loaded.

use std::path::Path;

use agentos_confine::View;
use agentos_overlay::hidden_entries;
use agentos_protocol::{Failure, skill::LoadedSkill};
use agentos_storage::files::PathContext;

use super::{CommandRunner, request::CommandRequest};

impl CommandRunner<'_> {
    /// Another plugin's commands are its own choice, and have no use for a skill.
    fn skills(&self) -> &[LoadedSkill] {
        if self.call.plugin.config.grants.asking { &self.request.options.skills } else { &[] }
    }

    /// Adds each skill read-only, with its hidden names covered.
    pub(super) fn mount_skills(&self, view: &mut View) -> Result<(), Failure> {
        let orchestrator = &self.request.orchestrator;
        // An earlier command may have put a link in a folder's place.
        let is_in_place =
            |it: &&LoadedSkill| it.folder.canonicalize().is_ok_and(|to| to == it.folder);
        for LoadedSkill { name, folder } in self.skills().iter().filter(is_in_place) {
            let indexes = orchestrator.home.hidden_indexes();
            let hidden = hidden_entries(folder, &orchestrator.plugins.rules, &indexes);
            view.add_read_only_at(folder, Path::new(&name.mount_point()));
            hidden.path_context("read", folder)?.iter().for_each(|path| view.cover(path));
        }
        Ok(())
    }

    /// Returns whether a command names a skill's folder, or starts in one. No grant lets it out.
    pub(super) fn uses_skill(&self, command: &CommandRequest) -> bool {
        self.skills().iter().any(|LoadedSkill { name, folder }| {
            let inside = folder.strip_prefix(&self.request.options.folder).unwrap_or(folder);
            let spellings = [name.mount_point(), inside.to_string_lossy().into_owned()];
            command.folder.as_ref().is_some_and(|start| start.starts_with(folder))
                || command.argv.iter().any(|word| spellings.iter().any(|it| word.contains(it)))
        })
    }

    /// Where nothing can be confined, nothing is mounted. The person is asked about the real paths.
    pub(super) fn with_real_skill_paths(&self, command: &CommandRequest) -> CommandRequest {
        let mut command = command.clone();
        for LoadedSkill { name, folder } in self.skills() {
            for word in &mut command.argv {
                *word = replace_path(word, &name.mount_point(), &folder.to_string_lossy());
            }
        }
        command
    }
}

/// Replaces `from` wherever it is the whole of a path's start.
fn replace_path(text: &str, from: &str, to: &str) -> String {
    let is_in_name = |it: char| it.is_alphanumeric() || "._-~".contains(it);
    let mut replaced = String::new();
    let mut done = 0;
    for (start, _) in text.match_indices(from) {
        let end = start + from.len();
        if !text[..start].ends_with(is_in_name) && !text[end..].starts_with(is_in_name) {
            replaced.extend([&text[done..start], to]);
            done = end;
        }
    }
    replaced + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_path_that_starts_at_the_mount_point_is_replaced() {
        let text = "/skills/a/x '/skills/a' /skills/a-b/x .agents/skills/a/x";
        let expected = "/real/x '/real' /skills/a-b/x .agents/skills/a/x";
        assert_eq!(replace_path(text, "/skills/a", "/real"), expected);
    }
}
