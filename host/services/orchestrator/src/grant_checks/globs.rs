//! Moves the folders at the start of a glob into the path that it searches.
//!
//! They are then treated as any path argument is: they may be absolute, lead through links, hold
//! glob characters in their names, or be ignored by git.

use std::path::{Path, PathBuf};

use agentos_overlay::{Kind, Locator, ResolvedArgument};
use agentos_sandbox::Mounts;
use serde_json::Value;

use super::paths::on_host;

/// The longest run of existing folders that a glob starts with.
struct GlobBase<'a> {
    folder: ResolvedArgument,
    /// The rest of the glob, which is empty if it names only the folder.
    rest: &'a str,
}

/// Rewrites the arguments named `glob` and `path`, if the glob starts with folders.
pub(super) fn rebase(
    locator: &mut Locator,
    mounts: &Mounts,
    arguments: &mut Value,
    (glob_name, path_name): (&String, &String),
) {
    let whole = arguments[glob_name].as_str().unwrap_or_default().to_owned();
    let (negation, glob) = whole.split_at(whole.starts_with('!').into());
    // A glob with no slash inside matches at any depth.
    if !glob.trim_end_matches('/').contains('/') {
        return;
    }
    let given = arguments[path_name].as_str().filter(|path| !path.is_empty());
    let Ok(searched) = locator.locate(&mounts.folder, &on_host(given.unwrap_or("."))) else {
        return;
    };
    // A glob may be written from the searched folder, the working one or the root.
    let relative = glob.trim_start_matches('/');
    let mut starts = vec![(searched.target.clone(), relative), (mounts.folder.clone(), relative)];
    match glob.strip_prefix("~/") {
        Some(rest) => starts.push((on_host("~"), rest)),
        None if glob.starts_with('/') => {
            starts.push(("/".into(), relative.strip_prefix(".agentos/host/").unwrap_or(relative)));
        }
        None => {}
    }
    starts.dedup();
    let bases = starts.iter().filter_map(|(start, glob)| find_base(locator, start, glob));
    let mut bases: Vec<_> = bases.collect();
    bases.sort_by_key(|base| base.rest.len());
    bases.dedup_by(|one, other| one.folder.target == other.folder.target);
    let base = match &bases[..] {
        // The tool tries both, as with `src/*.ts` in a `src` that has another inside.
        [one, other, ..] if one.rest.len() == other.rest.len() => return,
        [base, ..] => base,
        [] => return,
    };
    let rest = if base.rest.is_empty() { "**" } else { base.rest };
    // A link in the working folder keeps its name in the results. One elsewhere may not be granted.
    let ResolvedArgument { entry, target, .. } = &base.folder;
    let named = if entry.starts_with(&mounts.folder) { entry } else { target };
    let Some(folder) = named.to_str() else { return };
    let is_inside = [entry, target].iter().any(|it| it.starts_with(&searched.target));
    if negation.is_empty() && (given.is_none() || is_inside) {
        arguments[path_name] = folder.into();
        arguments[glob_name] = format!("./{rest}").into();
    } else if glob.starts_with(['/', '~']) || (glob.starts_with("./") && !is_inside) {
        // The path stays, and so the glob stays whole, in the guest's terms.
        let folder = mounts.to_guest(named);
        let folder = globset::escape(folder.to_string_lossy().trim_start_matches('/'));
        let from_top = format!("{folder}/{rest}");
        arguments[glob_name] = format!("{negation}//{}", from_top.trim_start_matches("./")).into();
    }
}

fn find_base<'a>(locator: &mut Locator, start: &Path, glob: &'a str) -> Option<GlobBase<'a>> {
    let mut base = None;
    let mut above = PathBuf::from(start);
    let mut rest = glob;
    while !rest.is_empty() {
        let (name, after) = rest.split_once('/').unwrap_or((rest, ""));
        rest = after.trim_start_matches('/');
        if name == "." {
            continue;
        }
        let found = locator.locate_lookalike(&above, name.as_ref(), |_| true).ok();
        let is_folder = |it: &ResolvedArgument| locator.kind_of(&it.target) == Some(Kind::Folder);
        let Some(folder) = found.filter(is_folder) else { break };
        above.clone_from(&folder.target);
        base = Some(GlobBase { folder, rest });
    }
    base
}
