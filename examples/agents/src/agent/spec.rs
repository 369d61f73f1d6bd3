//! The constant facts about an agent: its names, its folders, and what its files can be relied on for.

use std::path::{Path, PathBuf};

use super::variables::Variables;

/// An agent's names and folders.
#[derive(Debug)]
#[expect(clippy::exhaustive_structs, reason = "each agent states it as a constant")]
pub struct Spec {
    /// Its name as a run's harness and for `--agent`: lower-case letters, digits and hyphens.
    pub harness: &'static str,
    /// Its name for people.
    pub name: &'static str,
    /// The names of its program and of its npm package.
    pub programs: &'static [&'static str],
    /// Texts by which its output is recognised. Its first line of data has one of them, and other programs print none.
    pub marks: &'static [&'static str],
    /// The variables that name its home, the folder in which it keeps its sessions. The first that is set counts.
    pub home_variables: &'static [HomeVariable],
    /// Its homes below the user's home, if no such variable is set. It writes to the first, and earlier releases to the
    /// others.
    pub homes: &'static [&'static str],
    /// The folders of a home that hold sessions, at any depth. If there are none, the sessions are directly in the
    /// home.
    pub folders: &'static [&'static str],
    /// Whether its files list every request that was paid for. If not, only its totals make a turn exact.
    pub lists_every_request: bool,
    /// Whether its files say how a turn has ended. If not, a turn has ended once a
    /// [pause](crate::SessionReader::set_paused) follows an answer.
    pub marks_end_of_turn: bool,
    /// Whether a [process shows](crate::Agent::sessions_of) which sessions it works in. If not, a run's sessions are
    /// recognised by the folder, the time and the words of their prompts.
    pub shows_its_sessions: bool,
}

/// A variable that moves an agent's home.
#[derive(Debug)]
#[expect(clippy::exhaustive_structs, reason = "each agent states it as a constant")]
pub struct HomeVariable {
    /// The variable's name.
    pub name: &'static str,
    /// The name of the home within the folder that the variable names, or `None` if that folder is the home.
    pub below: Option<&'static str>,
}

impl Spec {
    /// The agent's homes in an environment. It writes to the first.
    pub fn homes_in(&self, variables: &Variables) -> Vec<PathBuf> {
        for HomeVariable { name, below } in self.home_variables {
            if let Some(mut home) = variables.get(name).map(PathBuf::from) {
                home.extend(below);
                return vec![home];
            }
        }
        let Some(user) = variables.get("HOME").map(PathBuf::from).or_else(std::env::home_dir) else {
            return Vec::new();
        };
        self.homes.iter().map(|home| user.join(home)).collect()
    }

    /// The home that the agent writes to in an environment.
    pub(crate) fn current_home(&self, variables: &Variables) -> Option<PathBuf> {
        self.homes_in(variables).into_iter().next()
    }

    /// The folders of `home` that hold sessions. If it has none of the usual folders, it is searched as a whole, since
    /// it may be only a part of a home.
    pub fn folders_in(&self, home: &Path) -> Vec<PathBuf> {
        if !home.exists() {
            return Vec::new();
        }
        let usual = self.folders.iter().map(|folder| home.join(folder));
        let folders: Vec<_> = usual.filter(|folder| folder.symlink_metadata().is_ok()).collect();
        if folders.is_empty() { vec![home.to_owned()] } else { folders }
    }

    /// Whether people may mean this agent by `name`: its harness, its program, or its name for people.
    pub fn is_called(&self, name: &str) -> bool {
        let name = name.trim().to_lowercase();
        name == self.harness || name == self.name.to_lowercase() || self.programs.contains(&name.as_str())
    }
}
