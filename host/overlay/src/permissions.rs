//! What one call may touch. Every decision here is made on real paths.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    error::{Refusal, Result},
    git,
    path_rules::{PathRules, is_keynote_document},
    paths::{is_within, split},
    patterns::fold,
};

/// The files that code which walks a tree reads in the folders above its start.
const IGNORE_FILES: [&str; 4] = [".gitignore", ".ignore", ".rgignore", ".git/info/exclude"];

/// Paths, each with all that is beneath it. What can be written can be read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PathSet {
    /// Real paths that may be read.
    pub read: Vec<PathBuf>,
    /// Real paths that may also be changed.
    pub write: Vec<PathBuf>,
}

impl PathSet {
    /// Returns every path that may be read, and so those for writing too.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.read.iter().chain(&self.write)
    }

    /// Returns the intersection of two sets.
    pub fn meet(&self, other: &Self) -> Self {
        fn common<'a>(
            left: impl Iterator<Item = &'a PathBuf>,
            right: impl Iterator<Item = &'a PathBuf> + Clone,
        ) -> Vec<PathBuf> {
            let inner = |(left, right): (&PathBuf, &PathBuf)| match is_within(left, right) {
                true => Some(left.clone()),
                false => is_within(right, left).then(|| right.clone()),
            };
            let pairs = left.flat_map(|left| right.clone().map(move |right| (left, right)));
            pairs.filter_map(inner).collect::<BTreeSet<_>>().into_iter().collect()
        }
        let write = common(self.write.iter(), other.write.iter());
        let mut read = common(self.paths(), other.read.iter().chain(&other.write));
        read.retain(|path| !write.contains(path));
        Self { read, write }
    }

    /// Returns whether the set allows this access to `path`. The folders above its paths may be
    /// passed through, but not read.
    pub fn allows(&self, path: &Path, need: AccessMode) -> bool {
        match need {
            AccessMode::Stat => {
                self.paths().any(|root| is_within(path, root) || is_within(root, path))
            }
            AccessMode::Read => self.paths().any(|root| is_within(path, root)),
            AccessMode::Write => self.write.iter().any(|root| is_within(path, root)),
        }
    }

    /// Returns whether `path` is an ignore file that governs this scope, or with `Stat` on the way
    /// to one.
    fn is_governed_by(&self, path: &Path, need: AccessMode) -> bool {
        let mut folders = path.ancestors().skip(1).take(3);
        folders.any(|folder| {
            let named = |name: &&str| match need {
                AccessMode::Stat => is_within(&folder.join(name), path),
                AccessMode::Read => folder.join(name) == path,
                AccessMode::Write => false,
            };
            IGNORE_FILES.iter().any(named) && self.paths().any(|root| is_within(root, folder))
        })
    }
}

/// Returns the folder whose every call may read `path`, because `path` is or leads to an ignore
/// file.
pub fn governed_folder(path: &Path) -> Option<&Path> {
    let governs = |entry: &&Path| {
        let name = entry.file_name().map(fold);
        IGNORE_FILES.iter().any(|file| file.split('/').next() == name.as_deref())
    };
    path.ancestors().filter(governs).last()?.parent()
}

/// The access that an operation needs to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessMode {
    /// Learn what an entry is, or pass through it.
    Stat,
    /// Open a file, or list a folder.
    Read,
    /// Create, change, move or delete an entry.
    Write,
}

/// A call's grant, as the rules, its effect and its arguments cut it down.
#[derive(Clone)]
pub struct Permissions {
    rules: Arc<PathRules>,
    /// The paths that the manifest asks for and the user gave.
    grant: PathSet,
    /// The paths in the call's arguments, if its tool declares any.
    arguments: Option<PathSet>,
    /// The plugin's own folders, which no rule or narrowing covers.
    own: Vec<PathBuf>,
    /// A repository's data outside the grant, which only the call's commands reach.
    repository: PathSet,
    /// Always writable, and never committed.
    pub(crate) scratch: Option<PathBuf>,
    /// Always writable too, and saved outside any transaction.
    pub(crate) cache: Option<PathBuf>,
    pub(crate) writes: bool,
    /// The last folder found not to be hidden, since a walk asks about its entries one by one.
    visible_folder: PathBuf,
    /// The call may change a document whose name is like a key's, and so may give it another.
    moves_document: bool,
}

impl Permissions {
    /// Creates a call's permissions. Without `writes`, nothing can be changed whatever the grant
    /// says.
    pub fn new(rules: Arc<PathRules>, grant: PathSet, writes: bool) -> Self {
        Self {
            rules,
            grant,
            arguments: None,
            own: Vec::new(),
            repository: PathSet::default(),
            scratch: None,
            cache: None,
            writes,
            visible_folder: PathBuf::from("/"),
            moves_document: false,
        }
    }

    /// Holds the call to the paths in its arguments. It cannot widen the grant.
    pub fn narrow(&mut self, arguments: PathSet) {
        self.arguments = Some(arguments);
    }

    /// Adds a real path that the person has let this call read. The rules still hold in it.
    pub fn grant_read(&mut self, path: PathBuf) {
        self.grant.read.push(path);
    }

    /// Opens one of the plugin's own folders, with no grant and whatever the rules say.
    pub fn add_own(&mut self, folder: PathBuf) {
        self.own.push(folder);
    }

    /// Sets the scratch folder, which must not exist on the disk.
    pub fn set_scratch(&mut self, folder: PathBuf) {
        self.scratch = Some(folder);
    }

    /// Sets the cache folder, which must be one that only the host writes.
    pub fn set_cache(&mut self, folder: PathBuf) {
        self.cache = Some(folder);
    }

    /// Returns the grant as it was given, before any narrowing.
    pub fn grant(&self) -> &PathSet {
        &self.grant
    }

    /// Returns the paths that the call is held to, if its tool declares any.
    pub fn arguments(&self) -> Option<&PathSet> {
        self.arguments.as_ref()
    }

    /// Checks an access to `path`, which must be real. A failure names the first rule that stands
    /// in the way.
    pub fn check(&mut self, path: &Path, need: AccessMode) -> Result<()> {
        self.decide(path, need).map_err(|refusal| refusal.at(path))
    }

    /// Returns the right to read the same, and to change nothing, not even scratch space or the cache.
    pub(crate) fn only_reading(&self) -> Self {
        let own = self.own.iter().chain(&self.scratch).chain(&self.cache).cloned().collect();
        Self { own, scratch: None, cache: None, writes: false, ..self.clone() }
    }

    pub(crate) fn rules(&self) -> &PathRules {
        &self.rules
    }

    pub(crate) fn add_for_commands(&mut self, repository: PathSet) {
        self.repository = repository;
    }

    /// Returns all that the call's commands may touch, before the rules are applied.
    pub fn reach_of_commands(&self) -> PathSet {
        let mut reach =
            self.arguments.as_ref().map_or(self.grant.clone(), |it| self.grant.meet(it));
        reach.read.extend(self.repository.read.iter().cloned());
        reach.write.extend(self.repository.write.iter().cloned());
        if !self.writes {
            reach.read.append(&mut reach.write);
        }
        reach
    }

    /// Works like [`Self::check`] for a command, which has none of the plugin's own folders and may
    /// change a repository's data. No name in that is hidden, since a branch can have any.
    pub fn check_for_command(&mut self, path: &Path, need: AccessMode) -> Result<()> {
        let writing = need == AccessMode::Write;
        let mut decide = || {
            self.check_visible(git::data_folder(path).unwrap_or(path))?;
            match () {
                () if writing && !self.writes => Err(Refusal::ReadEffect),
                () if writing && let Some(refusal) = self.rules.protects_from_commands(path) => {
                    Err(refusal)
                }
                () if self.repository.allows(path, need) => Ok(()),
                () if self.grant.allows(path, need) => {
                    let is_named = self.arguments.as_ref().is_none_or(|it| it.allows(path, need));
                    is_named.then_some(()).ok_or(Refusal::NotInArguments)
                }
                () if writing => Err(Refusal::NoWriteGrant),
                () => Err(Refusal::NoReadGrant),
            }
        };
        decide().map_err(|refusal| refusal.at(path))
    }

    /// Returns whether `path` is scratch space or cache, neither of which is ever committed.
    pub(crate) fn is_scratch(&self, path: &Path) -> bool {
        self.scratch.iter().chain(&self.cache).any(|folder| is_within(path, folder))
    }

    /// Returns whether a link at `link` may lead to `target`. Both are real paths. The link
    /// outlasts the call, so the grant counts and the call's arguments do not.
    pub(crate) fn may_link(&mut self, link: &Path, target: &Path) -> bool {
        if self.cache.as_ref().is_some_and(|cache| is_within(link, cache)) {
            return false;
        }
        match self.scratch.iter().chain(&self.own).find(|folder| is_within(link, folder)) {
            Some(folder) => is_within(target, folder),
            None => {
                self.check_visible(target).is_ok()
                    && self.grant.allows(target, AccessMode::Read)
                    && self.rules.protects(target).is_none()
            }
        }
    }

    fn decide(&mut self, path: &Path, need: AccessMode) -> Result<(), Refusal> {
        if self.is_scratch(path) {
            return Ok(());
        }
        if need == AccessMode::Write && !self.writes {
            return Err(Refusal::ReadEffect);
        }
        if self.own.iter().any(|own| is_within(path, own)) {
            return Ok(());
        }
        self.check_visible(path)?;
        if !self.grant.allows(path, need) {
            let writing = need == AccessMode::Write;
            return Err(if writing { Refusal::NoWriteGrant } else { Refusal::NoReadGrant });
        }
        if need == AccessMode::Write {
            self.rules.protects(path).map_or(Ok(()), Err)?;
            self.moves_document |= is_keynote_document(path);
        }
        match &self.arguments {
            Some(paths) if !paths.allows(path, need) && !paths.is_governed_by(path, need) => {
                Err(Refusal::NotInArguments)
            }
            _ => Ok(()),
        }
    }

    fn check_visible<'a>(&mut self, path: &'a Path) -> Result<(), Refusal> {
        let parent = |path: &&'a Path| split(path).map(|(folder, _)| folder);
        let mut unknown = std::iter::successors(Some(path), parent)
            .take_while(|path| !is_within(&self.visible_folder, path));
        unknown
            .try_for_each(|path| self.rules.hides(path, self.moves_document).map_or(Ok(()), Err))?;
        if let Some(parent) =
            parent(&path).filter(|parent| !is_within(&self.visible_folder, parent))
        {
            parent.clone_into(&mut self.visible_folder);
        }
        Ok(())
    }

    /// Returns whether a folder at `path` would be a missing parent of something that may be
    /// written.
    pub(crate) fn is_parent_of_argument(&mut self, path: &Path) -> bool {
        self.decide(path, AccessMode::Write) == Err(Refusal::NotInArguments)
            && self.written_arguments().any(|written| is_within(written, path))
    }

    /// Returns the sibling of a writable argument that `path` is, or is inside. The call may use
    /// such a name for a temporary file, provided that nothing has it yet.
    pub(crate) fn sibling_of_argument<'a>(&mut self, path: &'a Path) -> Option<&'a Path> {
        if self.decide(path, AccessMode::Write) != Err(Refusal::NotInArguments) {
            return None;
        }
        path.ancestors().find(|entry| {
            self.written_arguments().any(|written| written.parent() == entry.parent())
        })
    }

    fn written_arguments(&self) -> impl Iterator<Item = &PathBuf> {
        self.arguments.iter().flat_map(|arguments| &arguments.write)
    }
}
