//! The environment variables that commands get.

use std::{env, ffi::OsString, net::SocketAddr, path::Path};

use agentos_protocol::{policy::wildcard_matches, secret::Mask};

/// A command's variables, by name.
pub type Variables = Vec<(OsString, OsString)>;

/// All that a confined command inherits, unless one also looks like a secret.
const KNOWN_NAMES: &str = "HOME PATH USER LOGNAME SHELL LANG LANGUAGE LC_* TZ CI SOURCE_DATE_EPOCH \
    TERM COLORTERM NO_COLOR EDITOR VISUAL PAGER LESS XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME \
    SSL_CERT_FILE SSL_CERT_DIR NIX_SSL_CERT_FILE *_CA_BUNDLE NODE_EXTRA_CA_CERTS \
    CC CXX AR CC_* CXX_* AR_* CFLAGS CXXFLAGS CPPFLAGS LDFLAGS MAKEFLAGS CPATH LIBRARY_PATH \
    LD_LIBRARY_PATH PKG_CONFIG_* CMAKE_* OPENSSL_DIR LIBCLANG_PATH NIX_CFLAGS_COMPILE NIX_LDFLAGS \
    CARGO_* RUSTUP_* RUSTC RUSTC_* RUSTFLAGS RUSTDOCFLAGS RUST_BACKTRACE RUST_LOG RUST_MIN_STACK \
    PYTHON* PYENV_* PIP_* UV_* PYTEST_ADDOPTS VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV \
    NODE_ENV NODE_OPTIONS NODE_PATH NVM_* VOLTA_HOME FNM_* PNPM_HOME BUN_INSTALL COREPACK_* \
    npm_config_registry npm_config_cache npm_config_prefix NPM_CONFIG_REGISTRY NPM_CONFIG_CACHE NPM_CONFIG_PREFIX \
    GOPATH GOROOT GOBIN GOCACHE GOMODCACHE GOFLAGS GOPROXY GOPRIVATE GOSUMDB GONOSUMDB GOOS GOARCH GOTOOLCHAIN CGO_* \
    JAVA_HOME M2_HOME MAVEN_HOME GRADLE_HOME GRADLE_USER_HOME SDKMAN_DIR ASDF_DIR ASDF_DATA_DIR \
    GIT_AUTHOR_* GIT_COMMITTER_* GIT_SSL_CAINFO GIT_CONFIG_GLOBAL GIT_CONFIG_NOSYSTEM GIT_CEILING_DIRECTORIES EMAIL";

const SECRET_WORDS: [&str; 11] = [
    "KEY",
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASS",
    "PASSPHRASE",
    "CREDENTIAL",
    "AUTH",
    "AUTHORIZATION",
    "EXTRAHEADER",
];
/// These count only as a whole word after another, as in `MYSQL_PWD`.
const SECRET_ENDINGS: [&str; 3] = ["_PWD", "_PAT", "_HEADERS"];

/// With these, no program waits for an editor, a pager or a password, or draws on a screen. Nor does
/// it look for a newer version of itself, which would ask about a host that the work does not need.
const UNATTENDED: [(&str, &str); 14] = [
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("PYTHONUNBUFFERED", "1"),
    ("PIP_NO_INPUT", "1"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ("npm_config_update_notifier", "false"),
    ("NO_UPDATE_NOTIFIER", "1"),
    ("DEBIAN_FRONTEND", "noninteractive"),
];

/// Git's upkeep would detach, be killed with the sandbox, and leave its locks.
const GIT_SETTINGS: [(&str, &str); 3] =
    [("gc.auto", "0"), ("maintenance.auto", "false"), ("core.fsmonitor", "")];

const MAX_GIT_SETTINGS: usize = 1000;

/// The keys of `.npmrc` that hold no credential. The file itself is hidden.
const NPM_SETTINGS: &str = "registry @*:registry cafile strict-ssl legacy-peer-deps engine-strict \
    save-exact save-prefix package-lock ignore-scripts audit fund update-notifier nodedir node-linker \
    shamefully-hoist auto-install-peers strict-peer-dependencies omit-lockfile-registry-resolved";

fn is_listed(patterns: &str, name: &str) -> bool {
    patterns.split_whitespace().any(|pattern| wildcard_matches(pattern, name))
}

/// Returns whether a variable or a setting of this name is likely to hold a secret.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_uppercase();
    let is_secret_word = |part: &str| {
        let singular = part.strip_suffix('S').unwrap_or(part);
        SECRET_WORDS.iter().any(|word| part.ends_with(word) || singular.ends_with(word))
    };
    name.split(['_', '-', '.']).any(is_secret_word)
        || SECRET_ENDINGS.iter().any(|it| name.ends_with(it))
}

/// Returns a text whose URLs have no user and no password, apart from the user of an SSH address.
pub fn without_url_credentials(text: &str) -> String {
    let mut parts = text.split("://");
    let mut clean = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let authority = part.split(['/', '"', '\'', ' ']).next().unwrap_or_default();
        let is_secret = |at: &usize| !clean.ends_with("ssh") || authority[..*at].contains(':');
        let host = authority.rfind('@').filter(is_secret).map_or(0, |at| at + 1);
        clean.extend(["://", &part[host..]]);
    }
    clean
}

fn looks_secret(name: &str, value: &str, mask: &Mask) -> bool {
    let has_password = url::Url::parse(value).is_ok_and(|url| url.password().is_some());
    // One is a socket's path and the others are names of settings. SSH and git fail without them.
    let is_harmless = name == "SSH_AUTH_SOCK" || name.starts_with("GIT_CONFIG_KEY_");
    (!is_harmless && is_secret_name(name))
        || has_password
        || *mask.bytes(value.as_bytes()) != *value.as_bytes()
}

/// Returns this process's variables, less those that look like secrets.
pub fn outside(mask: &Mask) -> Variables {
    let is_kept = |(name, value): &(OsString, OsString)| {
        !looks_secret(&name.to_string_lossy(), &value.to_string_lossy(), mask)
    };
    renumber_git_settings(env::vars_os().filter(is_kept).collect())
}

/// Git fails if a numbered setting lacks its key or its value. So this drops what is left of those
/// that were taken for secrets, and numbers the rest again.
fn renumber_git_settings(variables: Variables) -> Variables {
    let is_numbered = |name: &OsString| {
        is_listed("GIT_CONFIG_COUNT GIT_CONFIG_KEY_* GIT_CONFIG_VALUE_*", &name.to_string_lossy())
    };
    let (numbered, mut variables): (Variables, Variables) =
        variables.into_iter().partition(|(name, _)| is_numbered(name));
    let get = |name: String| numbered.iter().find(|it| it.0 == *name).map(|it| it.1.clone());
    let count = get("GIT_CONFIG_COUNT".into()).and_then(|it| it.to_str()?.parse().ok());
    let settings = (0..count.unwrap_or(0).min(MAX_GIT_SETTINGS)).filter_map(|index: usize| {
        get(format!("GIT_CONFIG_KEY_{index}")).zip(get(format!("GIT_CONFIG_VALUE_{index}")))
    });
    variables.extend(git_variables(settings.collect()));
    variables
}

/// Returns the variables that give git these keys and values.
fn git_variables(settings: Variables) -> Variables {
    let count = Some(settings.len()).filter(|count| *count > 0);
    let count = count.map(|count| ("GIT_CONFIG_COUNT".into(), count.to_string().into()));
    let numbered = settings.into_iter().enumerate().flat_map(|(index, (key, value))| {
        [("KEY", key), ("VALUE", value)]
            .map(|(part, text)| (format!("GIT_CONFIG_{part}_{index}").into(), text))
    });
    numbered.chain(count).collect()
}

/// Returns the variables of known names, those that `more_names` match, and the sandbox's own.
pub fn confined(more_names: &[String], working_folder: &Path, mask: &Mask) -> Variables {
    let is_kept = |(name, value): &(OsString, OsString)| {
        let name = name.to_string_lossy();
        let value = value.to_string_lossy();
        more_names.iter().any(|pattern| wildcard_matches(pattern, &name))
            || (is_listed(KNOWN_NAMES, &name)
                && !looks_secret(&name, &value, mask)
                && without_url_credentials(&value) == value)
    };
    let mut variables = npm_settings(working_folder);
    variables.extend(env::vars_os().filter(is_kept));
    let mut set = |name: &str, value: &str| variables.push((name.into(), value.into()));
    // Otherwise `git status` would rewrite the index, and so count as a change.
    set("GIT_OPTIONAL_LOCKS", "0");
    // Each folder of the view is a mount of its own.
    set("GIT_DISCOVERY_ACROSS_FILESYSTEM", "1");
    variables
        .extend(git_variables(GIT_SETTINGS.map(|(key, value)| (key.into(), value.into())).into()));
    variables
}

/// Returns the variables to add for a command that nobody can type to.
pub fn unattended() -> Variables {
    UNATTENDED.iter().map(|(name, value)| (name.into(), value.into())).collect()
}

/// Returns the harmless settings in the user's and the folder's `.npmrc`, as npm takes them from
/// variables.
pub fn npm_settings(folder: &Path) -> Variables {
    let files = env::home_dir().into_iter().chain([folder.into()]).map(|it| it.join(".npmrc"));
    let texts: Vec<_> = files.filter_map(|file| agentos_text::read(&file).ok()).collect();
    let settings =
        texts.iter().flat_map(|text| text.lines()).filter_map(|line| line.split_once('='));
    let variable = |(key, value): (&str, &str)| {
        let name =
            if key.contains(':') { key.trim().to_owned() } else { key.trim().replace('-', "_") };
        let value = without_url_credentials(value.trim().trim_matches('"'));
        (format!("npm_config_{name}").into(), value.into())
    };
    settings.filter(|(key, _)| is_listed(NPM_SETTINGS, key.trim())).map(variable).collect()
}

/// Returns the variables that send programs to the proxy. Java's are added to those in `given`.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(crate) fn proxy_variables(proxy: SocketAddr, given: &Variables) -> Variables {
    let mut variables = vec![("NODE_USE_ENV_PROXY".into(), "1".into())];
    let url = format!("http://{proxy}");
    for (name, value) in
        [("http_proxy", &*url), ("https_proxy", &url), ("no_proxy", "localhost,127.0.0.1,::1")]
    {
        variables.extend(
            [name.into(), name.to_uppercase()].map(|name: String| (name.into(), value.into())),
        );
    }
    let option = |scheme| {
        format!(" -D{scheme}.proxyHost={} -D{scheme}.proxyPort={}", proxy.ip(), proxy.port())
    };
    for name in ["MAVEN_OPTS", "GRADLE_OPTS"] {
        let mut options =
            given.iter().find(|it| it.0 == name).map(|it| it.1.clone()).unwrap_or_default();
        options.push(
            option("http") + &option("https") + " -Daether.connector.http.useSystemProperties=true",
        );
        variables.push((name.into(), options));
    }
    variables
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_ordinary_variables() {
        let secret = |name, value| looks_secret(name, value, &Mask::default());
        let secrets = "OPENAI_API_KEY GH_TOKEN PGPASSWORD db_pass AWS_SECRET_ACCESS_KEY APP_CREDENTIALS APIKEY MYSQL_PWD GH_PAT";
        for name in secrets.split(' ') {
            assert!(secret(name, "x"), "{name}");
        }
        assert!(secret("DATABASE_URL", "postgres://me:pw@db.test/app"));
        for name in "PATH HOME PWD GIT_AUTHOR_NAME SSH_AUTH_SOCK XAUTHORITY KEYMAP GIT_CONFIG_KEY_0"
            .split(' ')
        {
            assert!(!secret(name, "/usr/bin"), "{name}");
        }
    }

    #[test]
    fn git_setting_that_lost_its_key_or_its_value_goes_whole() {
        let variables = |text: &str| -> Variables {
            let pairs = text.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.map(|(name, value)| (format!("GIT_CONFIG_{name}").into(), value.into())).collect()
        };
        let left = variables("GLOBAL=g COUNT=3 KEY_0=a VALUE_1=b KEY_2=c VALUE_2=d");
        assert_eq!(renumber_git_settings(left), variables("GLOBAL=g KEY_0=c VALUE_0=d COUNT=1"));
        assert_eq!(renumber_git_settings(variables("COUNT=1 KEY_0=a")), []);
    }

    #[test]
    fn urls_lose_their_credentials_and_nothing_else() {
        let text = r#"[url "https://token@a.test/x@y"] ssh://git@b.test http://me:p@ss@c.test"#;
        assert_eq!(
            without_url_credentials(text),
            r#"[url "https://a.test/x@y"] ssh://git@b.test http://c.test"#
        );
    }
}
