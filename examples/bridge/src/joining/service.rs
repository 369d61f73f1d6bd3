//! The follower as a user's service, under systemd or launchd.

use std::{
    env,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, anyhow, ensure};
use nix::unistd::Uid;
use serde::{Deserialize, Serialize};

use super::{remove_file, replace_file};

const NAME: &str = "loupe-runs-follower";
/// The variables that a service is given. It has none of the shell's, and needs these to price as `join` did, and to
/// reach the server.
const INHERITED_VARIABLES: [&str; 9] = [
    "LOUPE_RUNS_PRICES",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "HTTPS_PROXY",
    "https_proxy",
    "ALL_PROXY",
    "all_proxy",
    "NO_PROXY",
    "no_proxy",
];

/// The follower's service under one of the managers, with the path of the file that describes it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Service {
    Systemd(PathBuf),
    Launchd(PathBuf),
}

impl Service {
    /// The service that this machine would have. It is `None` if no manager answers for this user, as in a container.
    pub(super) fn of_this_machine() -> Option<Self> {
        let home = env::home_dir()?;
        if cfg!(target_os = "macos") {
            run("launchctl", &["print", &launchd_domain()]).ok()?;
            return Some(Self::Launchd(home.join(format!("Library/LaunchAgents/{NAME}.plist"))));
        }
        run("systemctl", &["--user", "show-environment"]).ok()?;
        let config = match env::var_os("XDG_CONFIG_HOME").map(PathBuf::from) {
            Some(folder) if folder.is_absolute() => folder,
            _ => home.join(".config"),
        };
        Some(Self::Systemd(config.join(format!("systemd/user/{NAME}.service"))))
    }

    pub(super) fn file(&self) -> &Path {
        let (Self::Systemd(file) | Self::Launchd(file)) = self;
        file
    }

    /// Starts `command` now and at each login. `home_variables` are those that name the agents' folders.
    pub(super) fn install<'a>(&self, command: &[&str], home_variables: impl Iterator<Item = &'a str>) -> Result<()> {
        let names = home_variables.chain(INHERITED_VARIABLES);
        let variables: Vec<_> = names.filter_map(|name| Some((name, env::var(name).ok()?))).collect();
        match self {
            Self::Systemd(file) => {
                replace_file(file, &unit(command, &variables))?;
                run("systemctl", &["--user", "daemon-reload"])?;
                run("systemctl", &["--user", "enable", "--now", NAME])
            }
            Self::Launchd(file) => {
                replace_file(file, &property_list(command, &variables))?;
                run("launchctl", &["bootstrap", &launchd_domain(), &file.to_string_lossy()])
            }
        }
    }

    /// Fails unless the manager has the service running, or under launchd loaded.
    pub(super) fn check(&self) -> Result<()> {
        match self {
            Self::Systemd(_) => run("systemctl", &["--user", "is-active", NAME])
                .map_err(|_| anyhow!("the follower does not run: see `journalctl --user -u {NAME}`")),
            Self::Launchd(file) => run("launchctl", &["print", &format!("{}/{NAME}", launchd_domain())])
                .map_err(|_| anyhow!("the follower is not loaded: see {}", file.display())),
        }
    }

    pub(super) fn uninstall(&self) -> Result<()> {
        match self {
            Self::Systemd(file) if file.exists() => {
                run("systemctl", &["--user", "disable", "--now", NAME])?;
                remove_file(file)?;
                run("systemctl", &["--user", "daemon-reload"])
            }
            Self::Systemd(_) => Ok(()),
            Self::Launchd(file) => {
                // It fails where the service is not loaded.
                run("launchctl", &["bootout", &format!("{}/{NAME}", launchd_domain())]).ok();
                remove_file(file)
            }
        }
    }
}

/// Runs a command to its end. If it fails, the error quotes its stderr.
fn run(program: &str, arguments: &[&str]) -> Result<()> {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot start {program}"))?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`{program} {}` has failed: {}", arguments.join(" "), stderr.trim());
    Ok(())
}

fn launchd_domain() -> String {
    format!("gui/{}", Uid::current())
}

/// The text of a systemd unit that runs `command`.
fn unit(command: &[&str], variables: &[(&str, String)]) -> String {
    let quoted = |text: &str| {
        let escaped = text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n").replace('\r', r"\r");
        format!("\"{}\"", escaped.replace('%', "%%"))
    };
    let words: Vec<_> = command.iter().map(|word| quoted(word)).collect();
    // The colon keeps systemd from reading a `$` as a variable.
    let mut unit = format!(
        "[Unit]\nDescription=loupe-runs: sends what this user's coding agents spend\n\n[Service]\nExecStart=:{}\n",
        words.join(" ")
    );
    for (name, value) in variables {
        unit += &format!("Environment={}\n", quoted(&format!("{name}={value}")));
    }
    unit + "Restart=always\nRestartSec=30\nNice=10\nNoNewPrivileges=yes\n\n[Install]\nWantedBy=default.target\n"
}

/// The text of a launchd agent that runs `command`.
fn property_list(command: &[&str], variables: &[(&str, String)]) -> String {
    let string = |text: &str| {
        format!("<string>{}</string>", text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
    };
    let words: String = command.iter().map(|word| string(word)).collect();
    let variables: String =
        variables.iter().map(|(name, value)| format!("<key>{name}</key>{}", string(value))).collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0"><dict>
  <key>Label</key><string>{NAME}</string>
  <key>ProgramArguments</key><array>{words}</array>
  <key>EnvironmentVariables</key><dict>{variables}</dict>
  <key>KeepAlive</key><true/>
  <key>ThrottleInterval</key><integer>30</integer>
  <key>ProcessType</key><string>Background</string>
</dict></plist>
"#
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_text_in_a_unit_and_in_a_property_list() {
        let command = ["/my bin/x", "50% \"$off\" <b>\n"];
        let variables = [("CODEX_HOME", r"a\b&c".to_owned())];
        let unit = unit(&command, &variables);
        assert!(unit.contains(r#"ExecStart=:"/my bin/x" "50%% \"$off\" <b>\n""#), "{unit}");
        assert!(unit.contains(r#"Environment="CODEX_HOME=a\\b&c""#), "{unit}");
        let list = property_list(&command, &variables);
        assert!(list.contains("&lt;b&gt;") && list.contains("b&amp;c"), "{list}");
    }
}
