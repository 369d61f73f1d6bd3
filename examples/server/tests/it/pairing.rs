//! A store that is lost, or is not that of the config.
//!
//! A *marker* file beside the config notes which store was last served with it.

use std::fs;

use crate::support::*;

const SERVE: [&str; 3] = ["serve", "--listen", "127.0.0.1:0"];

/// A folder whose store has one run.
async fn used_folder() -> Folder {
    let folder = Folder::with_config(config(""));
    let mut server = folder.serve(&[]).await;
    server.put(&run_path(CARD), &report("succeeded")).await;
    let marker = || fs::read_to_string(folder.join("loupe-runs.toml.store")).unwrap();
    wait_until(async || marker().contains(r#""has_data": true"#)).await;
    server.stop().await;
    folder
}

async fn count_runs(folder: &Folder, options: &[&str]) -> usize {
    folder.serve(options).await.get(RUNS).await.body["runs"].as_array().unwrap().len()
}

#[tokio::test]
async fn a_store_that_is_gone_or_emptied_is_refused_until_that_is_accepted() {
    let folder = used_folder().await;
    let store = folder.join("loupe-runs.redb");
    fs::rename(&store, folder.join("moved.redb")).unwrap();
    for _ in 0..2 {
        assert!(folder.refusal(&SERVE).contains("missing or empty"));
    }
    fs::write(&store, "").unwrap();
    assert!(folder.refusal(&SERVE).contains("missing or empty"));
    assert!(folder.refusal(&[&SERVE[..], &["--store", "other.redb"]].concat()).contains("loupe-runs.redb"));

    assert_eq!(count_runs(&folder, &["--store", "moved.redb"]).await, 1);
    assert_eq!(count_runs(&folder, &["--accept-store"]).await, 0);
    assert_eq!(count_runs(&folder, &[]).await, 0);
}

#[tokio::test]
async fn a_restored_store_takes_the_place_of_the_last_and_a_former_one_does_not() {
    let folder = used_folder().await;
    let saved = folder.run(&["backup", "saved"]);
    assert!(saved.contains("records saved: ") && saved.contains("loupe-runs.redb"), "{saved}");
    folder.run(&["restore", "saved", "--store", "restored.redb"]);
    assert_eq!(count_runs(&folder, &["--store", "restored.redb"]).await, 1);
    assert!(folder.refusal(&SERVE).contains("is another store"));
}

#[tokio::test]
async fn a_store_whose_config_is_lost_or_another_names_its_projects() {
    let folder = used_folder().await;
    fs::remove_file(folder.join("loupe-runs.toml")).unwrap();
    assert!(folder.refusal(&SERVE).contains(PROJECT));
    assert!(!folder.join("loupe-runs.toml").exists());

    fs::write(folder.join("other.toml"), config("").replace(PROJECT, CARD)).unwrap();
    assert!(folder.refusal(&[&SERVE[..], &["--config", "other.toml"]].concat()).contains(PROJECT));
}

#[tokio::test]
async fn a_backup_is_of_the_store_that_was_named_and_never_of_an_empty_one() {
    let folder = Folder::with_config(config(""));
    folder.serve(&[]).await.stop().await;
    assert!(folder.refusal(&["backup", "saved"]).contains("holds no records"));

    let mut command = folder.command(&["backup", "saved", "--store", "missing.redb"]);
    let output = command.env("LOUPE_RUNS_URL", "http://127.0.0.1:9").env("LOUPE_RUNS_TOKEN", "x").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("there is no store at missing.redb"), "{output:?}");
    assert!(!folder.join("saved").exists());
}

#[tokio::test]
async fn a_backup_that_meets_a_limit_on_file_sizes_says_so_and_leaves_no_draft() {
    let folder = used_folder().await;
    fs::create_dir(folder.join("out")).unwrap();
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", r#"ulimit -f 0; exec "$0" backup out/saved"#, env!("CARGO_BIN_EXE_loupe-runs-server")]);
    let output = limited.current_dir(folder.join("")).env_clear().output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write out/saved"), "{output:?}");
    assert_eq!(fs::read_dir(folder.join("out")).unwrap().count(), 0);
}

#[tokio::test]
async fn an_older_copy_of_the_store_is_refused_and_once_accepted_has_another_id() {
    let folder = used_folder().await;
    let id = || {
        let marker = fs::read(folder.join("loupe-runs.toml.store")).unwrap();
        serde_json::from_slice::<serde_json::Value>(&marker).unwrap()["id"].take()
    };
    fs::copy(folder.join("loupe-runs.redb"), folder.join("old")).unwrap();
    folder.serve(&[]).await.put(&run_path(PROJECT), &report("succeeded")).await;
    let former = id();

    fs::rename(folder.join("old"), folder.join("loupe-runs.redb")).unwrap();
    for _ in 0..2 {
        assert!(folder.refusal(&SERVE).contains("is an older copy"));
    }
    assert_eq!(count_runs(&folder, &["--accept-store"]).await, 1);
    assert_ne!(id(), former);
    assert_eq!(count_runs(&folder, &[]).await, 1);
}
