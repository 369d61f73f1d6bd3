//! The recordings, and how a test reads them.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use loupe_runs::value::Timestamp;
use loupe_runs_agents::{Agent, History, SessionReader, Spend, Turn, known, prices::Prices};
use serde_json::{Value, json};

/// What one real agent stored and printed during a few runs.
pub(crate) struct Recording {
    pub(crate) agent: Arc<dyn Agent>,
    pub(crate) folder: PathBuf,
    /// The entries of `runs.json`, which say what each run did and spent.
    pub(crate) runs: Vec<Value>,
}

/// The recording of every known agent. Each agent must have one.
pub(crate) fn recordings() -> impl Iterator<Item = Recording> {
    known().into_iter().map(|agent| {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recorded").join(agent.spec().harness);
        let runs = serde_json::from_slice(&fs::read(folder.join("runs.json")).unwrap()).unwrap();
        Recording { agent: agent.into(), folder, runs }
    })
}

impl Recording {
    /// Whether the agent keeps its sessions in files. Otherwise it has a database.
    pub(crate) fn has_files(&self) -> bool {
        self.folder.join("home").exists()
    }

    pub(crate) fn files_in(&self, home: &Path) -> Vec<PathBuf> {
        self.agent.files_in(home).into_iter().map(|file| file.unwrap().path).collect()
    }

    /// The turns of all sessions in `home`, oldest first.
    pub(crate) fn turns(&self, home: &Path) -> Vec<Turn> {
        let mut turns: Vec<_> = self.histories(home).into_iter().flat_map(|history| history.turns).collect();
        turns.sort_by_key(|turn| turn.started_at);
        turns
    }

    /// The history of each session in `home`.
    pub(crate) fn histories(&self, home: &Path) -> Vec<History> {
        let mut sessions = BTreeMap::new();
        for file in self.files_in(home) {
            let id = self.agent.session_of(&file);
            let new = || SessionReader::new(Arc::clone(&self.agent), home, &id);
            sessions.entry(id.clone()).or_insert_with(new).add_file(&file);
        }
        let mut histories = Vec::new();
        for mut session in sessions.into_values() {
            session.read_to_the_end();
            let is_silent = true;
            histories.push(session.history(&Prices::default(), is_silent));
        }
        histories
    }

    /// Writes the files into `home`. Each file of a session is cut to the number of bytes that `length` chooses for its
    /// text.
    pub(crate) fn copy_to(&self, home: &Path, mut length: impl FnMut(&str) -> usize) {
        if !self.has_files() {
            #[cfg(feature = "opencode")]
            crate::opencode::make_database(home).close().unwrap();
            return;
        }
        let source = self.folder.join("home");
        for entry in walkdir::WalkDir::new(&source).sort_by_file_name().into_iter().map(Result::unwrap) {
            let Ok(text) = fs::read_to_string(entry.path()) else { continue };
            let is_metadata = entry.path().extension().is_none_or(|kind| kind == "json");
            let kept_length = if is_metadata { text.len() } else { length(&text) };
            let kept = &text.as_bytes()[..kept_length];
            let target = home.join(entry.path().strip_prefix(&source).unwrap());
            if !kept.is_empty() {
                fs::create_dir_all(target.parent().unwrap()).unwrap();
                fs::write(target, kept).unwrap();
            }
        }
    }
}

pub(crate) fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

/// Asserts that `spend` has the tokens and the cost of the recorded `run`. It must be exact, unless the run failed.
#[track_caller]
pub(crate) fn assert_spent(spend: &Spend, run: &Value) {
    let usage = json!(Prices::default().usage(spend));
    assert!(usage["source"] == "reported" || run["cause"].is_string(), "{usage}");
    let (found, expected) = (usage["models"].as_object().unwrap(), run["models"].as_object().unwrap());
    assert!(found.keys().eq(expected.keys()), "{usage}");
    for (model, counts) in expected {
        for (key, count) in counts.as_object().unwrap() {
            let gap = found[model][key].as_f64().unwrap() - count.as_f64().unwrap();
            assert!(gap.abs() <= 1e-6, "{key} of {model} in {usage} should be {count}");
        }
    }
}
