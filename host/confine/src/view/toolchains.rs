//! The programs that a command may run: the usual toolchains, and whatever else is on `PATH`.
//!
//! Where a toolchain keeps credentials beside its programs, only the programs are listed.

use std::{env, fs, path::Path};

use super::{View, locate};

/// See [`locate`] for the form.
const TOOLCHAINS: &str = "$CARGO_HOME|~/.cargo|/bin $CARGO_HOME|~/.cargo|/env $RUSTUP_HOME|~/.rustup \
    $PYENV_ROOT|~/.pyenv $VIRTUAL_ENV $CONDA_PREFIX ~/.local/lib ~/.local/pipx ~/.virtualenvs ~/.conda/envs \
    $XDG_DATA_HOME|~/.local/share|/pipx $XDG_DATA_HOME|~/.local/share|/uv/python \
    $XDG_DATA_HOME|~/.local/share|/uv/tools $XDG_DATA_HOME|~/.local/share|/virtualenvs \
    $NVM_DIR|~/.nvm $VOLTA_HOME|~/.volta $XDG_DATA_HOME|~/.local/share|/fnm ~/.nodenv \
    $GOROOT $GOPATH|~/go|/bin $JAVA_HOME $SDKMAN_DIR|~/.sdkman|/candidates ~/.jdks ~/.jenv \
    $ASDF_DATA_DIR|~/.asdf ~/.tool-versions $XDG_DATA_HOME|~/.local/share|/mise \
    $XDG_CONFIG_HOME|~/.config|/git/ignore $XDG_CONFIG_HOME|~/.config|/git/attributes \
    $SSL_CERT_FILE $SSL_CERT_DIR $NODE_EXTRA_CA_CERTS $REQUESTS_CA_BUNDLE $CURL_CA_BUNDLE $PIP_CERT $GIT_SSL_CAINFO";
/// What the programs in a `bin` need from beside it.
const BESIDE_PROGRAMS: [&str; 7] =
    ["lib", "lib64", "libexec", "include", "share", "conf", "pyvenv.cfg"];
/// A folder with one of these is an installation, of conda or Go, that needs all of itself.
const WHOLE_INSTALLATIONS: [&str; 2] = ["conda-meta", "pkg/tool"];

pub(super) fn add(view: &mut View) {
    TOOLCHAINS.split_whitespace().filter_map(locate).for_each(|path| view.add_read_only(&path));
    for folder in env::split_paths(&env::var_os("PATH").unwrap_or_default()) {
        if view.shows(&view.in_real_home(&folder)) || view.resolve(&folder).is_none() {
            continue;
        }
        add_installation(view, &folder);
        view.add_read_only(&folder);
        if !view.shows(&view.in_real_home(&folder)) {
            continue;
        }
        view.searched.push(folder.clone());
        // Installers put links there, to programs that they keep elsewhere.
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        for link in entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_symlink())) {
            let program = view.resolve(&link.path());
            if let Some(program) =
                program.filter(|it| agentos_os::process::is_program(it) && !view.shows(it))
            {
                program.parent().into_iter().for_each(|folder| add_installation(view, folder));
                view.add_read_only(&program);
            }
        }
    }
}

/// Adds what the programs in `folder` need. `~` and `~/.local` hold much else, and are left out.
fn add_installation(view: &mut View, folder: &Path) {
    let Some(prefix) = folder.parent().filter(|_| folder.ends_with("bin")) else { return };
    let real = view.in_real_home(prefix);
    if view.home.as_ref().is_some_and(|home| *home == real || home.join(".local") == real) {
        return;
    }
    if WHOLE_INSTALLATIONS.iter().any(|mark| prefix.join(mark).is_dir()) {
        return view.add_read_only(prefix);
    }
    BESIDE_PROGRAMS.iter().for_each(|name| view.add_read_only(&prefix.join(name)));
}
