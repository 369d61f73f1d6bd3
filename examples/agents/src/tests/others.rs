//! What the recordings of pi, Copilot CLI, Qwen Code and Gemini CLI do not show.

use serde_json::json;

use super::*;

pub(super) fn pi_file(session: &str) -> String {
    format!("sessions/--p--/2026-09-21T00-00-00-000Z_{session}.jsonl")
}

pub(super) fn pi_header(second: i64, folder: &str) -> Value {
    json!({ "type": "session", "version": 3, "id": "s", "timestamp": at(second), "cwd": folder })
}

fn pi_message(second: i64, message: Value) -> Value {
    let message = with(json!({ "timestamp": at(second).unix_millis() }), message);
    json!({ "type": "message", "id": format!("m{second}"), "timestamp": at(second), "message": message })
}

pub(super) fn pi_prompt(second: i64, text: &str) -> Value {
    pi_message(second, json!({ "role": "user", "content": text }))
}

pub(super) fn pi_answer(second: i64, input: u64, stop: &str) -> Value {
    let usage = json!({ "input": input, "output": 1, "cacheRead": 0, "cacheWrite": 0, "cost": { "total": 9 } });
    pi_message(second, json!({ "role": "assistant", "model": "m", "usage": usage, "stopReason": stop }))
}

#[test]
fn pis_steering_is_no_prompt_and_its_compaction_makes_an_estimate() {
    let (reading, file) = (Reading::of(Pi, &[]), pi_file(SESSION));
    let mut steering = pi_prompt(4, "Not that.");
    steering["message"]["timestamp"] = at(1).unix_millis().into();
    let compaction = json!({ "type": "compaction", "timestamp": at(8) });
    reading.store(&file, &[pi_header(0, "/p"), pi_prompt(1, "One"), pi_answer(2, 1, "toolUse"), steering]);
    reading.store(&file, &[pi_answer(5, 10, "stop"), pi_prompt(6, "Two"), pi_answer(7, 5, "stop"), compaction]);
    reading.store(&file, &[pi_prompt(9, "Three"), pi_answer(10, 2, "aborted")]);
    assert_eq!(reading.turns(&[&file]), ["One 11", "Two 5 estimated", "Three 2 killed"]);
}

#[test]
fn a_newer_format_is_named_and_still_read() {
    let (reading, file) = (Reading::of(Pi, &[]), pi_file(SESSION));
    let header = with(pi_header(0, "/p"), json!({ "version": 4 }));
    reading.store(&file, &[header, pi_prompt(1, "One"), pi_answer(2, 1, "stop")]);
    assert_eq!(reading.turns(&[&file]), ["One 1"]);
    assert!(reading.session(&[&file]).problems().warnings()[0].contains("newer format"));
}

#[test]
fn an_older_copilot_that_stores_no_counts_is_named() {
    let (reading, file) = (Reading::of(Copilot, &[]), format!("session-state/{SESSION}.jsonl"));
    let line = |kind: &str, data: Value| json!({ "type": kind, "id": kind, "timestamp": at(1), "data": data });
    let said = |text: &str| json!({ "content": text });
    reading.store(&file, &[line("user.message", said("One")), line("assistant.message", said("Done."))]);
    assert_eq!(Copilot.files_in(reading.home.path()).len(), 1);
    assert_eq!(reading.turns(&[&file]), ["One 0 estimated"]);
    assert!(reading.session(&[&file]).problems().warnings()[0].contains("no counts of tokens"));
}

#[test]
fn an_older_qwen_counts_by_its_answers_with_googles_thoughts_as_output() {
    let (reading, file) = (Reading::of(QwenCode, &[]), format!("projects/p/chats/{SESSION}.jsonl"));
    let line = |kind: &str, more: Value| with(json!({ "type": kind, "uuid": kind, "timestamp": at(1) }), more);
    let usage = json!({ "promptTokenCount": 10, "candidatesTokenCount": 2, "totalTokenCount": 15 });
    let prompt = line("user", json!({ "message": { "parts": [{ "text": "One" }] } }));
    reading.store(&file, &[prompt, line("assistant", json!({ "model": "m", "usageMetadata": usage }))]);
    assert_eq!(reading.turns(&[&file]), ["One 10 estimated"]);
    assert_eq!(reading.whole_turns(&[&file])[0].spend.charges[0].tokens.output, 5);
}

#[test]
fn an_older_geminis_document_counts_until_a_resume_has_copied_it() {
    let (reading, file) = (Reading::of(GeminiCli, &[]), "tmp/p/chats/session-1-0199a0e2.json");
    let tokens = json!({ "input": 10, "cached": 3, "output": 1 });
    let messages = [
        json!({ "id": "a", "timestamp": at(1), "type": "user", "content": "One" }),
        json!({ "id": "b", "timestamp": at(2), "type": "gemini", "content": "Done.", "model": "m", "tokens": tokens }),
        json!({ "id": "c", "timestamp": at(3), "type": "user", "content": "/help" }),
    ];
    let document = format!("{{\n  \"sessionId\": \"{SESSION}\",\n  \"messages\": {:#}\n}}", json!(messages));
    reading.append(file, document.as_bytes());
    assert_eq!(reading.turns(&[file]), ["One 7"]);
    assert_eq!(reading.whole_turns(&[file])[0].session, SESSION);

    reading.store(&format!("{file}l"), &messages);
    let files = GeminiCli.files_in(reading.home.path());
    assert!(matches!(&files[..], [Ok(only)] if only.path.extension().unwrap() == "jsonl"));
}

#[test]
fn geminis_repeated_conversation_is_no_prompt_and_a_pause_ends_its_turn() {
    let (reading, file) = (Reading::of(GeminiCli, &[]), "tmp/p/chats/session-1-0199a0e2.jsonl");
    let user =
        |id: &str, text: &str| json!({ "id": id, "timestamp": at(1), "type": "user", "content": [{ "text": text }] });
    let old_answer = json!({ "id": "old", "timestamp": at(1), "type": "gemini", "content": "Done." });
    let answer =
        |id: &str| with(old_answer.clone(), json!({ "id": id, "model": "m", "tokens": { "input": 5, "output": 1 } }));
    reading.store(file, &[user("a", "One"), answer("b")]);
    reading.store(file, &[user("c", "<session_context>"), user("d", "One"), old_answer.clone()]);
    reading.store(file, &[json!({ "$set": { "messages": [] } }), user("e", "Two"), answer("f")]);
    assert_eq!(reading.turns(&[file]), ["One 5", "Two 5 estimated open"]);

    let mut session = reading.session(&[file]);
    session.set_paused(true);
    assert!(session.history(&Prices::default(), false).turns[1].has_ended);
}

#[test]
fn what_tools_were_given_and_gave_back_is_an_echo() {
    for (harness, line) in [
        ("copilot", "● Run it (shell)"),
        ("gemini-cli", "Error executing tool read_file: no secret.txt"),
        ("qwen-code", r#"Warning: Tool "edit" was not run: secret.txt"#),
        #[cfg(feature = "opencode")]
        ("opencode", "! permission requested: bash (cat secret.txt); auto-rejecting"),
        #[cfg(feature = "opencode")]
        ("opencode", "\x1b[0m> build · some-model"),
    ] {
        let agent = known().into_iter().find(|agent| agent.spec().harness == harness).unwrap();
        let launch = Launch { arguments: ["run", "-p", "Look."].map(String::from).to_vec(), ..Launch::new(at(0)) };
        let mut watch = Watch::new(agent.into(), launch, Prices::default());
        let mut take = |line| (watch.read_printed(line, at(1)), watch.has_begun_an_echo());
        assert_eq!([take("Done."), take(line), take("Done.")], [(false, false), (true, true), (false, false)]);
    }
}

#[test]
fn a_cause_is_told_from_each_providers_words() {
    for (message, kind) in [
        (r#"429 {"type":"error"}"#, "usage-limit"),
        ("[API Error: 401 The key is wrong.]", "auth"),
        (r#"_ApiError: {"error":{"code":503,"message":"See line 401"}}"#, "provider"),
        (r#"{"error":{"code":400,"message":"API key not valid."}}"#, "auth"),
        ("unexpected status 403 Forbidden", "auth"),
        ("Connection error.", "network"),
        ("The prompt has 429 tokens too many", "provider"),
    ] {
        assert_eq!(cause::cause_of_error(None, message).kind.as_str(), kind, "{message}");
    }
}

#[test]
fn no_change_of_shape_in_a_recording_makes_a_reader_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    for agent in known().into_iter().map(Arc::<dyn Agent>::from).filter(|agent| !agent.spec().shows_its_sessions) {
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recorded").join(agent.spec().harness);
        let mut recorded: Vec<Value> = Vec::new();
        for file in files_below(&folder, |_| true) {
            let text = fs::read_to_string(file.unwrap().path).unwrap();
            // A row of a database has its JSON last.
            let rows = text.lines().filter_map(|line| line.rsplit_once(", '{")?.1.strip_suffix("');"));
            let lines = text.lines().map(str::to_owned).chain(rows.map(|rest| format!("{{{rest}")));
            recorded.extend(lines.filter_map(|line| serde_json::from_str(&line).ok()));
        }
        // One decoder gets the lines of all files.
        recorded.retain(|line| line["kind"] != "subagent");
        let mut requests = 0;
        for _ in 0..20 {
            let (mut decoder, mut events) = (agent.decoder("a/a".as_ref()), Vec::new());
            let mut printed = agent.printed_decoder(&Asked::default()).unwrap();
            for mut line in recorded.clone() {
                if line.get("role").is_some() {
                    line = json!({ "id": random.u32(..).to_string(), "message": line });
                }
                if random.bool() {
                    mangle(&mut line, &mut random);
                }
                decoder.decode(line.to_string().as_bytes(), &mut events).ok();
                printed.decode(&line.to_string(), at(1), &mut events);
            }
            let (mut fold, mut place) = (fold::Fold::new(agent.spec(), SESSION), fold::Place::default());
            events.into_iter().for_each(|event| fold.take(&mut place, event, true));
            let turns = fold.history(&fold::Inheritance::default(), &Prices::default(), true).turns;
            requests += turns.iter().map(|turn| Prices::default().requests(&turn.spend).len()).sum::<usize>();
        }
        assert!(requests > 20, "the lines of {} must reach the fold", agent.spec().name);
    }
}
