//! Each agent's recording, against what the mock of its API says that it spent.

use std::{collections::BTreeMap, fs, io::Write, path::Path, sync::Arc};

use loupe_runs::{
    Project, Runs,
    insight::{GroupBy, Spend, SpendQuery},
    record::{Extent, Reading},
    report::{ImportBatch, ImportedRun, StateReport},
    store::MemoryStore,
    value::{AccountId, ProjectId, State, Subject, SubjectId, Timestamp},
};
use loupe_runs_agents::{Launch, READER_VERSION, SessionReader, Transcript, Turn, Watch, key_of_turn, prices::Prices};
use serde_json::Value;
use tempfile::TempDir;

use crate::recording::{Recording, assert_spent, recordings, time};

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

/// The launch of a recorded run, with no environment yet.
fn launch_of(run: &Value) -> Launch {
    let mut launch = Launch::new(time(&run["startedAt"]));
    launch.arguments = serde_json::from_value(run["arguments"].clone()).unwrap();
    launch
}

/// Lets the watch read for the last time. No process shows it a session, so it must find the run's by itself.
fn read_at_the_end(watch: &mut Watch) {
    let is_last = true;
    watch.read_stored(&[], is_last);
}

/// Asserts that an imported turn and a wrapped run both have the spend, the peak and the session of the recorded `run`,
/// and the same tool calls.
#[track_caller]
fn assert_both_match(run: &Value, imported: &Turn, wrapped: &Transcript) {
    assert_spent(&imported.spend, run);
    assert_spent(wrapped.spend.as_ref().unwrap(), run);
    assert_eq!([imported.peak_context, wrapped.peak_context], [run["peakContextTokens"].as_u64(); 2]);
    assert_eq!([&imported.session, &wrapped.sessions[0].id], [run["session"].as_str().unwrap(); 2]);
    assert_eq!(imported.calls.by_start(), wrapped.calls.by_start());
}

#[test]
fn a_wrapped_run_and_an_import_both_give_what_was_spent() {
    for recording in recordings().filter(|recording| recording.agent.spec().shows_its_sessions) {
        let mut turns = recording.turns(&recording.folder.join("home"));
        turns.retain(|turn| turn.extent == Extent::Whole);
        assert_eq!(turns.len(), recording.runs.len());

        // All runs share one home, since a later run resumes or forks the session of an earlier one.
        let home = TempDir::new().unwrap();
        for (number, (run, turn)) in (1..).zip(recording.runs.iter().zip(turns)) {
            let mut launch = launch_of(run);
            launch.variables = [(recording.agent.spec().home_variables[0].name, home.path())].into_iter().collect();
            let mut watch = Watch::new(Arc::clone(&recording.agent), launch, Prices::default());
            // The watch notes the files' lengths first, so that only what this run adds counts as its own.
            watch.measure_files();
            // The run is replayed: its files grow to what they were at its end, and its output is read.
            recording.copy_to(home.path(), |text| length_at(text, time(&run["endedAt"])));
            for line in fs::read_to_string(recording.folder.join(format!("{number}.stdout"))).unwrap().lines() {
                assert!(watch.read_printed(line, time(&run["endedAt"])), "{line}");
            }
            read_at_the_end(&mut watch);
            let wrapped = watch.transcript();

            assert_both_match(run, &turn, &wrapped);
            assert_eq!((&turn.model, &turn.prompt, &turn.failure), (&wrapped.model, &wrapped.prompt, &wrapped.failure));
            let requests = |spend| Prices::default().requests(spend);
            assert_eq!(requests(&turn.spend), requests(wrapped.spend.as_ref().unwrap()));
            assert_eq!(Vec::from_iter(wrapped.turns), [turn.id]);
            assert_eq!((wrapped.final_message.as_deref(), wrapped.warnings.len()), (run["finalMessage"].as_str(), 0));
        }
    }
}

#[test]
fn an_agent_that_shows_no_session_is_exact_too_in_an_import_and_in_a_run() {
    for recording in recordings().filter(|recording| !recording.agent.spec().shows_its_sessions) {
        let user = TempDir::new().unwrap();
        let spec = recording.agent.spec();
        let home = user.path().join(spec.homes[0]);
        recording.copy_to(&home, str::len);
        let mut turns = recording.turns(&home);
        turns.retain(|turn| turn.extent != Extent::Copy);
        let prompts: Vec<_> = turns.iter().map(|turn| turn.prompt.as_deref().unwrap()).collect();
        assert_eq!(prompts, ["Count the rooms.", "And the doors?", "Or the windows?"], "{}", spec.name);

        let calls = turns[0].calls.by_start();
        let failed: Vec<_> = calls.iter().filter(|call| call.is_error == Some(true)).collect();
        assert!(calls.iter().any(|call| call.signatures() == ["git status"]), "{}", spec.name);
        assert!(matches!(&failed[..], [call] if call.signatures() == ["cat"]), "{}", spec.name);

        for (number, (run, turn)) in (1..).zip(recording.runs.iter().zip(turns)) {
            let mut launch = launch_of(run);
            // The files already hold all runs, so only the times tell this one from the later ones.
            launch.last_alive_at = Some(time(&run["endedAt"]));
            launch.variables = [("HOME", user.path())].into_iter().collect();
            launch.folder = Some("/home/user/project".into());
            let mut watch = Watch::new(Arc::clone(&recording.agent), launch, Prices::default());
            for stream in ["stdout", "stderr"] {
                let printed =
                    fs::read_to_string(recording.folder.join(format!("{number}.{stream}"))).unwrap_or_default();
                for line in printed.lines() {
                    watch.read_printed(line, time(&run["endedAt"]));
                }
            }
            read_at_the_end(&mut watch);
            let wrapped = watch.transcript();

            assert_both_match(run, &turn, &wrapped);
            assert_eq!(turn.calls.as_found().len(), run["toolCalls"], "{} {number}", spec.name);
            assert_eq!(turn.folder.unwrap(), Path::new("/home/user/project"));
            assert_eq!(wrapped.failure.as_ref().map(|cause| cause.kind.as_str()), run["cause"].as_str());
            // Gemini CLI stores no error.
            assert!(turn.failure == wrapped.failure || spec.harness == "gemini-cli");
            assert_eq!((Vec::from_iter(wrapped.turns), wrapped.warnings.len()), (vec![turn.id], 0));
            assert!(run["cause"].is_string() || wrapped.final_message.as_deref() == run["finalMessage"].as_str());
        }
    }
}

#[test]
fn the_changes_of_a_session_that_grows_in_any_steps_add_up_to_its_history() {
    for recording in recordings().filter(Recording::has_files) {
        let source = recording.folder.join("home");
        let files: Vec<_> = recording.files_in(&source);
        let texts: Vec<_> = files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
        let mut partial_changes = 0;
        for seed in 0..10 {
            let home = TempDir::new().unwrap();
            let mut random = fastrand::Rng::with_seed(seed);
            let mut unwritten: Vec<_> =
                files.iter().zip(&texts).map(|(file, text)| (file, text.split_inclusive('\n'))).collect();
            // For each session, its reader and the latest form of each turn that its changes have had.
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
                let (reader, reported) = followed.entry(id.clone()).or_insert_with(new);
                reader.add_file(&file);
                reader.read();
                let is_silent = false;
                let changes = reader.changes(&Prices::default(), is_silent);
                let whole = reader.history(&Prices::default(), is_silent);
                if changes.turns.len() < whole.turns.len() {
                    partial_changes += 1;
                }
                reported.extend(changes.turns.into_iter().map(|turn| (turn.id.clone(), format!("{turn:?}"))));
                for turn in whole.turns {
                    assert_eq!(reported[&turn.id], format!("{turn:?}"), "seed {seed}");
                }
            }
        }
        assert!(partial_changes > 0, "some changes must be less than the history");
    }
}

/// Imports the sessions in `home` in a random order.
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
    for recording in recordings().filter(Recording::has_files) {
        let whole = recording.folder.join("home");
        let once = Runs::new(MemoryStore::new());
        import(&once, &project, &recording, &whole, &mut fastrand::Rng::with_seed(0)).await;
        let expected = once.spend(&project, &query).await.unwrap();
        // If an agent does not mark the end of a turn, a failed turn looks killed, and a copy that is cut after an
        // answer looks whole.
        let marks_ends = recording.agent.spec().marks_end_of_turn;
        let estimated_runs = if marks_ends { 0 } else { 1 };
        assert_eq!((expected.total.runs, expected.total.estimated_runs), (3, estimated_runs));

        for seed in 0..40 {
            let runs = Runs::new(MemoryStore::new());
            let mut random = fastrand::Rng::with_seed(seed);
            // One of four copies is whole. In the others, each file may be missing or cut short.
            let whole_round = random.usize(..4);
            for round in 0..4 {
                let copy = TempDir::new().unwrap();
                let is_whole = round == whole_round;
                recording.copy_to(copy.path(), |text| match random.u8(..4) {
                    0 if !is_whole => 0,
                    1 | 2 if !is_whole => random.usize(..text.len()),
                    _ => text.len(),
                });
                import(&runs, &project, &recording, copy.path(), &mut random).await;
            }
            let found = runs.spend(&project, &query).await.unwrap();
            let figures = |spend: &Spend| (spend.total.runs, spend.total.cost, spend.total.tokens);
            assert_eq!(figures(&found), figures(&expected), "seed {seed}");
            assert!(found == expected || !marks_ends, "seed {seed}");
        }
    }
}

#[test]
fn counts_under_other_names_are_a_warning_and_no_zero() {
    let others = recordings().filter(|recording| recording.has_files() && !recording.agent.spec().shows_its_sessions);
    for recording in others {
        let home = TempDir::new().unwrap();
        recording.copy_to(home.path(), str::len);
        for file in recording.files_in(home.path()) {
            let text = fs::read_to_string(&file).unwrap();
            fs::write(&file, text.replace(r#""input"#, r#""renamed"#)).unwrap();
            let mut reader = SessionReader::new(Arc::clone(&recording.agent), home.path(), "any");
            reader.add_file(&file);
            reader.read_to_the_end();
            let expected_warnings = if text.contains(r#""input"#) { 1 } else { 0 };
            assert_eq!(reader.problems().warnings().len(), expected_warnings, "{file:?}");
        }
    }
}
