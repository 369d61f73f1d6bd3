//! Starting and stopping.

use std::{
    fs,
    net::TcpListener,
    os::unix::{fs::PermissionsExt, net::UnixDatagram},
    process::Command,
};

use serde_json::Value;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::support::*;

#[tokio::test]
async fn the_printed_curl_lines_report_a_run_and_read_it_back_after_a_kill() {
    let folder = Folder::empty();
    let first = folder.serve(&[]).await;
    let welcome = first.output();
    let [report, read] = welcome.lines().filter(|line| line.starts_with("  curl")).collect::<Vec<_>>()[..] else {
        panic!("{welcome}");
    };
    let curl = |line: &str| -> Value {
        let output = Command::new("sh").args(["-c", line]).env("no_proxy", "*").output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
    };
    let id = curl(report)["id"].clone();
    let old_origin = first.origin.clone();
    drop(first);

    let second = folder.serve(&[]).await;
    let run = curl(&read.replace(&old_origin, &second.origin));
    assert_eq!(run["id"], id);
    assert_eq!(run["state"], "succeeded");

    let config = folder.join("loupe-runs.toml");
    assert_eq!(fs::metadata(&config).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!(fs::read_to_string(config).unwrap() + &second.output()).contains("lr_"), "a token is shown only once");
}

#[tokio::test]
async fn sigterm_finishes_the_request_under_way() {
    let folder = Folder::with_config(config(""));
    let mut server = folder.serve(&[]).await;
    let body = report("queued").to_string();
    let head = format!(
        "PUT {RUNS}/{CARD} HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {TOKEN}\r\nExpect: 100-continue\r\n\
         Content-Type: application/json\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    let address = server.origin.replace("http://", "");
    let mut stream = TcpStream::connect(&address).await.unwrap();
    stream.write_all(head.as_bytes()).await.unwrap();
    stream.read_exact(&mut [0; b"HTTP/1.1 100 Continue\r\n\r\n".len()]).await.unwrap();

    // The body is sent only once the server has stopped listening.
    let finish = async {
        eventually(async || TcpStream::connect(&address).await.err()).await;
        stream.write_all(body.as_bytes()).await.unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).await.unwrap();
        answer
    };
    let (status, answer) = tokio::join!(server.stop(), finish);
    assert!(answer.starts_with("HTTP/1.1 201"), "{answer}");
    assert_eq!(status.code(), Some(0));
}

#[tokio::test]
async fn a_config_is_read_as_editors_save_it() {
    let text = format!("\u{feff}{}", config("").replace('\n', "\r\n").replace("\"Demo\"", "\"Démo 演示\""));
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into_bytes(), utf16] {
        let folder = Folder::with_config(bytes);
        assert_eq!(folder.serve(&[]).await.get(RUNS).await.status, 200);
    }
}

#[test]
fn a_bad_config_ends_with_one_line_that_names_the_cause() {
    let stranger = ACCOUNT.replace("0001", "0002");
    let twin = format!("[[projects]]\nid = '{CARD}'\nslug = 'demo'\nname = 'Twin'\nowner = '{ACCOUNT}'");
    for (text, cause) in [
        // The usual config has 14 lines, so what is added begins at line 15.
        (config("[rate_limit]\nworker_runs_per_minut = 1"), "line 16: unknown field `worker_runs_per_minut`"),
        (config("[schedule]\npurge = 'hourly'"), "line 16"),
        (config("[schedule]\npurge = '0 0 31 2 *'"), "`schedule.purge` names a time that never comes"),
        (config("[events]\nwebhook = 'localhost:9000'"), "http://"),
        (config(&twin), "two projects have the slug `demo`"),
        (config(&format!("[[tokens]]\nsha256 = '{TOKEN}'")), "64 hex digits"),
        (config("").replacen(ACCOUNT, &stranger, 1), "add it to [[accounts]]"),
        (config("").replacen("ssss", "", 1), "64 or more"),
        (config("").replacen("s\"", "s", 1), "line 1"),
    ] {
        let line = Folder::with_config(text).refusal(&["serve", "--listen", "127.0.0.1:0"]);
        assert!(line.contains("loupe-runs.toml") && line.contains(cause), "{line}");
        assert!(!line.contains("ssssssss") && !line.contains(TOKEN), "{line}");
    }
}

#[tokio::test]
async fn a_start_that_cannot_work_names_the_cause_and_writes_no_config() {
    let holder = Folder::empty();
    let folder = Folder::empty();
    let running = holder.serve(&[]).await;
    let held = holder.join("loupe-runs.redb");
    fs::write(folder.join("notes.txt"), "not a store").unwrap();
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let unreachable = format!("postgres://loupe:hunter2@{closed}/runs");

    for (option, value, cause) in [
        ("--config", "missing.toml", "cannot read the config missing.toml"),
        ("--store", held.to_str().unwrap(), "another process"),
        ("--store", "notes.txt", "notes.txt"),
        ("--store", "mysql://127.0.0.1/runs", "postgres://"),
        ("--store", &unreachable, "cannot connect to Postgres at 127.0.0.1"),
    ] {
        let line = folder.refusal(&["--listen", "127.0.0.1:0", option, value]);
        assert!(line.contains(cause) && !line.contains("hunter2"), "{line}");
    }
    let taken = folder.refusal(&["--listen", &running.origin.replace("http://", "")]);
    assert!(taken.contains("in use") && taken.contains("--listen"), "{taken}");
    assert!(!folder.join("loupe-runs.toml").exists());
    assert_eq!(fs::read_to_string(folder.join("notes.txt")).unwrap(), "not a store");
}

#[tokio::test]
async fn systemd_hears_when_the_server_is_ready_and_when_it_stops() {
    let folder = Folder::with_config(config(""));
    let socket = UnixDatagram::bind(folder.join("notify")).unwrap();
    let mut command = folder.command(&["--listen", "127.0.0.1:0"]);
    command.env("NOTIFY_SOCKET", folder.join("notify"));
    assert!(Server::start(command).await.stop().await.success());
    socket.set_nonblocking(true).unwrap();
    for expected in ["READY=1\n", "STOPPING=1\n"] {
        let mut message = [0; 64];
        let length = socket.recv(&mut message).unwrap();
        assert_eq!(&message[..length], expected.as_bytes());
    }
}
