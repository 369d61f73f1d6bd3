//! The readers, on made-up sessions in the shapes of the real ones.

mod claude;
mod codex;
mod others;
mod pi_lines;
mod search;

use std::{collections::BTreeMap, fs, io::Write, sync::Arc};

use loupe_runs::{record::Extent, value::Timestamp};
use serde_json::Value;
use tempfile::TempDir;

use super::{prices::Prices, *};

const SESSION: &str = "0199a0e2-0000-7000-8000-00000000000a";
const OTHER: &str = "0199a0e2-ffff-7000-8000-00000000000b";

/// A time in the tests, in seconds. The watched run starts at second 100.
fn at(second: i64) -> Timestamp {
    Timestamp::from_unix_seconds(1_790_000_000 + second)
}

/// `line` with the fields of `more` added.
fn with(mut line: Value, more: Value) -> Value {
    for (key, value) in more.as_object().unwrap() {
        line[key] = value.clone();
    }
    line
}

/// An agent with an empty home, and a watched run of it.
struct Fixture {
    agent: Arc<dyn Agent>,
    watch: Watch,
    home: TempDir,
}

impl Fixture {
    fn of(agent: impl Agent + 'static, arguments: &[&str]) -> Self {
        let agent: Arc<dyn Agent> = Arc::new(agent);
        let launch = Launch { arguments: arguments.iter().map(|&word| word.into()).collect(), ..Launch::new(at(100)) };
        let watch = Watch::new(Arc::clone(&agent), launch.clone(), Prices::default());
        let mut fixture = Self { agent, watch, home: TempDir::new().unwrap() };
        fixture.restart(launch);
        fixture
    }

    /// Replaces the watched run with one in the same home.
    fn restart(&mut self, launch: Launch) {
        let variables = [(self.agent.spec().home_variables[0].name, self.home.path())].into_iter().collect();
        self.watch = Watch::new(Arc::clone(&self.agent), Launch { variables, ..launch }, Prices::default());
    }

    fn append(&self, path: &str, bytes: &[u8]) {
        let path = self.home.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::File::options().append(true).create(true).open(path).unwrap().write_all(bytes).unwrap();
    }

    /// Appends lines to a file in the home.
    fn store(&self, path: &str, lines: &[Value]) {
        for line in lines {
            self.append(path, format!("{line}\n").as_bytes());
        }
    }

    /// Passes lines to the watch as the run's output, and asserts that each is taken for the agent's data.
    fn print(&mut self, lines: &[Value]) {
        for line in lines {
            assert!(self.watch.read_printed(&line.to_string(), at(150)), "{line}");
        }
    }

    /// A reader that has read these files of one session, as an import does.
    fn session(&self, files: &[&str]) -> SessionReader {
        let files: Vec<_> = files.iter().map(|file| self.home.path().join(file)).collect();
        let id = self.agent.session_of(&files[0]);
        let mut session = SessionReader::new(Arc::clone(&self.agent), self.home.path(), &id);
        for file in &files {
            assert_eq!(self.agent.session_of(file), id);
            session.add_file(file);
        }
        session.read_to_the_end();
        session
    }

    fn history(&self, files: &[&str]) -> History {
        // More lines may come, so the last turn may be open.
        let is_silent = false;
        self.session(files).history(&Prices::default(), is_silent)
    }

    fn imported_turns(&self, files: &[&str]) -> Vec<Turn> {
        self.history(files).turns
    }

    /// A [summary](summary_of) of each turn of the session in `files`.
    fn turn_summaries(&self, files: &[&str]) -> Vec<String> {
        self.imported_turns(files).iter().map(summary_of).collect()
    }

    fn messages(&mut self) -> Vec<String> {
        self.watch.take_messages().into_iter().map(|(_, text)| text).collect()
    }

    /// Lets the watch read what is stored, with the `sighted` sessions as the run's.
    fn read(&mut self, sighted: &[&str]) -> Transcript {
        let session = |&id: &&str| Session { id: id.to_owned(), home: self.home.path().to_owned(), file: None };
        let is_last = false;
        self.watch.read_stored(&sighted.iter().map(session).collect::<Vec<_>>(), is_last);
        self.watch.transcript()
    }
}

/// A turn as words: its prompt, its input, its stated cost, its failure, `estimated` and `open`. Each is left out where
/// it does not apply.
fn summary_of(turn: &Turn) -> String {
    let charges = &turn.spend.charges;
    let mut words = Vec::from_iter(turn.prompt.clone());
    words.push(charges.iter().map(|charge| charge.tokens).sum::<Tokens>().input.to_string());
    if let Some(cost) = charges.iter().filter_map(|charge| charge.cost).reduce(|sum, cost| sum + cost) {
        words.push(format!("${cost:.2}"));
    }
    if let Some(cause) = &turn.failure {
        words.push(cause.kind.to_string());
    }
    if !turn.spend.is_exact {
        words.push("estimated".to_owned());
    }
    if !turn.has_ended {
        words.push("open".to_owned());
    }
    words.join(" ")
}

/// Each model with its input and output, and whether the spend is exact.
fn spent(transcript: &Transcript) -> (Vec<(&str, u64, u64)>, bool) {
    let spend = transcript.spend.as_ref().unwrap();
    let mut models = BTreeMap::<_, Tokens>::new();
    for charge in &spend.charges {
        let sum = models.entry(charge.model.as_str()).or_default();
        *sum = *sum + charge.tokens;
    }
    (models.into_iter().map(|(model, tokens)| (model, tokens.input, tokens.output)).collect(), spend.is_exact)
}

/// Each call's signatures, seconds, and whether it failed or was a subagent's.
fn calls(transcript: &Transcript) -> Vec<String> {
    let describe = |call: &Call| {
        let duration = match call.ended_at {
            Some(end) => format!("{}s", end.since(call.started_at).as_secs()),
            None => "open".to_owned(),
        };
        let failed = if call.is_error == Some(true) { " failed" } else { "" };
        let in_subagent = if call.in_subagent { " in subagent" } else { "" };
        format!("{} {} {duration}{failed}{in_subagent}", call.kind, call.signatures().join("+"))
    };
    transcript.calls.by_start().into_iter().map(describe).collect()
}

fn cause(transcript: &Transcript) -> Option<&str> {
    transcript.failure.as_ref().map(|cause| cause.kind.as_str())
}

/// Replaces one value somewhere in `line` with one of another type or size.
fn mangle(line: &mut Value, random: &mut fastrand::Rng) {
    let children: Vec<_> = match line {
        Value::Object(fields) => fields.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    // Four times in five it goes deeper.
    if let Some(child) = random.choice(children)
        && random.u8(..5) > 0
    {
        return mangle(child, random);
    }
    let odd = serde_json::json!([null, -1, u64::MAX, 1e300, "", "é\0", "0001-01-01T00:00:00Z", true, [], [[]], {}]);
    *line = random.choice(odd.as_array().unwrap()).unwrap().clone();
}

#[test]
fn no_change_of_shape_makes_a_reader_or_the_pricing_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..300 {
        let (mut fixture, path, mut lines) = match round % 2 {
            0 => (Fixture::of(ClaudeCode, &[]), claude::file(SESSION), claude::whole_session()),
            _ => (Fixture::of(Codex, &[]), codex::file(SESSION), codex::whole_session()),
        };
        for _ in 0..8 {
            mangle(random.choice(&mut lines).unwrap(), &mut random);
        }
        fixture.store(&path, &lines);
        for line in &lines {
            fixture.watch.read_printed(&line.to_string(), at(150));
        }
        let transcript = fixture.read(&[SESSION]);
        transcript.calls.timing();
        fixture.turn_summaries(&[&path]);
        let usage = transcript.spend.map(|spend| Prices::default().usage(&spend));
        assert!(usage.is_none_or(|usage| usage.models().len() <= 20), "round {round}");
    }
}

#[test]
fn a_file_is_read_as_it_grows_past_bad_bytes_and_a_huge_line() {
    let fixture = Fixture::of(ClaudeCode, &[]);
    let path = fixture.home.path().join("file");
    let mut cursor = files::Cursor::new(&path);
    let mut seen = Vec::new();
    let mut on_line = |line: Line<'_>| match line {
        Line::Whole(bytes) => seen.push(text_of(bytes).into_owned()),
        Line::TooLong => seen.push("too long".to_owned()),
    };
    // A line of 5 MiB is over the limit of 4.
    for part in [&b"one\ntw"[..], b"o \xff\n", &vec![b'x'; 5 << 20], b"\nthree"] {
        fixture.append("file", part);
        cursor.read(u64::MAX, &mut on_line).unwrap();
    }
    cursor.finish(&mut on_line);
    assert_eq!(seen, ["one", "two \u{fffd}", "too long", "three"]);

    assert!(!cursor.is_stale().unwrap());
    // The file is replaced by a longer one, so only its bytes can show that.
    fs::write(&path, vec![b'y'; 6 << 20]).unwrap();
    assert!(cursor.is_stale().unwrap());
}

#[test]
fn each_agent_is_known_by_its_program_and_has_its_usual_folders() {
    let variables = Variables::from_iter([
        ("HOME", "/home"),
        ("CODEX_HOME", ""),
        ("GEMINI_CLI_HOME", "/else"),
        ("TOKEN", "hunter2"),
    ]);
    let describe = |agent: Box<dyn Agent>| {
        let spec = agent.spec();
        format!("{} {:?} {}", spec.programs[0], spec.homes_in(&variables), spec.folders.join("+"))
    };
    assert_eq!(
        known().into_iter().map(describe).collect::<Vec<_>>(),
        [
            r#"claude ["/home/.claude", "/home/.config/claude"] projects"#,
            r#"codex ["/home/.codex"] sessions+archived_sessions"#,
            r#"copilot ["/home/.copilot"] session-state"#,
            r#"gemini ["/else/.gemini"] tmp"#,
            #[cfg(feature = "opencode")]
            r#"opencode ["/home/.local/share/opencode"] "#,
            r#"pi ["/home/.pi/agent"] sessions"#,
            r#"qwen ["/home/.qwen"] projects"#,
        ]
    );
    let shown = format!("{variables:?}");
    assert!(shown.contains("TOKEN") && !shown.contains("hunter2"));
}

#[test]
fn a_file_that_cannot_be_read_is_named_in_a_warning() {
    let fixture = Fixture::of(ClaudeCode, &[]);
    fixture.append("b.jsonl/c", b"\n");
    let warning = format!("cannot read {}: it is no plain file", fixture.home.path().join("b.jsonl").display());
    assert_eq!(fixture.session(&["b.jsonl"]).problems().warnings(), [warning]);
}

#[test]
fn a_pause_is_idle_only_when_it_is_over_five_minutes() {
    let mut calls = Calls::default();
    // The pauses are 300 and 301 seconds long.
    for second in [0, 300, 601] {
        calls.note_activity(at(second));
    }
    assert_eq!(calls.timing().unwrap().idle_gap_ms.unwrap().get(), 301_000);
}
