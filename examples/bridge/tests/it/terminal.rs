//! A person at an interactive shell, in a pseudo-terminal.
//!
//! `\x03` is Ctrl-C, `\x04` is Ctrl-D and `\x1a` is Ctrl-Z. `stty -g` prints the terminal's modes.

use std::{
    fs::{self, File},
    io::{Read, Write},
    sync::{Arc, Mutex},
    thread,
};

use loupe_runs::value::State::*;
use nix::pty::openpty;
use rustix::termios::{Winsize, tcsetwinsize};

use crate::support::*;

/// An interactive bash, as a person sees it.
struct Terminal {
    keys: File,
    /// What the terminal has shown, and the test has not looked at yet.
    screen: Arc<Mutex<String>>,
    _shell: Process,
}

impl Terminal {
    async fn open(server: &Server) -> Self {
        let pty = openpty(None, None).unwrap();
        let mut shell = server.command("setsid");
        shell.args(["--ctty", "bash", "--norc", "--noediting", "-i"]).env("PS1", "prompt> ");
        let stdin = pty.slave.try_clone().unwrap();
        let stdout = pty.slave.try_clone().unwrap();
        let _shell = Process::of(shell.stdin(stdin).stdout(stdout).stderr(pty.slave).spawn().unwrap());
        let keys = File::from(pty.master);
        let screen = Arc::<Mutex<String>>::default();
        let mut output = keys.try_clone().unwrap();
        let shown = Arc::clone(&screen);
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                shown.lock().unwrap().push_str(&String::from_utf8_lossy(&buffer[..length]));
            }
        });
        let terminal = Self { keys, screen, _shell };
        terminal.resize(24, 80);
        terminal.expect("prompt> ").await;
        terminal
    }

    fn resize(&self, ws_row: u16, ws_col: u16) {
        tcsetwinsize(&self.keys, Winsize { ws_row, ws_col, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
    }

    /// Types, and returns what is shown before `until`.
    async fn enter(&self, keys: &str, until: &str) -> String {
        (&self.keys).write_all(keys.as_bytes()).unwrap();
        self.expect(until).await
    }

    /// Waits until the screen shows `text`, and returns what it has shown before that.
    async fn expect(&self, text: &str) -> String {
        let shown = async || {
            let mut screen = self.screen.lock().unwrap();
            let (before, after) =
                screen.split_once(text).map(|(before, after)| (before.to_owned(), after.to_owned()))?;
            *screen = after;
            Some(before)
        };
        eventually(&format!("the screen shows {text:?}"), shown).await
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        println!("The rest of the screen: {:?}", self.screen.lock().unwrap());
    }
}

const INTERACTIVE: &str = r#"
trap 'echo interrupted' INT
[ -t 0 ] && [ -t 1 ] && [ -t 2 ] && echo "ready $(stty size)" > /dev/tty
while :; do
    read -r line || continue
    case $line in
        size) echo "is $(stty size)" ;;
        quit) exit 3 ;;
        *) echo "got $line" ;;
    esac
done
"#;

#[tokio::test]
async fn an_interactive_program_gets_its_keys_its_size_ctrl_c_and_ctrl_z() {
    let server = Server::start().await;
    fs::write(server.path("program"), INTERACTIVE).unwrap();
    let terminal = Terminal::open(&server).await;
    let modes = terminal.enter("stty -g\n", "prompt> ").await;

    terminal.enter("$WRAPPER run --job a -- sh program\n", "ready 24 80\r\n").await;
    assert_eq!(terminal.enter("one\n", "got one\r\n").await, "one\r\n");
    terminal.enter("\x03", "interrupted\r\n").await;
    assert_eq!(terminal.enter("two\n", "got two\r\n").await, "two\r\n", "Ctrl-C came once");

    assert!(terminal.enter("\x1a", "prompt> ").await.contains("Stopped"));
    // The code is 128 + SIGTSTP.
    assert_eq!(terminal.enter("echo $?\n", "prompt> ").await, "echo $?\r\n148\r\n");
    assert_eq!(terminal.enter("stty -g\n", "prompt> ").await, modes);
    terminal.resize(30, 100);
    terminal.enter("fg\n", "program\r\n").await;
    wait_until("the new size is there", async || {
        terminal.enter("size\n", "is ").await;
        terminal.expect("\r").await == "30 100"
    })
    .await;

    terminal.enter("quit\n", "prompt> ").await;
    assert_eq!(terminal.enter("echo $?\n", "prompt> ").await, "echo $?\r\n3\r\n");
    assert_eq!(terminal.enter("stty -g\n", "prompt> ").await, modes);
    assert!(server.all_runs().await[0].detail.output.contains("one\ngot one\n"));
}

#[tokio::test]
async fn a_resize_reaches_a_program_with_or_without_the_keyboard() {
    let server = Server::start().await;
    let program = r#"trap 'echo "now $(stty size <&2)"' WINCH; echo ready; while :; do sleep 0.1; done"#;
    fs::write(server.path("program"), program).unwrap();
    let terminal = Terminal::open(&server).await;
    for (rows, input) in [(30, ""), (40, "< /dev/null")] {
        terminal.enter(&format!("$WRAPPER run --job {rows} -- sh program {input}\n"), "ready\r\n").await;
        terminal.resize(rows, 100);
        terminal.expect(&format!("now {rows} 100\r\n")).await;
        assert!(terminal.enter("\x1a", "prompt> ").await.contains("Stopped"));
        terminal.enter("bg\n", "prompt> ").await;
        terminal.enter("kill %%; wait; echo ended $?\n", "ended 0").await;
        server.wait_for_run(&rows.to_string(), Stopped).await;
    }
}

#[tokio::test]
async fn ctrl_c_ends_the_loop_around_the_wrapper_too() {
    let server = Server::start().await;
    let script = "for i in 1 2; do $WRAPPER run --job a -- sh -c 'echo round $0; exec sleep 100' $i; done";
    fs::write(server.path("loop"), script).unwrap();
    let terminal = Terminal::open(&server).await;
    terminal.enter("bash loop\n", "round 1").await;
    assert!(!terminal.enter("\x03", "prompt> ").await.contains("round 2"));
    assert_eq!(cause(&server.wait_for_run("a", Stopped).await), Some("killed"));

    assert!(terminal.enter("$WRAPPER run -- ./missing; echo $?\n", "\r\n127\r\n").await.contains("No such file"));
}

#[tokio::test]
async fn a_pager_gets_its_keys_and_wrappers_that_overlap_leave_the_terminal_as_it_was() {
    let server = Server::start().await;
    let terminal = Terminal::open(&server).await;
    let modes = terminal.enter("stty -g\n", "prompt> ").await;
    terminal.enter("echo text | $WRAPPER run -q -- sh -c 'cat; read -r key <&2; echo got $key'\n", "\ntext\r\n").await;
    assert!(terminal.enter("q\n", "prompt> ").await.contains("got q"));

    fs::write(server.path("two"), "$WRAPPER run -- sleep 1 < /dev/tty & sleep 0.5; $WRAPPER run -- sleep 1.5; wait")
        .unwrap();
    terminal.enter("sh two\n", "prompt> ").await;
    assert_eq!(terminal.enter("stty -g\n", "prompt> ").await, modes);
    // The input is typed before the wrapper starts, and `wc` must still get its three bytes and its end.
    terminal.enter("sleep 0.5; $WRAPPER run -q -- wc -c; echo ended $?\nab\n\x04", "3\r\nended 0").await;
}
