//! The private file that holds plugins' secrets, model providers' keys and MCP servers' tokens. A
//! project's plugins have one of their own, so that they get no secret of another plugin with the
//! same name.

use std::{fs, path::Path};

use agentos_protocol::{
    Code, Failure, PluginName,
    secret::{MIN_SECRET_BYTES, Mask, StoredSecret},
};
use agentos_storage::{
    Lock,
    files::{self, PathContext},
};

use crate::Home;

const MAX_SECRET_BYTES: usize = 16 << 10;

/// Returns every stored secret, and none if there is no file. No failure quotes a value.
pub fn read(home: &Home) -> Result<Vec<StoredSecret>, Failure> {
    let mut secrets = read_file(&home.secrets())?;
    if let Some(project) = home.project() {
        secrets.retain(|secret| !is_projects(home, secret));
        secrets
            .extend(read_file(&project.secrets())?.into_iter().filter(|it| is_projects(home, it)));
    }
    Ok(secrets)
}

fn is_projects(home: &Home, secret: &StoredSecret) -> bool {
    secret.plugin.as_ref().is_some_and(|plugin| home.project_of(plugin).is_some())
}

fn read_file(path: &Path) -> Result<Vec<StoredSecret>, Failure> {
    let Some(json) = files::if_present(fs::read(path)).path_context("read", path)? else {
        return Ok(Vec::new());
    };
    // The parser's own message could quote a value.
    serde_json::from_slice(&json).map_err(|error| {
        Failure::failed(format!("{}, line {}: the file is damaged", path.display(), error.line()))
            .hint("Mend it, or delete it and set the secrets again.")
    })
}

/// Returns a mask for all the secrets that are stored now.
pub fn mask(home: &Home) -> Result<Mask, Failure> {
    Ok(Mask::new(&read(home)?))
}

/// Returns the stored key that stands in for this environment variable.
pub fn provider_key(home: &Home, variable: &str) -> Result<Option<String>, Failure> {
    let is_key = |secret: &StoredSecret| secret.plugin.is_none() && secret.origin.is_none();
    let mut keys = read(home)?.into_iter().filter(is_key);
    Ok(keys.find(|key| key.name == variable).map(|key| key.value))
}

/// Replaces any of the same plugin and name. The value must be one line, of a fit length.
pub fn set(home: &Home, secret: StoredSecret) -> Result<(), Failure> {
    if !(MIN_SECRET_BYTES..=MAX_SECRET_BYTES).contains(&secret.value.len())
        || secret.value.contains(char::is_control)
    {
        let rule = format!(
            "a secret must be one line of {MIN_SECRET_BYTES} to {MAX_SECRET_BYTES} characters"
        );
        return Err(Failure::new(Code::INVALID_ARGUMENTS, rule).hint("Nothing was stored."));
    }
    edit(home, |secrets| {
        secrets.retain(|old| (&old.plugin, &old.name) != (&secret.plugin, &secret.name));
        secrets.push(secret);
        Ok(())
    })
}

/// Removes a secret and returns it. With no plugin named, this takes a provider's key before a
/// plugin's secret.
pub fn remove(
    home: &Home,
    name: &str,
    plugin: Option<&PluginName>,
) -> Result<StoredSecret, Failure> {
    edit(home, |secrets| {
        let named = || secrets.iter().enumerate().filter(|(_, secret)| secret.name == name);
        let exact = named().find(|(_, secret)| secret.plugin.as_ref() == plugin);
        let only = named().next().filter(|_| plugin.is_none() && named().count() == 1);
        match exact.or(only) {
            Some((index, _)) => Ok(secrets.remove(index)),
            None if plugin.is_none() && named().count() > 1 => {
                Err(Failure::failed(format!("several plugins have {name}"))
                    .hint("Name one with --plugin."))
            }
            None => Err(Failure::new(Code::NOT_FOUND, format!("no secret is called {name}"))
                .hint("To see which are set: agentos secrets list")),
        }
    })
}

/// Changes the file under its lock. If `change` fails, nothing is written.
pub fn edit<T>(
    home: &Home,
    change: impl FnOnce(&mut Vec<StoredSecret>) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let _lock = Lock::acquire(&home.secrets().with_extension("lock"))?;
    let mut secrets = read(home)?;
    let outcome = change(&mut secrets)?;
    let (projects, own) = secrets.into_iter().partition(|secret| is_projects(home, secret));
    write_file(&home.secrets(), own, |secret| is_projects(home, secret))?;
    if let Some(project) = home.project() {
        write_file(&project.secrets(), projects, |secret| !is_projects(home, secret))?;
    }
    Ok(outcome)
}

/// Writes `secrets`, and keeps those in the file that this process does not see.
fn write_file(
    path: &Path,
    mut secrets: Vec<StoredSecret>,
    is_unseen: impl Fn(&StoredSecret) -> bool,
) -> Result<(), Failure> {
    secrets.extend(read_file(path)?.into_iter().filter(is_unseen));
    files::write(path, &serde_json::to_vec_pretty(&secrets).map_err(Failure::failed)?)
}
