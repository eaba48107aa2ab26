//! Files whose change outlives the call: they steer later runs, or make code run unasked.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use agentos_overlay::{Locator, NamePatterns, Transaction, fold};

use super::CommitSubject;

/// Later runs take their instructions from these, in whatever folder they are.
const INSTRUCTIONS: &[&str] = &["AGENTS.md", "SKILL.md", "procedures.md"];

/// Something runs what these say without anyone starting it.
#[rustfmt::skip]
const AUTORUN: &[&str] = &[
    // Version control's hooks, and the config that can name commands.
    ".husky", ".huskyrc*", ".githooks", ".git-hooks", ".pre-commit-config.yaml", ".pre-commit-config.yml",
    "lefthook*.y*ml", ".lefthook*", ".lintstagedrc*", "lint-staged.config.*", ".overcommit.yml",
    ".gitconfig", ".config/git", ".hgrc",
    // Editors.
    ".vscode/tasks.json", ".vscode/settings.json", ".vscode/launch.json", ".vscode/mcp.json",
    "*.code-workspace", ".config/Code/User", "Application Support/Code/User", ".idea", ".run", ".zed", ".config/zed", ".devcontainer", ".devcontainer.json",
    ".vimrc", ".exrc", ".nvimrc", ".nvim.lua", ".lazy.lua", ".vim", ".config/nvim", ".helix", "*.sublime-project",
    ".emacs", ".emacs.d", ".dir-locals.el", ".cargo/config.toml",
    // Continuous integration.
    ".github/workflows", ".github/actions", ".gitea/workflows", ".forgejo/workflows", ".gitlab-ci.yml", ".gitlab/ci",
    ".circleci", ".buildkite", ".travis.yml", ".drone.yml", ".woodpecker*", "Jenkinsfile",
    "azure-pipelines.yml", "bitbucket-pipelines.yml",
    // A project, which CI accepts unseen.
    "agentos.yaml", "agentos.lock",
    // Other agents.
    ".mcp.json", "claude_desktop_config.json", ".claude.json", "CLAUDE.md", "CLAUDE.local.md", ".claude/settings*.json",
    ".claude/hooks", ".claude/commands", ".claude/agents", ".claude/skills", ".agents/skills",
    ".codex/config.toml", ".codex/hooks.json", ".codex/rules", ".cursor/mcp.json", ".cursor/hooks.json", ".cursor/rules", ".cursorrules",
    "GEMINI.md", ".gemini/settings.json", ".github/copilot-instructions.md", ".windsurf", ".windsurfrules", ".clinerules", ".roo",
    ".continue", ".aider.conf.yml", "opencode.json", ".opencode", ".goosehints", ".config/goose",
    // Shells, and what starts at login.
    ".profile", ".bashrc", ".bashrc.d", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases",
    ".zshenv", ".zprofile", ".zshrc", ".zlogin", ".zlogout", ".kshrc", ".cshrc", ".tcshrc",
    ".config/fish", ".config/nushell", ".config/powershell", ".tmux.conf", "mise.toml", ".mise.toml",
    ".xinitrc", ".xprofile", ".config/autostart", ".config/systemd", "Library/LaunchAgents",
];

static INSTRUCTION_PATTERNS: LazyLock<NamePatterns> =
    LazyLock::new(|| NamePatterns::new(INSTRUCTIONS));
static AUTORUN_PATTERNS: LazyLock<NamePatterns> = LazyLock::new(|| NamePatterns::new(AUTORUN));

/// Returns a changed file that has instructions, or that a link of such a name leads to.
pub(crate) fn instruction_file<'a>(
    subject: &CommitSubject<'_>,
    transaction: &'a Transaction,
) -> Option<&'a Path> {
    let folder = subject.folder;
    let is_named = |path: &&Path| INSTRUCTION_PATTERNS.cover(path);
    transaction.paths().find(is_named).or_else(|| {
        let above = transaction.paths().flat_map(|path| path.ancestors().skip(1));
        let folders: HashSet<_> =
            above.filter(|above| above.starts_with(folder)).chain([folder]).collect();
        let names =
            folders.into_iter().flat_map(|it| INSTRUCTIONS.iter().map(|name| it.join(name)));
        let links =
            names.chain(subject.writes.iter().filter(|path| is_named(&path.as_path())).cloned());
        behind(links.filter(|name| name.is_symlink()), transaction)
    })
}

/// Returns a changed file that makes code run later, by its own name or by that of a link to it.
pub(crate) fn autorun_file<'a>(
    subject: &CommitSubject<'_>,
    transaction: &'a Transaction,
) -> Option<&'a Path> {
    let folder = subject.folder;
    // A plugin's data starts nothing, whatever it is called.
    let mut paths = transaction
        .paths()
        .filter(|path| {
            subject.data.is_none_or(|data| !path.starts_with(data))
                && !path.starts_with(subject.knowledge)
        })
        .peekable();
    paths.peek()?;
    let by_name = paths.find(|path| AUTORUN_PATTERNS.cover(path));
    by_name.or_else(|| transaction.repository_configuration()).or_else(|| {
        // Start-up files are often links into a repository of dotfiles.
        let roots = [Some(folder.to_owned()), std::env::home_dir()];
        let names = roots.iter().flatten().flat_map(|root| {
            let is_there = move |name: &&&str| {
                name.split('/').next().is_some_and(|it| root.join(it).symlink_metadata().is_ok())
            };
            AUTORUN
                .iter()
                .filter(|name| !name.contains('*'))
                .filter(is_there)
                .map(|name| root.join(name))
        });
        let arguments = subject.writes.iter().filter(|path| AUTORUN_PATTERNS.cover(path));
        let hooks = hooks_folders(folder);
        // A link in the place of `.vscode` brings whatever it leads to under that name.
        let leads_there = |link: &&Path| {
            let name = fold(link.file_name().unwrap_or_default());
            let mut folders = AUTORUN.iter().flat_map(|pattern| pattern.rsplit('/').skip(1));
            folders.any(|it| it.eq_ignore_ascii_case(&name))
                || hooks.iter().any(|it| it.starts_with(link))
        };
        let names = names.chain(arguments.cloned()).chain(hooks.iter().cloned());
        transaction.new_links().find(leads_there).or_else(|| behind(names, transaction))
    })
}

/// Returns a changed path that is, or is beneath, where one of `names` leads.
fn behind(names: impl Iterator<Item = PathBuf>, transaction: &Transaction) -> Option<&Path> {
    let mut locator = Locator::new(None);
    let targets: Vec<_> =
        names.filter_map(|name| Some(locator.locate(Path::new("/"), &name).ok()?.target)).collect();
    transaction.paths().find(|path| targets.iter().any(|target| path.starts_with(target)))
}

/// Returns the folders that git's `core.hooksPath` names, which may be called anything.
fn hooks_folders(folder: &Path) -> Vec<PathBuf> {
    let top = folder.ancestors().find(|above| above.join(".git").exists()).unwrap_or(folder);
    let home = std::env::home_dir().unwrap_or_default();
    let configs =
        [top.join(".git/config"), home.join(".gitconfig"), home.join(".config/git/config")];
    let configs: Vec<_> = configs.iter().filter_map(|it| agentos_text::read(it).ok()).collect();
    let settings =
        configs.iter().flat_map(|config| config.lines()).filter_map(|line| line.split_once('='));
    let paths = settings.filter(|(key, _)| key.trim().eq_ignore_ascii_case("hooksPath"));
    let paths =
        paths.map(|(_, path)| path.trim().trim_matches('"')).filter(|path| !path.is_empty());
    paths
        .map(|path| path.strip_prefix("~/").map_or_else(|| top.join(path), |rest| home.join(rest)))
        .collect()
}
