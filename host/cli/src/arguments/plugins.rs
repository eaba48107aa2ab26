//! What users type to manage plugins and secrets.

use std::path::PathBuf;

use agentos_devkit::Language;
use agentos_protocol::{Failure, PluginName, host_rule::HostRule};
use agentos_registry::{Digest, Grants, Signer, SignerOptions};
use clap::{Args, Subcommand};

#[derive(Subcommand)]
pub(crate) enum PluginsCommand {
    /// Show what a plugin asks for, and install it with the grants that you name
    Install(Box<InstallFlags>),
    /// List the plugins whose registries have a newer build
    Outdated,
    /// Show how newer builds differ, and install them with the grants that they have now
    Update {
        /// [default: all that came from a registry]
        #[arg(value_name = "NAME")]
        names: Vec<PluginName>,
    },
    /// Push a plugin's file to an OCI registry
    Publish {
        file: PathBuf,
        /// The tag may be left out if the plugin has a version
        #[arg(value_name = "oci://HOST/NAME:TAG")]
        address: String,
        /// Move a version's tag that has another build
        #[arg(long)]
        replace: bool,
    },
    /// List the plugins
    List,
    /// Show a plugin's tools, what it asks for and what it is granted
    Inspect { name: PluginName },
    /// Remove a plugin, its grants and its secrets. Its data is kept
    Remove {
        name: PluginName,
        /// Delete its data too
        #[arg(long)]
        purge: bool,
    },
    /// Let a disabled plugin run again
    Enable { name: PluginName },
    /// Stop a plugin from running, and keep all that it has
    Disable { name: PluginName },
    /// Load a plugin's files again, in every running process
    Reload {
        /// [default: all]
        name: Option<PluginName>,
    },
    /// Go back to a plugin's previous build
    Rollback { name: PluginName },
    /// Allow a plugin more
    Grant {
        name: PluginName,
        #[command(flatten)]
        grants: GrantFlags,
    },
    /// Take back the grants that you name, or all of them
    Revoke {
        name: PluginName,
        #[command(flatten)]
        grants: GrantFlags,
    },
    /// Start a plugin in a new folder, with a working tool and its test
    New {
        name: PluginName,
        /// rust, python or js
        #[arg(long = "lang", value_name = "LANGUAGE")]
        language: Language,
    },
    /// Build a plugin's project into NAME.wasm
    Build {
        #[arg(value_name = "DIR", default_value = ".")]
        project: PathBuf,
    },
    /// Build and install a project, rebuild it on each save, and show its logs and failures
    Dev {
        #[arg(value_name = "DIR", default_value = ".")]
        project: PathBuf,
        /// Replace a plugin from another source that has its name
        #[arg(long)]
        replace: bool,
        #[command(flatten)]
        grants: GrantFlags,
    },
    /// Replay the calls in DIR/recordings against a project's build, and compare what they give
    Test(TestFlags),
    /// Put a WIT package's doc comments in a component, where they become its tools' descriptions
    Document {
        /// The component, which is rewritten
        #[arg(value_name = "FILE")]
        component: PathBuf,
        /// A .wit file, or the folder of a package
        wit: PathBuf,
    },
    /// Hand a plugin one event, and run its handler
    Emit {
        name: PluginName,
        topic: String,
        /// The payload
        #[arg(value_name = "JSON", default_value = "{}", value_parser = |text: &str| serde_json::from_str::<serde_json::Value>(text))]
        payload: serde_json::Value,
    },
}

#[derive(Args)]
pub(crate) struct InstallFlags {
    /// A .wasm file, an https:// URL, oci://HOST/NAME:TAG, or the name of a bundled plugin
    #[arg(value_name = "FILE|URL")]
    pub(crate) source: String,
    /// Refuse the file unless it has this checksum
    #[arg(long, value_name = "HEX", value_parser = |text: &str| Digest::try_from(text.to_owned()))]
    pub(crate) sha256: Option<Digest>,
    /// Install it under this name
    #[arg(long)]
    pub(crate) name: Option<PluginName>,
    /// The manifest of a plain WASI program
    #[arg(long, value_name = "FILE")]
    pub(crate) manifest: Option<PathBuf>,
    /// Offer only this export as a tool. It may be repeated, or be a pattern with *
    #[arg(long = "export", value_name = "NAME")]
    pub(crate) exports: Vec<String>,
    /// Replace the plugin that has its name
    #[arg(long)]
    pub(crate) replace: bool,
    /// Replace the plugin that has its name, and keep its grants, settings, secrets and data
    #[arg(long)]
    pub(crate) update: bool,
    /// Run all its tools as `read`, whatever it says of them
    #[arg(long, conflicts_with_all = ["write", "publish", "commands", "timers"])]
    pub(crate) read_only: bool,
    #[command(flatten)]
    pub(crate) signer: SignerFlags,
    #[command(flatten)]
    pub(crate) grants: GrantFlags,
}

#[derive(Args)]
pub(crate) struct TestFlags {
    #[arg(value_name = "DIR", default_value = ".")]
    pub(crate) project: PathBuf,
    /// Test this .wasm file or installed plugin, and build nothing
    #[arg(long, value_name = "FILE|NAME")]
    pub(crate) plugin: Option<String>,
    /// Accept the new results, and store them in the recordings
    #[arg(long)]
    pub(crate) update: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Signer (of this build from a registry, and of all later ones)")]
pub(crate) struct SignerFlags {
    /// Require a cosign signature by this public key
    #[arg(long, value_name = "FILE", conflicts_with = "identity")]
    key: Option<PathBuf>,
    /// Require a keyless signature by this email address or workflow URL
    #[arg(long = "certificate-identity", requires = "issuer")]
    identity: Option<String>,
    /// The provider that vouches for the identity
    #[arg(long = "certificate-oidc-issuer", value_name = "URL", requires = "identity")]
    issuer: Option<String>,
    /// The trusted_root.json of a private Sigstore
    #[arg(long, value_name = "FILE", requires = "identity")]
    trusted_root: Option<PathBuf>,
}

impl SignerFlags {
    pub(crate) fn load(self) -> Result<Option<Signer>, Failure> {
        let Self { key, identity, issuer, trusted_root } = self;
        let options = SignerOptions { key, identity, issuer, trusted_root };
        (options != SignerOptions::default()).then(|| options.load(agentos_text::read)).transpose()
    }
}

#[derive(Args)]
#[command(next_help_heading = "Grants (each may be repeated)")]
pub(crate) struct GrantFlags {
    /// Read this file or folder. A relative path follows the working folder
    #[arg(long = "allow-read", value_name = "PATH")]
    read: Vec<PathBuf>,
    /// Read and change this file or folder
    #[arg(long = "allow-write", value_name = "PATH")]
    write: Vec<PathBuf>,
    /// Reach this host: example.com, *.example.com, 127.0.0.1:8080 or 'GET example.com'
    #[arg(long = "allow-net", value_name = "HOST")]
    net: Vec<HostRule>,
    /// Publish events of this topic
    #[arg(long = "allow-publish", value_name = "TOPIC")]
    publish: Vec<String>,
    /// Receive events of this topic
    #[arg(long = "allow-subscribe", value_name = "TOPIC")]
    subscribe: Vec<String>,
    /// Run native commands that start with these words
    #[arg(long = "allow-command", value_name = "WORDS")]
    commands: Vec<String>,
    /// Call this other tool, all of this plugin's, or those that match a pattern with *
    #[arg(long = "allow-call", value_name = "TOOL")]
    calls: Vec<String>,
    /// Set timers
    #[arg(long = "allow-timers")]
    timers: bool,
    /// Use your models
    #[arg(long = "allow-models")]
    models: bool,
    /// Read and change your notes, in the home's knowledge folder
    #[arg(long = "allow-knowledge")]
    knowledge: bool,
    /// Have you asked about a host or a command that is not granted
    #[arg(long = "allow-asking")]
    asking: bool,
    /// Run this `external` or `confirm` tool without asking
    #[arg(long = "allow-tool", value_name = "TOOL")]
    approved: Vec<String>,
}

impl From<GrantFlags> for Grants {
    fn from(flags: GrantFlags) -> Self {
        let GrantFlags {
            read,
            write,
            net,
            publish,
            subscribe,
            commands,
            calls,
            timers,
            models,
            knowledge,
            asking,
            approved,
        } = flags;
        Self {
            commands_by_folder: Default::default(),
            read,
            write,
            net,
            publish,
            subscribe,
            commands,
            calls,
            timers,
            models,
            knowledge,
            asking,
            approved,
        }
    }
}

#[derive(Subcommand)]
pub(crate) enum SecretsCommand {
    /// Store a secret, read from a hidden prompt or from standard input
    Set {
        /// A plugin's secret, or a provider's key variable such as ANTHROPIC_API_KEY
        name: String,
        /// Whose it is [default: the one plugin that asks for it]
        #[arg(long)]
        plugin: Option<PluginName>,
        /// Where to send it [default: where the plugin's manifest says]
        #[arg(long, value_name = "URL")]
        origin: Option<String>,
    },
    /// List the secrets, without their values
    List,
    /// Delete a secret
    Remove {
        name: String,
        /// Whose it is, if several plugins have one of that name
        #[arg(long)]
        plugin: Option<PluginName>,
    },
}
