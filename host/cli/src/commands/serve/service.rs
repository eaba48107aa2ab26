//! The files that make `agentos serve` a user's service.

use super::LaunchCommand;

pub(super) const SYSTEMD_STEPS: &str = "save it as ~/.config/systemd/user/agentos.service, then: \
                                        systemctl --user enable --now agentos";
pub(super) const LAUNCHD_STEPS: &str = "save it as ~/Library/LaunchAgents/agentos.plist, then: \
                                        launchctl load ~/Library/LaunchAgents/agentos.plist";

pub(super) fn systemd(LaunchCommand { argv, environment }: &LaunchCommand) -> String {
    let quoted = |text: &str| {
        let text = text.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%");
        format!("\"{}\"", text.replace('\n', r"\n").replace('\r', r"\r"))
    };
    // Variables are expanded in a command's arguments, and nowhere else.
    let arguments = argv[1..].iter().map(|word| format!(" {}", quoted(word).replace('$', "$$")));
    let command = quoted(&argv[0]) + &arguments.collect::<String>();
    let variables = environment
        .iter()
        .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))));
    // `mixed` leaves it to us to stop our own children.
    format!(
        "[Unit]\nDescription=AgentOS\n\n\
         [Service]\nExecStart={command}\n{}Restart=on-failure\nRestartSec=5\nKillMode=mixed\n\n\
         [Install]\nWantedBy=default.target\n",
        variables.collect::<String>(),
    )
}

pub(super) fn launchd(LaunchCommand { argv, environment }: &LaunchCommand) -> String {
    let string = |text: &str| {
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        format!("<string>{text}</string>")
    };
    let words: String = argv.iter().map(|word| format!("    {}\n", string(word))).collect();
    let variable =
        |(name, value): (_, &String)| format!("    <key>{name}</key>{}\n", string(value));
    let variables: String = environment.iter().map(variable).collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>agentos</string>
  <key>ProgramArguments</key>
  <array>
{words}  </array>
  <key>EnvironmentVariables</key>
  <dict>
{variables}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
</dict>
</plist>
"#
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_folder_stays_one_argument() {
        let folder = "/a \"b\" 5% $HOME <&>\nUser=root";
        let argv = ["/bin/agentos", "-C", folder].map(String::from).into();
        let launch = LaunchCommand { argv, environment: [("PATH", "/$x".to_owned())].into() };
        let expected = r#"ExecStart="/bin/agentos" "-C" "/a \"b\" 5%% $$HOME <&>\nUser=root"
Environment="PATH=/$x"
"#;
        assert!(systemd(&launch).contains(expected), "{}", systemd(&launch));
        assert!(launchd(&launch).contains("$HOME &lt;&amp;&gt;\nUser=root</string>"));
    }
}
