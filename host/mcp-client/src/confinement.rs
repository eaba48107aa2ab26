//! What a server on standard input and output can see and reach.

use std::{
    env, fs,
    net::IpAddr,
    path::{Path, PathBuf},
    sync::Arc,
};

use agentos_confine::{CacheLayers, Network, Sandbox, View};
use agentos_home::{Home, config::McpGrants};
use agentos_network::{
    Hop,
    proxy::{ProxyPolicy, is_covered},
};
use agentos_overlay::{Journal, PathRules, Refusal, ScratchFolder, granted_path, hidden_entries};
use agentos_protocol::{Failure, host_rule::HostRule};
use agentos_storage::files::{self, PathContext};

/// What it takes to confine any server.
#[derive(Clone)]
pub struct Confiner {
    /// The home, for its caches.
    pub home: Home,
    /// The rules that say which names are hidden.
    pub rules: Arc<PathRules>,
    /// The journal, which hands out scratch folders.
    pub journal: Arc<Journal>,
}

/// What a sandbox needs for as long as its server runs.
pub(crate) type SandboxFiles = Option<(CacheLayers, [ScratchFolder; 2])>;

impl Confiner {
    /// Returns the sandbox of a server with no grants: the whole machine, less the home and the
    /// hidden names in `~`, in its own folder and in the folders that its arguments name.
    pub(crate) fn by_default(&self, argv: &[String], folder: &Path) -> Sandbox {
        let mut view = View::whole_machine();
        let users_home = env::home_dir().and_then(|home| home.canonicalize().ok());
        let named = argv.iter().filter_map(|word| named_path(word, folder));
        let own = Some(folder.to_owned()).filter(|it| Some(it) != users_home.as_ref());
        let searched = named.chain(own).filter(|it| it.is_dir() && it.parent().is_some());
        let mut hidden: Vec<_> = searched.flat_map(|top| self.hidden_in(&top)).collect();
        // All of `~` would take too long to search.
        let entries = |folder: &Path| {
            Vec::from_iter(fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()))
        };
        let top = users_home.iter().flat_map(|home| entries(home));
        let near = top
            .flat_map(|entry| if self.is_hidden(&entry) { vec![entry] } else { entries(&entry) });
        hidden.extend(
            near.filter(|path| self.is_hidden(path)).filter_map(|path| path.canonicalize().ok()),
        );
        hidden.iter().for_each(|path| view.cover(path));
        view.apply_rules(&self.rules);
        Sandbox { view, network: Network::Host, limits: None }
    }

    /// Returns the sandbox of a server that gets only its grants, the system and the toolchains.
    pub(crate) fn with_grants(
        &self,
        name: &str,
        grants: &McpGrants,
        argv: &[String],
        folder: &Path,
    ) -> Result<(Sandbox, SandboxFiles), Failure> {
        let scratch = self.journal.scratch_folder()?;
        let temporary = self.journal.scratch_folder()?;
        let root = scratch.path().join("root");
        files::create_folder(&root)?;
        let mut view = View::empty(root);
        let mut granted = Vec::new();
        for (given, is_writable) in
            grants.read.iter().map(|it| (it, false)).chain(grants.write.iter().map(|it| (it, true)))
        {
            let named = granted_path(given, folder).unwrap_or_else(|| folder.join(given));
            let path = named.canonicalize().path_context("grant", &named)?;
            if path != named {
                return Err(Failure::denied(format!(
                    "cannot grant {}: it leads through a link",
                    given.display()
                ))
                .hint("Give the whole path of what it is to reach."));
            }
            if self.rules.why_hidden(&path) == Some(Refusal::Reserved) {
                return Err(Failure::denied(format!(
                    "cannot grant {}: {}",
                    given.display(),
                    Refusal::Reserved
                )));
            }
            view.add_granted(&path, is_writable);
            granted.push(path);
        }
        view.add_system(temporary.path());
        // The program, and the script that an interpreter is given.
        let code =
            argv.iter().filter(|word| !word.starts_with('-')).take(2).map(|word| folder.join(word));
        let is_open = |path: &PathBuf| {
            path.canonicalize().is_ok_and(|it| it.is_file() && !self.is_hidden(&it))
        };
        code.filter(is_open).for_each(|path| view.add_read_only(&path));
        let caches = CacheLayers::open(
            &self.home.command_caches(),
            &self.home.root().join(name),
            true,
            scratch.path(),
        )?;
        caches.add_to(&mut view)?;
        view.add_start_folder(folder);
        // A hidden name is open to a server only if a grant names it.
        let searched = granted.iter().filter(|it| it.is_dir() && !self.is_hidden(it));
        let hidden =
            searched.flat_map(|top| self.hidden_in(top)).filter(|it| !granted.contains(it));
        hidden.for_each(|path| view.cover(&path));
        view.apply_rules(&self.rules);
        let policy = Arc::new(GrantedHosts { server: name.into(), rules: grants.net.clone() });
        let sandbox =
            Sandbox { view, network: Network::Private { shared: None, policy }, limits: None };
        Ok((sandbox, Some((caches, [scratch, temporary]))))
    }

    /// Returns a hidden file that one of `words` names, which may be why a server cannot start.
    pub(crate) fn named_hidden_file<'a>(
        &self,
        words: impl Iterator<Item = &'a String>,
        folder: &Path,
    ) -> Option<(PathBuf, Refusal)> {
        let mut paths = words.filter_map(|word| named_path(word, folder));
        paths.find_map(|path| self.rules.why_hidden(&path).map(|refusal| (path, refusal)))
    }

    fn is_hidden(&self, path: &Path) -> bool {
        self.rules.why_hidden(path).is_some()
    }

    /// A link is left as it is, since a file is judged by where it really lies.
    fn hidden_in(&self, top: &Path) -> Vec<PathBuf> {
        let found = hidden_entries(top, &self.rules, &self.home.hidden_indexes());
        let mut hidden = found.unwrap_or_else(|_| vec![top.into()]);
        hidden.retain(|path| !path.is_symlink());
        hidden
    }
}

/// Returns the real path that an argument such as `PATH` or `--flag=PATH` names, if it is there.
fn named_path(word: &str, folder: &Path) -> Option<PathBuf> {
    folder.join(word.rsplit('=').next()?).canonicalize().ok()
}

struct GrantedHosts {
    server: String,
    rules: Vec<HostRule>,
}

impl GrantedHosts {
    fn refuse(&self, host: impl std::fmt::Display) -> Failure {
        Failure::denied(format!("the MCP server {} may not reach {host}", self.server)).hint(
            format!("To allow it, add it to mcpServers.{}.grants.net in config.yaml.", self.server),
        )
    }
}

#[async_trait::async_trait]
impl ProxyPolicy for GrantedHosts {
    fn rules(&self) -> Vec<HostRule> {
        self.rules.clone()
    }

    async fn check(&self, hop: &Hop) -> Result<(), Failure> {
        is_covered(&self.rules, hop).then_some(()).ok_or_else(|| self.refuse(hop.authority()))
    }

    fn refuse_private(&self, _: &Hop, address: IpAddr) -> Failure {
        self.refuse(address)
    }
}
