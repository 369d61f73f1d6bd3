//! Lines that the real agents wrote. See `recorded/README.md`.

#![allow(clippy::unwrap_used, reason = "the helpers are test code too")]

use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
};

use loupe_runs::{
    Project, Runs,
    insight::{GroupBy, SpendQuery},
    record::Reading,
    report::{ImportBatch, ImportedRun, StateReport},
    store::MemoryStore,
    value::{AccountId, ProjectId, State, Subject, SubjectId, Timestamp},
};
use loupe_runs_agents::{
    Agent, ClaudeCode, Codex, History, Launch, READER_VERSION, SessionReader, Spend, Watch, key_of_turn,
    prices::Prices, session_files,
};
use serde_json::{Value, json};
use tempfile::TempDir;

struct Recording {
    agent: Arc<dyn Agent>,
    folder: PathBuf,
    runs: Vec<Value>,
}

fn recordings() -> [Recording; 2] {
    [(Arc::new(ClaudeCode) as Arc<dyn Agent>, "claude"), (Arc::new(Codex), "codex")].map(|(agent, name)| {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recorded").join(name);
        let runs = serde_json::from_slice(&fs::read(folder.join("runs.json")).unwrap()).unwrap();
        Recording { agent, folder, runs }
    })
}

impl Recording {
    /// Each session in `home`.
    fn histories(&self, home: &Path) -> Vec<History> {
        let mut sessions = BTreeMap::new();
        for file in session_files(home).map(Result::unwrap) {
            let id = self.agent.session_of(&file);
            let new = || SessionReader::new(Arc::clone(&self.agent), home, &id);
            sessions.entry(id.clone()).or_insert_with(new).add_file(&file);
        }
        let mut histories = Vec::new();
        for mut session in sessions.into_values() {
            session.read_to_the_end();
            histories.push(session.history(&Prices::default(), true));
        }
        histories
    }

    /// Writes the files into `home`, each cut to the bytes that `length` chooses of its text.
    fn copy_to(&self, home: &Path, mut length: impl FnMut(&str) -> usize) {
        let source = self.folder.join("home");
        for entry in walkdir::WalkDir::new(&source).sort_by_file_name().into_iter().map(Result::unwrap) {
            let Ok(text) = fs::read_to_string(entry.path()) else { continue };
            let is_a_note = entry.path().extension().is_some_and(|kind| kind == "json");
            let kept = &text.as_bytes()[..if is_a_note { text.len() } else { length(&text) }];
            let target = home.join(entry.path().strip_prefix(&source).unwrap());
            if !kept.is_empty() {
                fs::create_dir_all(target.parent().unwrap()).unwrap();
                fs::write(target, kept).unwrap();
            }
        }
    }
}

fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

/// How many bytes a file had at `moment`.
fn length_at(text: &str, moment: Timestamp) -> usize {
    let is_later = |line: &&str| {
        let at = serde_json::from_str::<Value>(line).unwrap()["timestamp"].take();
        !at.is_null() && time(&at) > moment
    };
    let length = text.split_inclusive('\n').take_while(|line| !is_later(line)).map(str::len).sum();
    // A fork's file does not exist before the fork, though its lines have older times.
    let has_own_turn =
        text[..length].lines().any(|line| line.contains(r#""cost-state""#) || line.contains("_usage_record"));
    if length == text.len() || has_own_turn { length } else { 0 }
}

#[track_caller]
fn assert_spent(spend: &Spend, run: &Value) {
    let usage = json!(Prices::default().usage(spend));
    assert_eq!(usage["source"], "reported");
    let (found, expected) = (usage["models"].as_object().unwrap(), run["models"].as_object().unwrap());
    assert!(found.keys().eq(expected.keys()), "{usage}");
    for (model, counts) in expected {
        for (key, count) in counts.as_object().unwrap() {
            let gap = found[model][key].as_f64().unwrap() - count.as_f64().unwrap();
            assert!(gap.abs() <= 1e-6, "{key} of {model} in {usage} should be {count}");
        }
    }
}

#[test]
fn a_wrapped_run_and_an_import_both_give_what_was_spent() {
    for recording in recordings() {
        let mut turns: Vec<_> =
            recording.histories(&recording.folder.join("home")).into_iter().flat_map(|history| history.turns).collect();
        turns.retain(|turn| turn.extent == loupe_runs::record::Extent::Whole);
        turns.sort_by_key(|turn| turn.started_at);
        assert_eq!(turns.len(), recording.runs.len());

        let home = TempDir::new().unwrap();
        for (nth, (run, turn)) in (1..).zip(recording.runs.iter().zip(turns)) {
            let mut launch = Launch::new(time(&run["startedAt"]));
            launch.arguments = serde_json::from_value(run["arguments"].clone()).unwrap();
            launch.variables = [(recording.agent.spec().home_variable, home.path())].into_iter().collect();
            let mut watch = Watch::new(Arc::clone(&recording.agent), launch, Prices::default());
            watch.measure_files();
            recording.copy_to(home.path(), |text| length_at(text, time(&run["endedAt"])));
            for line in fs::read_to_string(recording.folder.join(format!("{nth}.stdout"))).unwrap().lines() {
                assert!(watch.read_printed(line, time(&run["endedAt"])), "{line}");
            }
            watch.read_stored(&[], true);
            let wrapped = watch.transcript();

            assert_spent(&turn.spend, run);
            assert_spent(wrapped.spend.as_ref().unwrap(), run);
            assert_eq!([turn.peak_context, wrapped.peak_context], [run["peakContextTokens"].as_u64(); 2]);
            assert_eq!([&turn.session, &wrapped.sessions[0].id], [run["session"].as_str().unwrap(); 2]);
            assert_eq!((&turn.model, &turn.prompt, &turn.failure), (&wrapped.model, &wrapped.prompt, &wrapped.failure));
            let requests = |spend| Prices::default().requests(spend);
            assert_eq!(requests(&turn.spend), requests(wrapped.spend.as_ref().unwrap()));
            assert_eq!(turn.calls.by_start(), wrapped.calls.by_start());
            assert_eq!(Vec::from_iter(wrapped.turns), [turn.id]);
            assert_eq!((wrapped.final_message.as_deref(), wrapped.warnings.len()), (run["finalMessage"].as_str(), 0));
        }
    }
}

#[test]
fn the_changes_of_a_session_that_grows_in_any_steps_add_up_to_its_history() {
    for recording in recordings() {
        let source = recording.folder.join("home");
        let files: Vec<_> = session_files(&source).map(Result::unwrap).collect();
        let texts: Vec<_> = files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
        let mut tails = 0;
        for seed in 0..10 {
            let (home, mut random) = (TempDir::new().unwrap(), fastrand::Rng::with_seed(seed));
            let mut unwritten: Vec<_> =
                files.iter().zip(&texts).map(|(file, text)| (file, text.split_inclusive('\n'))).collect();
            let mut followed = BTreeMap::new();
            while !unwritten.is_empty() {
                let chosen = random.usize(..unwritten.len());
                let (original, lines) = &mut unwritten[chosen];
                let id = recording.agent.session_of(original);
                let file = home.path().join(original.strip_prefix(&source).unwrap());
                let more: String = lines.take(random.usize(1..6)).collect();
                if more.is_empty() {
                    unwritten.remove(chosen);
                }
                fs::create_dir_all(file.parent().unwrap()).unwrap();
                fs::File::options().append(true).create(true).open(&file).unwrap().write_all(more.as_bytes()).unwrap();

                let new = || (SessionReader::new(Arc::clone(&recording.agent), home.path(), &id), BTreeMap::new());
                let (reader, told) = followed.entry(id.clone()).or_insert_with(new);
                reader.add_file(&file);
                reader.read();
                let changes = reader.changes(&Prices::default(), false);
                let whole = reader.history(&Prices::default(), false);
                tails += usize::from(changes.turns.len() < whole.turns.len());
                told.extend(changes.turns.into_iter().map(|turn| (turn.id.clone(), format!("{turn:?}"))));
                for turn in whole.turns {
                    assert_eq!(told[&turn.id], format!("{turn:?}"), "seed {seed}");
                }
            }
        }
        assert!(tails > 0, "some changes must be less than the history");
    }
}

async fn import(runs: &Runs, project: &Project, recording: &Recording, home: &Path, random: &mut fastrand::Rng) {
    let harness = recording.agent.spec().harness;
    let mut histories = recording.histories(home);
    random.shuffle(&mut histories);
    for history in histories {
        let mut imported = Vec::new();
        for turn in history.turns {
            let session = Subject::new("session".parse().unwrap(), SubjectId::named(&turn.session), None).unwrap();
            let report = StateReport::builder(ImportedRun::BRIDGE, session, State::Stopped, turn.ended_at)
                .started_at(turn.started_at)
                .usage(Prices::default().usage(&turn.spend));
            let run = ImportedRun::new(key_of_turn(harness, &turn.id), report.build().unwrap()).unwrap();
            let run = run.with_requests(Prices::default().requests(&turn.spend));
            imported.push(run.read_as(Reading::new(READER_VERSION, turn.extent)));
        }
        let withdrawn = history.not_turns.iter().map(|id| key_of_turn(harness, id));
        runs.reports()
            .import(project, &ImportBatch::new(imported).withdrawing(READER_VERSION, withdrawn))
            .await
            .unwrap();
    }
}

#[tokio::test]
async fn any_order_and_repetition_of_whole_and_partial_copies_gives_one_total() {
    let project = Project::new(ProjectId::random(), AccountId::random(), "Imports");
    let query = SpendQuery::new(GroupBy::Model);
    for recording in recordings() {
        let whole = recording.folder.join("home");
        let once = Runs::new(MemoryStore::new());
        import(&once, &project, &recording, &whole, &mut fastrand::Rng::with_seed(0)).await;
        let expected = once.spend(&project, &query).await.unwrap();
        assert_eq!((expected.total.runs, expected.total.estimated_runs), (3, 0));

        for seed in 0..40 {
            let (runs, mut random) = (Runs::new(MemoryStore::new()), fastrand::Rng::with_seed(seed));
            let turn_of_the_whole = random.usize(..4);
            for nth in 0..4 {
                let copy = TempDir::new().unwrap();
                let is_whole = nth == turn_of_the_whole;
                recording.copy_to(copy.path(), |text| match random.u8(..4) {
                    0 if !is_whole => 0,
                    1 | 2 if !is_whole => random.usize(..text.len()),
                    _ => text.len(),
                });
                import(&runs, &project, &recording, copy.path(), &mut random).await;
            }
            assert_eq!(runs.spend(&project, &query).await.unwrap(), expected, "seed {seed}");
        }
    }
}
