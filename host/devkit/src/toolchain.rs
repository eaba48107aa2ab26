//! Runs each language's compiler. Python and JavaScript have a driver in their SDK, which takes
//! the project, the file to write, and a folder in which to install its pinned tools.

use std::{
    fs, io,
    path::{Path, PathBuf},
    process::Stdio,
};

use agentos_os::process::is_on_path;
use agentos_protocol::{Code, Failure, PluginName};
use agentos_storage::files::{self, PathContext};
use serde::Deserialize;
use tokio::process::Command;

use crate::{Language, Project, project::BuildProfile};

const TARGET: &str = "wasm32-wasip2";
const INSTALL_RUST: &str =
    "curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- --target wasm32-wasip2";
/// The Node in Debian's and Ubuntu's long-term releases is too old for jco.
const INSTALL_NODE: &str = "curl -fsSL https://raw.githubusercontent.com/nvm-sh/nvm/v0.40.3/install.sh | bash && . ~/.nvm/nvm.sh && nvm install --lts";

fn program(language: Language) -> &'static str {
    match language {
        Language::Rust => "cargo",
        Language::Python => "python3",
        Language::JavaScript => "node",
    }
}

/// Returns the command that installs a compiler. `has` says whether a package manager is on this
/// machine.
fn install_command(language: Language, has: impl Fn(&str) -> bool) -> &'static str {
    let manager = ["dnf", "pacman", "apk", "brew"].into_iter().find(|manager| has(manager));
    let manager = manager.or(cfg!(target_os = "macos").then_some("brew"));
    match (language, manager) {
        (Language::Rust, _) => INSTALL_RUST,
        (Language::Python, Some("dnf")) => "sudo dnf install python3",
        (Language::Python, Some("pacman")) => "sudo pacman -S python",
        (Language::Python, Some("apk")) => "sudo apk add python3",
        (Language::Python, Some(_)) => "brew install python",
        (Language::Python, None) => "sudo apt install python3 python3-venv",
        (Language::JavaScript, Some("dnf")) => "sudo dnf install nodejs npm",
        (Language::JavaScript, Some("pacman")) => "sudo pacman -S nodejs npm",
        (Language::JavaScript, Some("apk")) => "sudo apk add nodejs npm",
        (Language::JavaScript, Some(_)) => "brew install node",
        (Language::JavaScript, None) => INSTALL_NODE,
    }
}

/// Returns a command that runs in the project's folder, where rustup and its like find the version
/// that it pins.
fn command(program: &str, project: &Project) -> Command {
    let mut command = Command::new(program);
    command.current_dir(&project.folder).stdin(Stdio::null()).kill_on_drop(true);
    command
}

fn missing_tool(what: &str, install: &str) -> Failure {
    Failure::new(Code::UNAVAILABLE, format!("building this plugin needs {what}"))
        .hint(format!("To install it: {install}"))
}

/// Returns a language's compiler and the command that installs it, if it is not on the PATH.
pub fn missing_compiler(language: Language) -> Option<(&'static str, &'static str)> {
    let program = program(language);
    (!is_on_path(program)).then(|| (program, install_command(language, is_on_path)))
}

pub(crate) async fn check(project: &Project) -> Result<(), Failure> {
    let language = project.language;
    if let Some((program, install)) = missing_compiler(language) {
        return Err(missing_tool(&format!("{program}, which is not on the PATH"), install));
    }
    if language == Language::Rust {
        let mut rustc = command("rustc", project);
        let asked = rustc.args(["--print", "target-libdir", "--target", TARGET]).output().await;
        // If rustc cannot say, Cargo will explain why.
        if let Some(output) = asked.ok().filter(|output| output.status.success())
            && !Path::new(String::from_utf8_lossy(&output.stdout).trim()).is_dir()
        {
            let install = format!("rustup target add {TARGET}");
            return Err(missing_tool(&format!("Rust's {TARGET} target"), &install));
        }
    }
    Ok(())
}

pub(crate) async fn compile(
    project: &Project,
    out: &Path,
    tools: &Path,
    profile: BuildProfile,
) -> Result<(), Failure> {
    let language = project.language;
    let mut compiler = command(program(language), project);
    let driver = match language {
        Language::Python => "sdk/python/build.py",
        Language::JavaScript => "sdk/js/build.mjs",
        Language::Rust => {
            compiler.args(["build", "--release", "--target", TARGET]);
            compiler.arg("--message-format=json-render-diagnostics").stdout(Stdio::piped());
            let built = find_component(&run(compiler, project).await?, project)?;
            return fs::copy(&built, out).path_context("copy", &built).map(drop);
        }
    };
    let tools = tools.join(language.to_string());
    files::create_folder(&tools)?;
    compiler.arg(project.agentos_folder().join(driver)).args([&project.folder, out, &tools]);
    compiler.args((profile == BuildProfile::Quick).then_some("--quick"));
    // Standard output is for results.
    compiler.stdout(io::stderr());
    run(compiler, project).await.map(drop)
}

/// Returns a shell command that builds the project in the folder `name` to `NAME/NAME.wasm`. It writes
/// only where a confined command can.
pub(crate) fn shell_command(name: &PluginName, language: Language) -> String {
    let driver = match language {
        Language::Python => "build.py",
        Language::JavaScript => "build.mjs",
        Language::Rust => {
            let target = r#""${CARGO_TARGET_DIR:-target}""#;
            let library = name.as_str().replace('-', "_");
            return format!(
                "cd {name} && cargo build --release --target {TARGET} --target-dir {target} && \
                cp {target}/{TARGET}/release/{library}.wasm {name}.wasm"
            );
        }
    };
    let program = program(language);
    let tools = format!(r#""${{XDG_CACHE_HOME:-$HOME/.cache}}/agentos-toolchains/{language}""#);
    format!(
        r#"cd {name} && mkdir -p {tools} && {program} .agentos/sdk/{language}/{driver} "$PWD" "$PWD/{name}.wasm" {tools}"#
    )
}

/// Returns the compiler's standard output, if that is piped.
async fn run(mut compiler: Command, project: &Project) -> Result<Vec<u8>, Failure> {
    let program = Path::new(program(project.language));
    let output = compiler.spawn().path_context("run", program)?.wait_with_output().await;
    let output = output.path_context("run", program)?;
    if !output.status.success() {
        let folder = project.folder.display();
        return Err(Failure::failed(format!("{folder} did not build")).hint("The cause is above."));
    }
    Ok(output.stdout)
}

/// Cargo says where the file is, since its configuration can put it anywhere.
fn find_component(messages: &[u8], project: &Project) -> Result<PathBuf, Failure> {
    #[derive(Deserialize)]
    struct Artifact {
        manifest_path: PathBuf,
        filenames: Vec<PathBuf>,
    }

    let lines = messages.split(|byte| *byte == b'\n');
    let artifacts = lines.filter_map(|line| serde_json::from_slice::<Artifact>(line).ok());
    let own = artifacts.filter(|it| it.manifest_path.parent() == Some(&project.folder));
    let is_wasm = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "wasm");
    own.flat_map(|artifact| artifact.filenames).find(is_wasm).ok_or_else(|| {
        Failure::failed("Cargo built no .wasm file for this package")
            .hint("Put crate-type = [\"cdylib\"] under [lib] in Cargo.toml.")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn install_command_suits_the_package_manager() {
        let command = install_command(Language::JavaScript, |manager| manager == "pacman");
        assert_eq!(command, "sudo pacman -S nodejs npm");
    }
}
