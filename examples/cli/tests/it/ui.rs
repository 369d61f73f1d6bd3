//! The command `ui`.

use std::{
    fs,
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    os::unix::fs::PermissionsExt,
};

use crate::support::*;

/// Sends a request such as `GET /`, and returns the whole answer, with its head.
fn http(address: &str, request: &str, headers: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    write!(stream, "{request} HTTP/1.1\r\n{headers}\r\nconnection: close\r\n\r\n").unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

fn header<'a>(answer: &'a str, name: &str) -> &'a str {
    answer.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap()
}

fn address_and_path(link: &str) -> (&str, &str) {
    let link = link.strip_prefix("http://").unwrap();
    link.split_at(link.find('/').unwrap())
}

#[test]
fn its_link_signs_in_once_and_nobody_else_gets_anything() {
    let home = Home::new();
    home.add_turn(1, 0, 0);
    let (_ui, link) = home.ui("--no-open");
    let (address, path) = address_and_path(&link);
    assert!(address.starts_with("127.0.0.1:"));
    let host = format!("host: {address}");
    let follow = format!("GET {path}");

    // Neither another host's name nor a `HEAD` request uses the link up.
    assert_has(&http(address, &follow, "host: rebound.example"), &[" 403 "]);
    assert_has(&http(address, &format!("HEAD {path}"), &host), &[" 403 "]);
    let entered = http(address, &follow, &host);
    let cookie = format!("cookie: {}", header(&entered, "set-cookie").split(';').next().unwrap());
    let project = header(&entered, "location").strip_suffix("/spend").unwrap();
    let sessions = format!("GET {project}/sessions");
    assert_has(&http(address, &sessions, &format!("{host}\r\n{cookie}")), &[" 200 ", "Secret plan 1"]);
    assert_has(&http(address, "GET /nowhere", &host), &[" 404 ", "no such page"]);

    // These have the used link, no cookie, a wrong cookie, another host's name, and a guessed token.
    let strangers = [
        (follow.as_str(), host.clone()),
        (&sessions, host.clone()),
        (&sessions, format!("{host}\r\n{cookie}0")),
        (&sessions, format!("host: rebound.example\r\n{cookie}")),
        ("GET /api/projects/local/sessions", format!("{host}\r\nauthorization: Bearer owner")),
    ];
    for (request, headers) in strangers {
        let answer = http(address, request, &headers);
        assert!(!answer.contains(" 200 ") && !answer.contains("set-cookie") && !answer.contains("Secret"), "{answer}");
    }

    home.add_turn(2, 0, 0);
    let shows = || http(address, &sessions, &format!("{host}\r\n{cookie}")).contains("Secret plan 2");
    wait_until("the new session shows", shows);
}

#[test]
fn the_browser_gets_its_link_in_a_private_file() {
    let home = Home::new();
    fs::write(home.path("browser"), "#!/bin/sh\necho \"$1\" > opened.draft; mv opened.draft opened").unwrap();
    fs::set_permissions(home.path("browser"), fs::Permissions::from_mode(0o755)).unwrap();
    let (_ui, printed) = home.ui("");
    let file = eventually("the browser is started", || fs::read_to_string(home.path("opened")).ok());
    assert_eq!(fs::metadata(file.trim()).unwrap().permissions().mode() & 0o777, 0o600);

    let page = fs::read_to_string(file.trim()).unwrap();
    fs::remove_file(file.trim()).unwrap();
    for link in [page.split("url=").nth(1).unwrap().split('"').next().unwrap(), &printed] {
        let (address, path) = address_and_path(link);
        assert_has(&http(address, &format!("GET {path}"), &format!("host: {address}")), &["set-cookie"]);
    }
}

#[test]
fn a_port_that_is_taken_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    Home::new().run(&format!("ui --no-open --port {port}")).assert_failed(&[&port.to_string(), "--port"]);
}
