//! What the recordings of pi, Copilot CLI, Qwen Code and Gemini CLI do not show.
//!
//! A turn's summary has its prompt and its tokens of input.

use serde_json::json;

use super::{pi_lines::*, *};

#[test]
fn a_steering_message_of_pi_is_no_prompt_and_a_compaction_makes_its_turn_an_estimate() {
    let fixture = Fixture::of(Pi, &[]);
    let file = pi_file(SESSION);
    // The message is stored at second 4, but was typed while the model worked.
    let mut steering = pi_prompt(4, "Not that.");
    steering["message"]["timestamp"] = at(1).unix_millis().into();
    let compaction = json!({ "type": "compaction", "timestamp": at(8) });
    fixture.store(&file, &[pi_header(0, "/p"), pi_prompt(1, "One"), pi_answer(2, 1, "toolUse"), steering]);
    fixture.store(&file, &[pi_answer(5, 10, "stop"), pi_prompt(6, "Two"), pi_answer(7, 5, "stop"), compaction]);
    fixture.store(&file, &[pi_prompt(9, "Three"), pi_answer(10, 2, "aborted")]);
    assert_eq!(fixture.turn_summaries(&[&file]), ["One 11", "Two 5 estimated", "Three 2 killed"]);
}

#[test]
fn a_newer_format_is_a_warning_and_is_still_read() {
    let fixture = Fixture::of(Pi, &[]);
    let file = pi_file(SESSION);
    let header = with(pi_header(0, "/p"), json!({ "version": 4 }));
    fixture.store(&file, &[header, pi_prompt(1, "One"), pi_answer(2, 1, "stop")]);
    assert_eq!(fixture.turn_summaries(&[&file]), ["One 1"]);
    assert!(fixture.session(&[&file]).problems().warnings()[0].contains("newer format"));
}

#[test]
fn an_older_copilot_that_stores_no_counts_is_a_warning() {
    let fixture = Fixture::of(Copilot, &[]);
    let file = format!("session-state/{SESSION}.jsonl");
    let line = |kind: &str, data: Value| json!({ "type": kind, "id": kind, "timestamp": at(1), "data": data });
    let said = |text: &str| json!({ "content": text });
    fixture.store(&file, &[line("user.message", said("One")), line("assistant.message", said("Done."))]);
    assert_eq!(Copilot.files_in(fixture.home.path()).len(), 1);
    assert_eq!(fixture.turn_summaries(&[&file]), ["One 0 estimated"]);
    assert!(fixture.session(&[&file]).problems().warnings()[0].contains("no counts of tokens"));
}

#[test]
fn an_older_qwen_counts_by_its_answers_with_googles_thoughts_as_output() {
    let fixture = Fixture::of(QwenCode, &[]);
    let file = format!("projects/p/chats/{SESSION}.jsonl");
    let line = |kind: &str, more: Value| with(json!({ "type": kind, "uuid": kind, "timestamp": at(1) }), more);
    let usage = json!({ "promptTokenCount": 10, "candidatesTokenCount": 2, "totalTokenCount": 15 });
    let prompt = line("user", json!({ "message": { "parts": [{ "text": "One" }] } }));
    fixture.store(&file, &[prompt, line("assistant", json!({ "model": "m", "usageMetadata": usage }))]);
    assert_eq!(fixture.turn_summaries(&[&file]), ["One 10 estimated"]);
    // The output is the total less the prompt: 15 - 10.
    assert_eq!(fixture.imported_turns(&[&file])[0].spend.charges[0].tokens.output, 5);
}

#[test]
fn the_document_of_an_older_gemini_counts_until_a_resume_has_copied_it() {
    let fixture = Fixture::of(GeminiCli, &[]);
    let file = "tmp/p/chats/session-1-0199a0e2.json";
    let tokens = json!({ "input": 10, "cached": 3, "output": 1 });
    let messages = [
        json!({ "id": "a", "timestamp": at(1), "type": "user", "content": "One" }),
        json!({ "id": "b", "timestamp": at(2), "type": "gemini", "content": "Done.", "model": "m", "tokens": tokens }),
        json!({ "id": "c", "timestamp": at(3), "type": "user", "content": "/help" }),
    ];
    let document = format!("{{\n  \"sessionId\": \"{SESSION}\",\n  \"messages\": {:#}\n}}", json!(messages));
    fixture.append(file, document.as_bytes());
    // Of the 10 tokens of input, 3 were cached. `/help` has spent nothing, and so is no turn.
    assert_eq!(fixture.turn_summaries(&[file]), ["One 7"]);
    assert_eq!(fixture.imported_turns(&[file])[0].session, SESSION);

    // The copy has the same name, but ends in `.jsonl`.
    fixture.store(&format!("{file}l"), &messages);
    let files = GeminiCli.files_in(fixture.home.path());
    assert!(matches!(&files[..], [Ok(only)] if only.path.extension().unwrap() == "jsonl"));
}

#[test]
fn geminis_repeated_conversation_is_no_prompt_and_a_pause_ends_its_turn() {
    let fixture = Fixture::of(GeminiCli, &[]);
    let file = "tmp/p/chats/session-1-0199a0e2.jsonl";
    let user =
        |id: &str, text: &str| json!({ "id": id, "timestamp": at(1), "type": "user", "content": [{ "text": text }] });
    let old_answer = json!({ "id": "old", "timestamp": at(1), "type": "gemini", "content": "Done." });
    let answer =
        |id: &str| with(old_answer.clone(), json!({ "id": id, "model": "m", "tokens": { "input": 5, "output": 1 } }));
    fixture.store(file, &[user("a", "One"), answer("b")]);
    fixture.store(file, &[user("c", "<session_context>"), user("d", "One"), old_answer.clone()]);
    fixture.store(file, &[json!({ "$set": { "messages": [] } }), user("e", "Two"), answer("f")]);
    assert_eq!(fixture.turn_summaries(&[file]), ["One 5", "Two 5 estimated open"]);

    let mut session = fixture.session(&[file]);
    session.set_paused(true);
    let is_silent = false;
    assert!(session.history(&Prices::default(), is_silent).turns[1].has_ended);
}

#[test]
fn a_line_with_the_input_or_output_of_a_tool_begins_an_echo() {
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
        // An echo is the agent's work, printed for a person to watch. Its first line counts as the agent's data.
        let mut print = |line| (watch.read_printed(line, at(1)), watch.has_begun_an_echo());
        assert_eq!([print("Done."), print(line), print("Done.")], [(false, false), (true, true), (false, false)]);
    }
}

#[test]
fn a_cause_is_recognised_in_the_message_of_each_provider() {
    for (message, kind) in [
        (r#"429 {"type":"error"}"#, "usage-limit"),
        ("[API Error: 401 The key is wrong.]", "auth"),
        (r#"_ApiError: {"error":{"code":503,"message":"See line 401"}}"#, "provider"),
        (r#"{"error":{"code":400,"message":"API key not valid."}}"#, "auth"),
        ("unexpected status 403 Forbidden", "auth"),
        ("Connection error.", "network"),
        ("The prompt has 429 tokens too many", "provider"),
    ] {
        assert_eq!(decoding::cause::cause_of_error(None, message).kind.as_str(), kind, "{message}");
    }
}

/// The JSON lines of all files of an agent's recording, and the JSON in the rows of its database.
fn recorded_lines(agent: &dyn Agent) -> Vec<Value> {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recorded").join(agent.spec().harness);
    let mut recorded = Vec::new();
    for file in files_below(&folder, |_| true) {
        let text = fs::read_to_string(file.unwrap().path).unwrap();
        // A row of a database has its JSON last.
        let rows = text.lines().filter_map(|line| line.rsplit_once(", '{")?.1.strip_suffix("');"));
        let lines = text.lines().map(str::to_owned).chain(rows.map(|rest| format!("{{{rest}")));
        recorded.extend(lines.filter_map(|line| serde_json::from_str::<Value>(&line).ok()));
    }
    recorded
}

/// Mangles about half of the lines, and passes all through both of the agent's decoders.
fn decode_mangled(agent: &dyn Agent, lines: &[Value], random: &mut fastrand::Rng) -> Vec<Event> {
    let mut stored = agent.decoder("a/a".as_ref());
    let mut printed = agent.printed_decoder(&Asked::default()).unwrap();
    let mut events = Vec::new();
    for mut line in lines.iter().cloned() {
        // OpenCode's decoder gets each message together with its id.
        if line.get("role").is_some() {
            line = json!({ "id": random.u32(..).to_string(), "message": line });
        }
        if random.bool() {
            mangle(&mut line, random);
        }
        stored.decode(line.to_string().as_bytes(), &mut events).ok();
        printed.decode(&line.to_string(), at(1), &mut events);
    }
    events
}

#[test]
fn no_change_of_shape_in_a_recording_makes_a_reader_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    for agent in known().into_iter().filter(|agent| !agent.spec().shows_its_sessions) {
        let mut lines = recorded_lines(&*agent);
        // One decoder gets the lines of all files, so none may mark the rest as a subagent's.
        lines.retain(|line| line["kind"] != "subagent");

        let mut requests = 0;
        for _ in 0..20 {
            let mut fold = fold::Fold::new(agent.spec(), SESSION);
            let mut current = fold::CurrentTurn::default();
            let is_new = true;
            let is_silent = true;
            for event in decode_mangled(&*agent, &lines, &mut random) {
                fold.apply(&mut current, event, is_new);
            }
            for turn in fold.history(&fold::Inheritance::default(), &Prices::default(), is_silent).turns {
                requests += Prices::default().requests(&turn.spend).len();
            }
        }
        assert!(requests > 20, "the lines of {} must reach the fold", agent.spec().name);
    }
}
