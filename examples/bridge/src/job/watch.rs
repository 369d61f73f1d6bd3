//! Finding the sessions of a job's agents while they run, and reading them.

use std::{
    collections::BTreeSet,
    ffi::OsStr,
    fs, io,
    os::unix::ffi::OsStrExt,
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use loupe_runs::value::RunKey;
use nix::{time::ClockId, unistd::Pid};

use super::{Event, Events, capture::Capture, child::RUN_ID, tree::Tree};
use crate::agents::{Process, Variables};

/// Watches in a thread, until the sender that it returns is dropped.
pub(super) fn start(key: RunKey, tree: Tree, capture: Arc<Capture>, events: Events) -> io::Result<mpsc::Sender<()>> {
    let (alive, ended) = mpsc::channel();
    let key = key.to_string();
    let watch = move || {
        let (mut members, mut changed_at, mut read_at) = (BTreeSet::new(), Instant::now(), Instant::now());
        let mut has_model = false;
        loop {
            let began = processor_time();
            let before = std::mem::replace(&mut members, BTreeSet::from_iter(tree.members()));
            if !members.is_subset(&before) {
                changed_at = Instant::now();
            }
            // What another wrapper has started is that one's to count.
            let is_ours = |process: &Process| process.variables.get(RUN_ID).is_none_or(|run| *run == *key);
            if !capture.has_agent() {
                for &pid in &members {
                    let process = glance_at(pid);
                    capture.find_agent(|agent| process.arguments_of(agent.spec()).is_some() && is_ours(&look_at(pid)));
                }
            }
            if !capture.has_agent() {
                let pause = (processor_time().saturating_sub(began) * 50).max(Duration::from_millis(100));
                if ended.recv_timeout(pause) == Err(mpsc::RecvTimeoutError::Disconnected) {
                    break;
                }
                continue;
            }
            let processes: Vec<_> = members.iter().copied().map(look_at).filter(is_ours).collect();
            if capture.with_reader(|it| processes.iter().any(|one| it.watch.agent().works_elsewhere(one))) == Some(true)
            {
                events.send(Event::OutOfReach).ok();
            }
            let has_sighted = capture.with_reader(|reader| {
                let known = reader.sighted.len();
                for session in reader.watch.sessions_of(&processes, crate::now()) {
                    if !reader.sighted.contains(&session) {
                        reader.sighted.push(session);
                    }
                }
                reader.sighted.len() > known
            });
            // An agent that fails at once lives for a fraction of a second. Later, looking takes 2% of a core at most.
            let (shortest, share) = if changed_at.elapsed().as_secs() < 2 { (10, 10) } else { (100, 50) };
            let pause = (processor_time().saturating_sub(began) * share).max(Duration::from_millis(shortest));

            if has_sighted == Some(true)
                || read_at.elapsed() >= Duration::from_millis(if has_model { 1000 } else { 250 })
            {
                let Some(reading) = capture.read(false) else { break };
                has_model = reading.transcript.model.is_some();
                read_at = Instant::now();
                events.send(Event::Read(Box::new(reading))).ok();
            }
            if ended.recv_timeout(pause) == Err(mpsc::RecvTimeoutError::Disconnected) {
                break;
            }
        }
    };
    thread::Builder::new().spawn(watch).map(|_| alive)
}

/// Of this thread. On a busy machine, the time on the clock says nothing of what a look costs.
fn processor_time() -> Duration {
    ClockId::CLOCK_THREAD_CPUTIME_ID.now().map(Duration::from).unwrap_or_default()
}

/// A process with only its words.
fn glance_at(pid: Pid) -> Process {
    let words = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    let mut process = Process::default();
    process.pid = pid.as_raw();
    process.words = String::from_utf8_lossy(&words).split_terminator('\0').map(str::to_owned).collect();
    process
}

fn look_at(pid: Pid) -> Process {
    let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    let variables = environment.split(|&byte| byte == 0).filter_map(|entry| {
        let (name, value) = entry.split_at(memchr::memchr(b'=', entry)?);
        Some((OsStr::from_bytes(name), OsStr::from_bytes(&value[1..])))
    });
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten().map(|entry| entry.path());
    // A link's own mode is that of its descriptor. A process that only reads a session does not work in it.
    let written = descriptors.filter(|link| link.symlink_metadata().is_ok_and(|link| !link.permissions().readonly()));
    let open_files = written.filter_map(|link| link.read_link().ok()).collect();
    let mut process = glance_at(pid);
    process.variables = variables.collect::<Variables>();
    process.open_files = open_files;
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok());
    process.parent = parent.unwrap_or_default();
    process.folder = fs::read_link(format!("/proc/{pid}/cwd")).ok();
    let input = fs::read_link(format!("/proc/{pid}/fd/0")).unwrap_or_default();
    process.has_keyboard = input.starts_with("/dev/pts") || input.to_string_lossy().starts_with("/dev/tty");
    process
}
