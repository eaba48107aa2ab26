//! Loading a plugin, and swapping in a new version once it is known to be good.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use agentos_protocol::{Code, Failure, PluginName, manifest::Manifest};
use agentos_sandbox::{Program, World};
use agentos_storage::files::FileStamp;
use agentos_text as text;

use crate::{
    Plugin, PluginConfig, Registry,
    builds::{Build, read_plugin},
    change_notices::{change_notice, new_requests_notice},
    manifest,
    plugin_folder::PluginFolder,
};

/// A bad file that changed more recently than this is probably still being copied.
pub(crate) const COPY_GRACE_PERIOD: Duration = Duration::from_millis(500);

/// The stamps of the plugin's file, its config and its manifest.
type Stamps = [Option<FileStamp>; 3];

#[derive(Default)]
pub(crate) struct LoadState {
    stamps: Stamps,
    plugin: Option<Arc<Plugin>>,
    /// The fault in the files as they were at `stamps`.
    problem: Option<Failure>,
}

/// A version to serve, and why it is not the one in the plugin's file, if it is not.
struct LoadedBuild {
    build: Build,
    program: Option<Program>,
    problem: Option<Failure>,
}

impl Registry {
    /// Returns the plugin as its files are now, or its last good version. It may be disabled.
    pub fn get(&self, name: &PluginName) -> Result<Arc<Plugin>, Failure> {
        self.refresh(name, false).map(|(plugin, _)| plugin)
    }

    /// Works like [`Self::get`], but enabled and with its code loaded.
    pub fn runnable(&self, name: &PluginName) -> Result<Arc<Plugin>, Failure> {
        let (plugin, problem) = self.refresh(name, true)?;
        if !plugin.config.enabled {
            return Err(Failure::denied(format!("{name} is disabled"))
                .hint(format!("To use it: agentos plugins enable {name}")));
        }
        // One that was only listed before has no older code to fall back on.
        problem.filter(|_| plugin.program.get().is_none()).map_or(Ok(plugin), Err)
    }

    /// Fails if the plugin has been removed, replaced, disabled or granted less since it was loaded.
    /// A new build or a wider grant is no reason to stop a call. It usually costs one `stat`.
    pub fn check_still_granted(&self, plugin: &Plugin) -> Result<(), Failure> {
        let plugin = plugin.stored();
        let path = self.folder(&plugin.name).config();
        let stamp = FileStamp::of(&path)?;
        // A broken config leaves the old one in force.
        let Some(Ok(now)) = (stamp != plugin.config_stamp).then(|| PluginConfig::read(&path))
        else {
            return Ok(());
        };
        let then = &plugin.config;
        let mut both = now.grants.clone();
        both.add(&then.grants);
        let what = match () {
            () if stamp.is_none() || now.removed || now.source != then.source => {
                "was removed or replaced"
            }
            () if !now.enabled => "was disabled",
            () if both != now.grants || (now.read_only && !then.read_only) => "lost a grant",
            () => return Ok(()),
        };
        Err(Failure::denied(format!("{} {what} after this call was made", plugin.name)))
    }

    /// Returns every plugin that is enabled and loads. The others have been reported.
    pub fn enabled(&self) -> Result<Vec<Arc<Plugin>>, Failure> {
        let loaded = self.names()?.into_iter().filter_map(|name| self.get(&name).ok());
        Ok(loaded.filter(|plugin| plugin.config.enabled).collect())
    }

    /// Reloads a plugin if its files have changed, and also returns what is wrong with them if an
    /// older version is serving.
    pub(crate) fn refresh(
        &self,
        name: &PluginName,
        to_run: bool,
    ) -> Result<(Arc<Plugin>, Option<Failure>), Failure> {
        self.home.project_of(name).map_or(Ok(()), |project| project.check())?;
        let folder = self.folder(name);
        let Some(wasm) = folder.wasm()? else {
            if self.loaded.lock().remove(name).is_some() {
                (self.report)(format!("{name} was removed"));
            }
            return Err(folder.not_installed());
        };
        let slot = self.loaded.lock().entry(name.clone()).or_default().clone();
        let mut loaded = slot.lock();
        let stamps = [
            FileStamp::of(&wasm)?,
            FileStamp::of(&folder.config())?,
            FileStamp::of(&folder.manifest())?,
        ];
        let lacks_code =
            |plugin: &Arc<Plugin>| to_run && plugin.config.enabled && !self.attach_cached(plugin);
        if stamps != loaded.stamps || loaded.plugin.as_ref().is_some_and(lacks_code) {
            self.reload_into(&mut loaded, &folder, &wasm, stamps, to_run);
        }
        match (&loaded.plugin, &loaded.problem) {
            (Some(plugin), problem) => Ok((plugin.clone(), problem.clone())),
            (None, problem) => Err(problem.clone().unwrap_or_else(|| folder.not_installed())),
        }
    }

    /// Returns whether the plugin has its code, after a look in the compile cache.
    fn attach_cached(&self, plugin: &Plugin) -> bool {
        let cached = || self.sandbox().ok()?.cached(plugin.digest);
        plugin.program.get().is_some()
            || cached().is_some_and(|program| plugin.program.set(program).is_ok())
    }

    fn reload_into(
        &self,
        loaded: &mut LoadState,
        folder: &PluginFolder,
        wasm: &Path,
        stamps: Stamps,
        to_run: bool,
    ) {
        let old = loaded.plugin.clone();
        let (new, problem) = match self.load(folder, wasm, stamps[0], old.as_deref(), to_run) {
            Ok((plugin, problem)) => (Some(Arc::new(plugin)), problem),
            Err(failure) => (None, Some(failure)),
        };
        let age = fs::metadata(wasm)
            .and_then(|file| file.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        let copying = problem.is_some()
            && self.watched.load(Relaxed)
            && age.is_some_and(|age| age < COPY_GRACE_PERIOD);
        let notice = match (&problem, &new) {
            (Some(_), _) if copying || loaded.stamps == stamps => None,
            (Some(problem), _) if new.is_some() || old.is_some() => {
                Some(problem.clone().hint("The last good version stays in use.").message)
            }
            // Whoever wants to run it gets this as the call's error.
            (Some(problem), _) => (!to_run).then(|| problem.message.clone()),
            (None, Some(new)) => change_notice(old.as_deref(), new, self.watched.load(Relaxed)),
            (None, None) => None,
        };
        notice.into_iter().for_each(&*self.report);
        // Keeping the same version keeps its service's instance too.
        let unchanged = |new: &Arc<Plugin>| {
            old.as_ref().is_some_and(|old| old.digest == new.digest && old.config == new.config)
        };
        let serving = new.filter(|new| problem.is_none() || to_run || !unchanged(new)).or(old);
        let stamps = if copying { Stamps::default() } else { stamps };
        *loaded = LoadState { stamps, plugin: serving, problem };
    }

    fn load(
        &self,
        folder: &PluginFolder,
        wasm: &Path,
        stamp: Option<FileStamp>,
        old: Option<&Plugin>,
        to_run: bool,
    ) -> Result<(Plugin, Option<Failure>), Failure> {
        let config_stamp = FileStamp::of(&folder.config())?;
        let mut config = PluginConfig::read(&folder.config())?;
        let problem = folder.known_problem(stamp).filter(|_| !config.removed);
        let indexed = match &problem {
            Some(problem) if !folder.current_build().exists() => return Err(problem.clone()),
            Some(_) => folder.indexed(),
            None => folder.indexed_at(stamp),
        };
        let known = indexed.filter(|_| !config.removed).and_then(|build| {
            let kept = old
                .filter(|old| old.digest == build.digest)
                .and_then(|old| old.program.get().cloned());
            let needed = to_run && config.enabled;
            let program =
                kept.or_else(|| needed.then(|| self.sandbox().ok()?.cached(build.digest))?);
            (program.is_some() || !needed).then_some(LoadedBuild { build, program, problem })
        });
        let LoadedBuild { build, program, problem } = match known {
            Some(version) => version,
            None => {
                // An install changes the file and the grants together, so read both under its lock.
                let _lock = folder.lock()?;
                config = self.config_for_found_file(folder)?;
                self.read_version(folder, wasm, &config, old.is_none(), to_run)?
            }
        };
        folder.check_signed(&config, build.digest)?;
        let manifest = effective_manifest(&build, folder, &config)?;
        let mut plugin = Plugin::new(folder, build.digest, build.world, manifest, config);
        plugin.config_stamp = config_stamp;
        if let Some(program) = program {
            plugin.program.get_or_init(|| program);
        }
        Ok((plugin, problem))
    }

    fn read_version(
        &self,
        folder: &PluginFolder,
        wasm: &Path,
        config: &PluginConfig,
        first: bool,
        to_run: bool,
    ) -> Result<LoadedBuild, Failure> {
        let stamp = FileStamp::of(wasm)?;
        let before = folder.indexed();
        let examine = |bytes: &[u8]| match self.bundled_build(bytes).filter(|_| !to_run) {
            Some(build) => Ok((build, None)),
            None => {
                self.show_progress(Some(&format!("compiling {}, this once", folder.name)));
                let validated = self.validate(bytes);
                agentos_os::memory::release_freed();
                self.show_progress(None);
                validated.map(|(build, program)| (build, Some(program)))
            }
        };
        let validated = read_plugin(wasm).and_then(|bytes| {
            folder.check_signed(config, self.digest_of(&bytes))?;
            Ok((examine(&bytes)?, bytes))
        });
        let problem = match validated {
            Ok(((build, program), bytes)) => {
                self.activate_build(folder, &bytes, &build, stamp)?;
                // A process that had the old version loaded announces the new one itself.
                let manifests =
                    before.and_then(|before| before.manifest).zip(build.manifest.as_ref());
                let notice = manifests.and_then(|(old, new)| {
                    new_requests_notice(Some(&old), new, &folder.name, config)
                });
                if let Some(notice) = notice.filter(|_| first) {
                    (self.report)(format!("{} has a new build{notice}", folder.name));
                }
                return Ok(LoadedBuild { build, program, problem: None });
            }
            Err(problem) => problem,
        };
        let is_files_fault = problem.code != Code::UNAVAILABLE;
        let problem = cannot_load(wasm, &problem);
        if is_files_fault {
            folder.record_problem(stamp, &problem);
        }
        let last_good =
            read_plugin(&folder.current_build()).and_then(|bytes| self.validate(&bytes));
        let (build, program) = last_good.map_err(|_| problem.clone())?;
        Ok(LoadedBuild { build, program: Some(program), problem: Some(problem) })
    }
}

fn cannot_load(path: &Path, problem: &Failure) -> Failure {
    Failure::new(Code::UNAVAILABLE, format!("cannot load {}: {problem}", path.display()))
}

pub(crate) fn effective_manifest(
    build: &Build,
    folder: &PluginFolder,
    config: &PluginConfig,
) -> Result<Manifest, Failure> {
    let manifest = match &build.manifest {
        Some(manifest) if build.world == World::Component => {
            Manifest { name: folder.name.clone(), ..manifest.clone() }
        }
        Some(manifest) => manifest.clone(),
        None => {
            let read = |path: PathBuf| {
                manifest::parse(&text::read(&path)?).map_err(|it| cannot_load(&path, &it))
            };
            let own = Some(folder.manifest()).filter(|path| path.exists()).map(read).transpose()?;
            manifest::for_program(own, &folder.name, build.imports_http)
        }
    };
    Ok(manifest::effective(manifest, config))
}
