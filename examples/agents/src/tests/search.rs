//! Finding the session of a run whose agent does not show it.

use serde_json::json;

use super::{pi_lines::*, *};

const THIRD: &str = "0199a0e2-0000-7000-8000-00000000000c";

/// The values of `is_last`. A prompt that fits without the exact words is taken at once only when the run has ended.
const AT_THE_END: bool = true;
const WHILE_RUNNING: bool = false;

/// A run of pi in the folder `/p`, whose launch `change` may adjust.
fn run_of(arguments: &[&str], change: impl FnOnce(&mut Launch)) -> Fixture {
    let mut fixture = Fixture::of(Pi, &[]);
    start(&mut fixture, arguments, change);
    fixture
}

/// Starts another such run in the same home.
fn start(fixture: &mut Fixture, arguments: &[&str], change: impl FnOnce(&mut Launch)) {
    let mut launch = Launch::new(at(100));
    launch.arguments = arguments.iter().map(|&word| word.into()).collect();
    launch.folder = Some("/p".into());
    launch.claims = Some(fixture.home.path().join("claims"));
    change(&mut launch);
    fixture.restart(launch);
}

/// Stores a session of pi with one prompt and its answer.
fn store_session(fixture: &Fixture, session: &str, folder: &str, second: i64, prompt: &str) {
    let lines = [pi_header(second, folder), pi_prompt(second, prompt), pi_answer(second + 1, 7, "stop")];
    fixture.store(&pi_file(session), &lines);
}

/// Reads what is stored, and returns the ids of the sessions that are taken for the run's.
fn found_sessions(fixture: &mut Fixture, is_last: bool) -> Vec<String> {
    fixture.watch.read_stored(&[], is_last);
    fixture.watch.transcript().sessions.into_iter().map(|session| session.id).collect()
}

#[test]
fn a_prompt_of_another_folder_or_with_other_words_is_not_the_runs() {
    let mut fixture = run_of(&["-p", "Look left."], |_| {});
    store_session(&fixture, OTHER, "/elsewhere", 101, "Look left.");
    store_session(&fixture, THIRD, "/p", 102, "Look right.");
    assert_eq!(found_sessions(&mut fixture, AT_THE_END), [""; 0]);
    for (index, part_or_more) in ["ok", "Look", "Look left. Then right."].into_iter().enumerate() {
        store_session(&fixture, &index.to_string(), "/p", 103, part_or_more);
    }
    assert_eq!(found_sessions(&mut fixture, AT_THE_END), [""; 0]);
    store_session(&fixture, SESSION, "/p", 104, "Look left.");
    assert_eq!(found_sessions(&mut fixture, WHILE_RUNNING), [SESSION]);
}

#[test]
fn a_prompt_with_more_words_is_taken_only_until_one_has_the_exact_words() {
    let mut fixture = run_of(&["-p", "Look left."], |_| {});
    store_session(&fixture, OTHER, "/p", 101, "Piped in.\nLook left.");
    assert_eq!(found_sessions(&mut fixture, WHILE_RUNNING), [""; 0]);
    assert_eq!(found_sessions(&mut fixture, AT_THE_END), [OTHER]);
    store_session(&fixture, SESSION, "/p", 102, "Look left.");
    assert_eq!(found_sessions(&mut fixture, AT_THE_END), [SESSION]);
}

#[test]
fn what_an_agent_tells_an_editor_is_no_text_for_the_log() {
    let mut fixture = run_of(&["--mode", "rpc"], |_| {});
    assert!(fixture.watch.read_printed(r#"{"id":"1","type":"response","data":"private"}"#, at(101)));
    let mut fixture = Fixture::of(GeminiCli, &["--acp"]);
    assert!(fixture.watch.read_printed(r#"{"jsonrpc":"2.0","method":"session/update"}"#, at(101)));
}

#[test]
fn two_runs_with_the_same_words_never_take_the_same_prompt() {
    let mut fixture = run_of(&["-p", "Look."], |_| {});
    store_session(&fixture, SESSION, "/p", 101, "Look.");
    store_session(&fixture, OTHER, "/p", 102, "Look.");
    assert_eq!(found_sessions(&mut fixture, WHILE_RUNNING), [SESSION]);
    start(&mut fixture, &["-p", "Look."], |_| {});
    assert_eq!(found_sessions(&mut fixture, WHILE_RUNNING), [OTHER]);
}

#[test]
fn the_session_that_the_agent_names_replaces_one_that_was_taken_for_it() {
    let mut fixture = run_of(&["-p", "Look.", "--mode", "json"], |_| {});
    store_session(&fixture, OTHER, "/p", 101, "Look.");
    assert_eq!(found_sessions(&mut fixture, WHILE_RUNNING), [OTHER]);
    store_session(&fixture, SESSION, "/p", 102, "Look.");
    assert!(fixture.watch.read_printed(&format!(r#"{{"type":"session","version":3,"id":"{SESSION}"}}"#), at(102)));
    assert_eq!(found_sessions(&mut fixture, AT_THE_END), [SESSION]);
}

#[test]
fn a_run_with_a_piped_prompt_takes_only_a_new_session_and_lets_others_claim_first() {
    let mut fixture = run_of(&["-p"], |_| {});
    store_session(&fixture, OTHER, "/p", 50, "Yesterday.");
    fixture.store(&pi_file(OTHER), &[pi_prompt(101, "At a keyboard."), pi_answer(102, 1, "stop")]);
    store_session(&fixture, SESSION, "/p", 103, "Piped.");
    assert_eq!(found_sessions(&mut fixture, WHILE_RUNNING), [""; 0]);
    assert_eq!(found_sessions(&mut fixture, AT_THE_END), [SESSION]);
}

#[test]
fn at_a_keyboard_each_prompt_of_each_session_is_a_run() {
    let mut fixture = run_of(&[], |launch| launch.has_keyboard = true);
    store_session(&fixture, SESSION, "/p", 101, "One");
    store_session(&fixture, OTHER, "/p", 110, "Two");
    assert_eq!(found_sessions(&mut fixture, AT_THE_END), [SESSION, OTHER]);
    assert_eq!((fixture.watch.take_prompts(AT_THE_END).len(), fixture.watch.transcript().spend), (2, None));
}

#[test]
fn a_script_has_one_session_for_each_start_however_many_processes_that_takes() {
    let mut fixture = run_of(&[], |launch| launch.folder = None);
    let process = |pid: i32, parent: i32| Process {
        pid,
        parent,
        folder: Some("/p".into()),
        words: ["node", "--no-warnings", "/bin/pi", "-p", "Look."].map(String::from).to_vec(),
        variables: [("PI_CODING_AGENT_DIR", fixture.home.path())].into_iter().collect(),
        ..Process::default()
    };
    // Process 3 is a child of process 2, so there are two starts, and they take the two earliest sessions.
    let processes = [process(2, 1), process(3, 2), process(4, 1)];
    for (session, second) in [(SESSION, 101), (OTHER, 102), (THIRD, 103)] {
        store_session(&fixture, session, "/p", second, "Look.");
    }
    fixture.watch.sessions_of(&processes, at(101));
    assert_eq!(found_sessions(&mut fixture, AT_THE_END), [SESSION, OTHER]);
    // Each of the two has 7 of input and 1 of output, and the sum is exact.
    assert_eq!(json!(spent(&fixture.watch.transcript())), json!([[["m", 14, 2]], true]));
}
