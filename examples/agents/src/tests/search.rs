//! Finding the session of a run whose agent does not show it.

use serde_json::json;

use super::{others::*, *};

const THIRD: &str = "0199a0e2-0000-7000-8000-00000000000c";

fn run_of(arguments: &[&str], change: impl FnOnce(&mut Launch)) -> Reading {
    let mut reading = Reading::of(Pi, &[]);
    start(&mut reading, arguments, change);
    reading
}

fn start(reading: &mut Reading, arguments: &[&str], change: impl FnOnce(&mut Launch)) {
    let mut launch = Launch::new(at(100));
    launch.arguments = arguments.iter().map(|&word| word.into()).collect();
    launch.folder = Some("/p".into());
    launch.claims = Some(reading.home.path().join("claims"));
    change(&mut launch);
    reading.begin(launch);
}

fn work(reading: &Reading, session: &str, folder: &str, second: i64, prompt: &str) {
    let lines = [pi_header(second, folder), pi_prompt(second, prompt), pi_answer(second + 1, 7, "stop")];
    reading.store(&pi_file(session), &lines);
}

fn sessions(reading: &mut Reading, is_last: bool) -> Vec<String> {
    reading.watch.read_stored(&[], is_last);
    reading.watch.transcript().sessions.into_iter().map(|session| session.id).collect()
}

#[test]
fn a_prompt_of_another_folder_or_with_other_words_is_not_the_runs() {
    let mut reading = run_of(&["-p", "Look left."], |_| {});
    work(&reading, OTHER, "/elsewhere", 101, "Look left.");
    work(&reading, THIRD, "/p", 102, "Look right.");
    assert_eq!(sessions(&mut reading, true), [""; 0]);
    for (nth, part_or_more) in ["ok", "Look", "Look left. Then right."].into_iter().enumerate() {
        work(&reading, &nth.to_string(), "/p", 103, part_or_more);
    }
    assert_eq!(sessions(&mut reading, true), [""; 0]);
    work(&reading, SESSION, "/p", 104, "Look left.");
    assert_eq!(sessions(&mut reading, false), [SESSION]);
}

#[test]
fn a_prompt_with_more_words_is_taken_only_until_one_has_the_very_words() {
    let mut reading = run_of(&["-p", "Look left."], |_| {});
    work(&reading, OTHER, "/p", 101, "Piped in.\nLook left.");
    assert_eq!(sessions(&mut reading, false), [""; 0]);
    assert_eq!(sessions(&mut reading, true), [OTHER]);
    work(&reading, SESSION, "/p", 102, "Look left.");
    assert_eq!(sessions(&mut reading, true), [SESSION]);
}

#[test]
fn what_an_agent_tells_an_editor_is_no_text_for_the_log() {
    let mut reading = run_of(&["--mode", "rpc"], |_| {});
    assert!(reading.watch.read_printed(r#"{"id":"1","type":"response","data":"private"}"#, at(101)));
    let mut reading = Reading::of(GeminiCli, &["--acp"]);
    assert!(reading.watch.read_printed(r#"{"jsonrpc":"2.0","method":"session/update"}"#, at(101)));
}

#[test]
fn two_runs_with_the_same_words_never_take_the_same_prompt() {
    let mut reading = run_of(&["-p", "Look."], |_| {});
    work(&reading, SESSION, "/p", 101, "Look.");
    work(&reading, OTHER, "/p", 102, "Look.");
    assert_eq!(sessions(&mut reading, false), [SESSION]);
    start(&mut reading, &["-p", "Look."], |_| {});
    assert_eq!(sessions(&mut reading, false), [OTHER]);
}

#[test]
fn the_session_that_the_agent_names_replaces_one_that_was_taken_for_it() {
    let mut reading = run_of(&["-p", "Look.", "--mode", "json"], |_| {});
    work(&reading, OTHER, "/p", 101, "Look.");
    assert_eq!(sessions(&mut reading, false), [OTHER]);
    work(&reading, SESSION, "/p", 102, "Look.");
    assert!(reading.watch.read_printed(&format!(r#"{{"type":"session","version":3,"id":"{SESSION}"}}"#), at(102)));
    assert_eq!(sessions(&mut reading, true), [SESSION]);
}

#[test]
fn a_run_with_a_piped_prompt_takes_only_a_new_session_and_lets_others_claim_first() {
    let mut reading = run_of(&["-p"], |_| {});
    work(&reading, OTHER, "/p", 50, "Yesterday.");
    reading.store(&pi_file(OTHER), &[pi_prompt(101, "At a keyboard."), pi_answer(102, 1, "stop")]);
    work(&reading, SESSION, "/p", 103, "Piped.");
    assert_eq!(sessions(&mut reading, false), [""; 0]);
    assert_eq!(sessions(&mut reading, true), [SESSION]);
}

#[test]
fn at_a_keyboard_each_prompt_of_each_session_is_a_run() {
    let mut reading = run_of(&[], |launch| launch.has_keyboard = true);
    work(&reading, SESSION, "/p", 101, "One");
    work(&reading, OTHER, "/p", 110, "Two");
    assert_eq!(sessions(&mut reading, true), [SESSION, OTHER]);
    assert_eq!((reading.watch.take_prompts(true).len(), reading.watch.transcript().spend), (2, None));
}

#[test]
fn a_script_has_one_session_for_each_start_however_many_processes_that_takes() {
    let mut reading = run_of(&[], |launch| launch.folder = None);
    let process = |pid: i32, parent: i32| Process {
        pid,
        parent,
        folder: Some("/p".into()),
        words: ["node", "--no-warnings", "/bin/pi", "-p", "Look."].map(String::from).to_vec(),
        variables: [("PI_CODING_AGENT_DIR", reading.home.path())].into_iter().collect(),
        ..Process::default()
    };
    let processes = [process(2, 1), process(3, 2), process(4, 1)];
    for (session, second) in [(SESSION, 101), (OTHER, 102), (THIRD, 103)] {
        work(&reading, session, "/p", second, "Look.");
    }
    reading.watch.sessions_of(&processes, at(101));
    assert_eq!(sessions(&mut reading, true), [SESSION, OTHER]);
    assert_eq!(json!(spent(&reading.watch.transcript())), json!([[["m", 14, 2]], true]));
}
