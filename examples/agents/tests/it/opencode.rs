//! OpenCode's database, while it is written and when it is damaged.

use std::{collections::BTreeMap, fs, path::Path, sync::Arc};

use loupe_runs::value::Timestamp;
use loupe_runs_agents::{Agent, Launch, OpenCode, SessionReader, Turn, Watch, prices::Prices};
use rusqlite::{Connection, config::DbConfig};
use tempfile::TempDir;

const RECORDED: &str = include_str!("../recorded/opencode/opencode.sql");
/// A history is read as that of a session which gains no more rows.
const IS_SILENT: bool = true;
/// The number of prompts in the recording.
const PROMPTS: usize = 3;

fn open(home: &Path) -> Connection {
    fs::create_dir_all(home).unwrap();
    let database = Connection::open(home.join("opencode.db")).unwrap();
    database.execute_batch("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = OFF; PRAGMA synchronous = OFF").unwrap();
    database
}

/// Makes the recorded database in `home`. All of it stays in the log for as long as the connection is open.
pub(crate) fn make_database(home: &Path) -> Connection {
    let database = open(home);
    database.execute_batch(RECORDED).unwrap();
    database
}

/// How many prompts an import finds, and its warnings.
fn import(home: &Path) -> (usize, Vec<String>) {
    let mut sessions = BTreeMap::new();
    let mut warnings = Vec::new();
    for file in OpenCode.files_in(home) {
        let file = match file {
            Ok(file) => file,
            Err(cause) => {
                warnings.push(cause.to_string());
                continue;
            }
        };
        let id = OpenCode.session_of(&file.path);
        let new = || SessionReader::new(Arc::new(OpenCode), home, &id);
        sessions.entry(id.clone()).or_insert_with(new).add_file(&file.path);
    }
    let mut prompts = 0;
    for mut session in sessions.into_values() {
        session.read_to_the_end();
        prompts += session.history(&Prices::default(), IS_SILENT).turns.len();
        warnings.extend(session.problems().warnings());
    }
    (prompts, warnings)
}

/// The bytes of each file in `home`, by its name.
fn contents(home: &Path) -> BTreeMap<String, Vec<u8>> {
    let entries = fs::read_dir(home).unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap())).collect()
}

#[test]
fn a_closed_database_is_read_with_or_without_its_log_and_no_file_changes() {
    for keeps_log in [true, false] {
        // These characters must be escaped in SQLite's `file:` address.
        let home = TempDir::with_prefix("odd ?#%20").unwrap();
        let database = make_database(home.path());
        database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, keeps_log).unwrap();
        database.close().unwrap();
        fs::remove_file(home.path().join("opencode.db-shm")).ok();
        let before = contents(home.path());
        assert_eq!(before.contains_key("opencode.db-wal"), keeps_log);

        // The reader keeps its connection until its thread ends, and closing it must change no file either.
        let found = std::thread::scope(|scope| scope.spawn(|| import(home.path())).join().unwrap());
        assert_eq!(found, (PROMPTS, vec![]));
        assert!(contents(home.path()) == before);
    }
}

#[test]
fn a_writer_is_neither_waited_for_nor_held_up() {
    let home = TempDir::new().unwrap();
    let database = make_database(home.path());
    database.busy_timeout(std::time::Duration::ZERO).unwrap();
    database.execute_batch("BEGIN EXCLUSIVE; DELETE FROM message").unwrap();
    assert_eq!(import(home.path()), (PROMPTS, vec![]));

    database.execute_batch("COMMIT").unwrap();
    // This checkpoint would be blocked by a reader that had kept a transaction open.
    let is_blocked: bool = database.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0)).unwrap();
    assert!(!is_blocked);
    assert_eq!(import(home.path()), (0, vec![]));
}

#[test]
fn rows_that_are_made_empty_and_filled_later_give_the_same_as_the_whole() {
    let whole = TempDir::new().unwrap();
    let home = TempDir::new().unwrap();
    let source = make_database(whole.path());
    let root: String = source.query_row("SELECT id FROM session ORDER BY time_created", [], |row| row.get(0)).unwrap();
    let reader_of = |home: &Path| SessionReader::new(Arc::new(OpenCode), home, &root);
    let turns_of = |reader: &mut SessionReader| {
        reader.find_files();
        reader.read();
        let describe = |turn: Turn| {
            (turn.id, Prices::default().requests(&turn.spend), turn.calls.by_start().len(), turn.has_ended)
        };
        reader.history(&Prices::default(), IS_SILENT).turns.into_iter().map(describe).collect::<Vec<_>>()
    };

    let database = make_database(home.path());
    database.execute("ATTACH ?1 AS whole", [whole.path().join("opencode.db").to_str()]).unwrap();
    database.execute_batch("DELETE FROM main.message; DELETE FROM main.part").unwrap();
    let mut ids = source.prepare("SELECT id FROM message ORDER BY time_created, id").unwrap();
    let mut followed = reader_of(home.path());
    for id in ids.query_map([], |row| row.get::<_, String>(0)).unwrap().map(Result::unwrap) {
        // Each message is written as OpenCode does it: first with no counts, then its parts, and then whole.
        let zeros = r#"'$.tokens', json('{"input":0,"output":0,"reasoning":0,"cache":{"read":0,"write":0}}')"#;
        let empty = format!("json_replace(json_remove(data, '$.time.completed', '$.finish'), {zeros})");
        for step in [
            &format!(
                "INSERT INTO main.message SELECT id, session_id, time_created, 0, {empty} FROM whole.message WHERE id = ?1"
            ),
            "INSERT INTO main.part SELECT * FROM whole.part WHERE message_id = ?1",
            "REPLACE INTO main.message SELECT * FROM whole.message WHERE id = ?1",
        ] {
            database.execute(step, [&id]).unwrap();
            turns_of(&mut followed);
        }
    }
    let expected = turns_of(&mut reader_of(whole.path()));
    assert_eq!(expected.len(), 2);
    assert_eq!(turns_of(&mut followed), expected);
}

#[test]
fn a_database_that_cannot_be_read_is_named_and_never_a_silent_zero() {
    // These rows of a later release's table are over a minute newer than the session's last change.
    let newer_rows =
        "INSERT INTO session_message SELECT id, id, 'assistant', 1, time_updated + 99000, 1, '{}' FROM session";
    for (damage, words) in [
        ("ALTER TABLE message RENAME TO entry", "of a newer release"),
        ("ALTER TABLE part DROP COLUMN data", "of a newer release"),
        (newer_rows, "newer format"),
        ("UPDATE message SET data = json_remove(data, '$.tokens')", "another shape"),
        ("cut", "malformed"),
    ] {
        let home = TempDir::new().unwrap();
        let database = make_database(home.path());
        let file = home.path().join("opencode.db");
        if damage == "cut" {
            database.close().unwrap();
            let bytes = fs::read(&file).unwrap();
            fs::write(&file, &bytes[..bytes.len() / 2]).unwrap();
        } else {
            database.execute_batch(damage).unwrap();
        }
        let (_, warnings) = import(home.path());
        let names_it = |warning: &String| warning.contains(file.to_str().unwrap()) && warning.contains(words);
        assert!(warnings.iter().any(names_it), "{damage}: {warnings:?}");
    }
}

#[test]
fn a_cut_log_and_an_empty_file_are_named_and_left_as_they_are() {
    for (file, length, words) in [("opencode.db-wal", 5000, "cut short"), ("opencode.db", 0, "it is empty")] {
        let data = TempDir::new().unwrap();
        let home = data.path().join("opencode");
        let database = make_database(&home);
        database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
        database.close().unwrap();
        fs::remove_file(home.join("opencode.db-shm")).unwrap();
        fs::File::options().write(true).open(home.join(file)).unwrap().set_len(length).unwrap();
        let before = contents(&home);

        let mut launch = Launch::new(Timestamp::MIN);
        launch.variables = [("XDG_DATA_HOME", data.path())].into_iter().collect();
        launch.folder = Some("/".into());
        let mut watch = Watch::new(Arc::new(OpenCode), launch, Prices::default());
        let is_last = true;
        watch.read_stored(&[], is_last);

        assert!(watch.transcript().warnings.iter().any(|warning| warning.contains(words)), "{words}");
        assert!(import(&home).1[0].contains(words));
        assert!(contents(&home) == before);
    }
}

/// Copies the files of the database in `home` that have these endings into a new home.
fn copy_of(home: &Path, endings: &[&str]) -> TempDir {
    let copy = TempDir::new().unwrap();
    for ending in endings {
        let name = format!("opencode.db{ending}");
        fs::copy(home.join(&name), copy.path().join(&name)).unwrap();
    }
    copy
}

#[test]
fn a_copy_without_the_log_that_held_all_of_it_is_a_warning() {
    let home = TempDir::new().unwrap();
    let _database = make_database(home.path());

    for endings in [&[""][..], &["", "-shm"]] {
        let copy = copy_of(home.path(), endings);
        let (prompts, warnings) = import(copy.path());
        assert_eq!((prompts, warnings.len()), (0, 1), "{warnings:?}");
        assert!(warnings[0].contains("opencode.db: it has no tables and no `-wal` file"), "{warnings:?}");
    }
}

#[test]
fn a_copy_with_the_index_but_without_the_log_is_a_warning_and_is_still_read() {
    let home = TempDir::new().unwrap();
    let database = make_database(home.path());
    database.execute_batch("PRAGMA wal_checkpoint(TRUNCATE); DELETE FROM message").unwrap();
    let copy = copy_of(home.path(), &["", "-shm"]);
    let before = contents(copy.path());

    let (prompts, warnings) = import(copy.path());

    assert_eq!((prompts, warnings.len()), (PROMPTS, 1), "{warnings:?}");
    assert!(warnings[0].contains("its `-wal` file is missing"), "{warnings:?}");
    assert!(contents(copy.path()) == before);
}

/// This is why no warning is possible for such a copy.
#[test]
fn a_copy_without_log_and_index_has_the_bytes_of_the_database_as_it_was_last_closed() {
    let home = TempDir::new().unwrap();
    make_database(home.path()).close().unwrap();
    let closed = contents(home.path());

    let database = open(home.path());
    database.execute_batch("DELETE FROM message").unwrap();

    assert!(contents(copy_of(home.path(), &[""]).path()) == closed);
}
