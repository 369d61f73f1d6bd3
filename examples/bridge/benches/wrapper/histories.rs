//! Made-up histories of 100 MB, each of many copies of an agent's recorded session.

use std::{fs, path::Path, sync::LazyLock};

use anyhow::{Context, Result};
use loupe_runs::value::Timestamp;
use loupe_runs_bridge::agents::Agent;
use regex::{Captures, Regex};
use serde_json::Value;

const BYTES: usize = 100_000_000;
const COPIES_IN_A_SESSION: u32 = 20;
/// What a command prints in each recording. A copy has 16 KB of code in its place.
const OUTPUT: &str = "No commits yet";
const LINE_OF_CODE: &str = r#"    let name = names.get(\"key\").map_or(0, |name| name.len()); // look\n"#;

/// So many of those lines make the 16 KB.
const LINES_OF_CODE: usize = 220;

/// The start of an id, a time as text, or a time in Unix milliseconds.
static UNIQUE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)(?<before>["'_/-])(?<id>[0-9a-f]{8})|(?<time>20\d\d-[0-9-]+T[0-9:.]+Z)|\b(?<millis>1\d{12})\b"#)
        .expect("it is a valid pattern")
});

/// Writes a history into the agent's usual home below `user`.
pub(crate) fn write(agent: &dyn Agent, user: &Path) -> Result<()> {
    let recorded = Path::new(env!("CARGO_MANIFEST_DIR")).join("../agents/tests/recorded").join(agent.spec().harness);
    let runs: Value = serde_json::from_slice(&fs::read(recorded.join("runs.json"))?)?;
    let session = runs[0]["session"].as_str().context("the recording names no session")?;
    let home = user.join(agent.spec().homes[0]);
    fs::create_dir_all(&home)?;
    match fs::read_to_string(recorded.join("opencode.sql")) {
        Ok(sql) => write_database(&sql, session, &home.join("opencode.db")),
        Err(_) => write_files(agent, &recorded.join("home"), session, &home),
    }
}

fn write_files(agent: &dyn Agent, recorded: &Path, session: &str, home: &Path) -> Result<()> {
    let files = agent.files_in(recorded).into_iter().flatten().filter(|file| agent.session_of(&file.path) == session);
    let main = files.max_by_key(|file| file.bytes).context("the session has no file")?.path;
    let name = main.strip_prefix(recorded)?.to_string_lossy();
    let text = fs::read_to_string(&main)?;
    // The first line is a header, unless it is the prompt.
    let first_line = text.split_inclusive('\n').next().unwrap_or_default();
    let (header, body) = text.split_at(if first_line.contains("Count the rooms.") { 0 } else { first_line.len() });

    let mut written = 0;
    let mut nth = 0;
    while written < BYTES {
        let text = session_of_copies(header, body, session, nth);
        let id = session_id_in_copy(session, nth * COPIES_IN_A_SESSION);
        // Only the first eight digits of an id differ between copies, and some files' names have only those.
        let file = home.join(name.replace(&session[..8], &id[..8]));
        fs::create_dir_all(file.parent().context("it is in a folder")?)?;
        fs::write(file, &text)?;
        written += text.len();
        nth += 1;
    }
    Ok(())
}

fn write_database(sql: &str, session: &str, file: &Path) -> Result<()> {
    let lines_that = |holds: &dyn Fn(&str) -> bool| sql.lines().filter(|line| holds(line)).collect::<String>();
    let header = lines_that(&|line| line.starts_with(&format!("INSERT INTO session VALUES ('{session}'")));
    let body =
        lines_that(&|line| !line.starts_with("INSERT INTO session") && line.contains(&format!(", '{session}', ")));

    let database = rusqlite::Connection::open(file)?;
    database.execute_batch("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = OFF; PRAGMA synchronous = OFF")?;
    database.execute_batch(&lines_that(&|line| line.starts_with("CREATE")))?;
    let mut nth = 0;
    while fs::metadata(file)?.len() < BYTES as u64 {
        database.execute_batch(&format!("BEGIN; {} COMMIT", session_of_copies(&header, &body, session, nth)))?;
        nth += 1;
    }
    Ok(())
}

/// The text of the `nth` session: the recording's header, and then copies of its body that all name this session.
fn session_of_copies(header: &str, body: &str, session: &str, nth: u32) -> String {
    let first = nth * COPIES_IN_A_SESSION;
    let id_in = |copy: u32| session_id_in_copy(session, copy);
    let mut text = copy_of(header, first);
    for copy in first..first + COPIES_IN_A_SESSION {
        text += &copy_of(body, copy)
            .replace(&id_in(copy), &id_in(first))
            .replace(OUTPUT, &LINE_OF_CODE.repeat(LINES_OF_CODE));
    }
    text
}

/// The id that `session` has in a copy.
fn session_id_in_copy(session: &str, copy: u32) -> String {
    // An id is recognised only after a sign such as a slash.
    copy_of(&format!("/{session}"), copy)[1..].to_owned()
}

/// The same text with other ids, and at a later time for each `copy`.
fn copy_of(text: &str, copy: u32) -> String {
    // The copies are an hour apart. They begin 10,000 hours before the recording.
    let later_by = (i64::from(copy) - 10_000) * 3_600_000;
    let replace = |found: &Captures<'_>| {
        if let Some(id) = found.name("id").and_then(|id| u32::from_str_radix(id.as_str(), 16).ok()) {
            return format!("{}{:08x}", &found["before"], id ^ (copy << 16));
        }
        match found[0].parse::<i64>() {
            Ok(millis) => (millis + later_by).to_string(),
            Err(_) => {
                let millis = found[0].parse::<Timestamp>().map_or(0, Timestamp::unix_millis) + later_by;
                jiff::Timestamp::from_millisecond(millis).map(|time| format!("{time:.3}")).unwrap_or_default()
            }
        }
    };
    UNIQUE.replace_all(text, replace).into_owned()
}
