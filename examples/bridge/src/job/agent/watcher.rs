//! The thread that finds the sessions of a job's agents while they run, and reads them.

use std::{
    collections::BTreeSet,
    ffi::OsStr,
    fs, io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use loupe_runs::value::RunKey;
use nix::{time::ClockId, unistd::Pid};

use crate::{
    agents::{Process, Variables},
    files::entries_in,
    job::{
        Event, EventSender,
        output::capture::Capture,
        process::{RUN_ID_VARIABLE, tree::ProcessTree},
    },
    now,
};

/// The usual pace, at which looking takes 2% of a core at most.
const RELAXED: Pace = Pace { min_pause: Duration::from_millis(100), pause_per_cpu_time: 50 };
/// The pace just after a process has appeared, since an agent that fails at once lives for a fraction of a second.
const EAGER: Pace = Pace { min_pause: Duration::from_millis(10), pause_per_cpu_time: 10 };
const EAGER_FOR: Duration = Duration::from_secs(2);

const READ_INTERVAL: Duration = Duration::from_secs(1);
const READ_INTERVAL_UNTIL_MODEL_IS_KNOWN: Duration = Duration::from_millis(250);

/// Stops the watcher's thread when it is dropped.
pub(in crate::job) struct WatcherHandle {
    _stop_on_drop: mpsc::Sender<()>,
}

/// Starts watching the processes of the run `key`.
pub(in crate::job) fn start(
    key: RunKey,
    tree: ProcessTree,
    capture: Arc<Capture>,
    events: EventSender,
) -> io::Result<WatcherHandle> {
    let (sender, stopped) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let mut watcher = Watcher::new(key, tree, capture, events);
        while let Some(pause) = watcher.look() {
            if stopped.recv_timeout(pause) == Err(mpsc::RecvTimeoutError::Disconnected) {
                break;
            }
        }
    })?;
    Ok(WatcherHandle { _stop_on_drop: sender })
}

struct Watcher {
    /// The run's key, as its processes have it in [`RUN_ID_VARIABLE`].
    run_key: String,
    tree: ProcessTree,
    capture: Arc<Capture>,
    events: EventSender,
    /// The job's processes at the last look.
    members: BTreeSet<Pid>,
    /// When a process last appeared.
    new_member_at: Instant,
    /// When the sessions were last read.
    read_at: Instant,
    has_model: bool,
}

impl Watcher {
    fn new(key: RunKey, tree: ProcessTree, capture: Arc<Capture>, events: EventSender) -> Self {
        Self {
            run_key: key.to_string(),
            tree,
            capture,
            events,
            members: BTreeSet::new(),
            new_member_at: Instant::now(),
            read_at: Instant::now(),
            has_model: false,
        }
    }

    /// Looks at the job once. Returns the pause until the next look, or `None` if the agent's reader has panicked.
    fn look(&mut self) -> Option<Duration> {
        let cpu_time_before = thread_cpu_time();
        self.update_members();
        if !self.capture.has_agent() {
            self.detect_agent();
        }
        if !self.capture.has_agent() {
            return Some(RELAXED.pause_after_work_since(cpu_time_before));
        }

        let processes: Vec<_> =
            self.members.iter().map(|&pid| read_process(pid)).filter(|process| self.is_ours(process)).collect();
        if self.is_agent_out_of_reach(&processes) {
            self.events.send(Event::AgentOutOfReach).ok();
        }
        let has_new_session = self.find_sessions(&processes);
        let pace = if self.new_member_at.elapsed() < EAGER_FOR { EAGER } else { RELAXED };
        let pause = pace.pause_after_work_since(cpu_time_before);

        let read_interval = if self.has_model { READ_INTERVAL } else { READ_INTERVAL_UNTIL_MODEL_IS_KNOWN };
        if has_new_session || self.read_at.elapsed() >= read_interval {
            let update = self.capture.read_sessions()?;
            self.has_model = update.transcript.model.is_some();
            self.read_at = Instant::now();
            self.events.send(Event::SessionsRead(Box::new(update))).ok();
        }
        Some(pause)
    }

    fn update_members(&mut self) {
        let members = BTreeSet::from_iter(self.tree.members());
        if !members.is_subset(&self.members) {
            self.new_member_at = Instant::now();
        }
        self.members = members;
    }

    /// Looks for an agent among the command lines of the job's processes.
    fn detect_agent(&self) {
        for &pid in &self.members {
            let process = read_command_line(pid);
            self.capture
                .detect_agent(|agent| process.arguments_of(agent.spec()).is_some() && self.is_ours(&read_process(pid)));
        }
    }

    /// Whether a process is this run's to count. What another wrapper within the job has started is that one's.
    fn is_ours(&self, process: &Process) -> bool {
        process.variables.get(RUN_ID_VARIABLE).is_none_or(|key| *key == *self.run_key)
    }

    fn is_agent_out_of_reach(&self, processes: &[Process]) -> bool {
        self.capture
            .with_reader(|reader| processes.iter().any(|process| reader.watch.agent().works_elsewhere(process)))
            .unwrap_or(false)
    }

    /// Notes the sessions that `processes` work in. Returns whether any of them is new.
    fn find_sessions(&self, processes: &[Process]) -> bool {
        let has_new_session = self.capture.with_reader(|reader| {
            let count_before = reader.found_sessions.len();
            for session in reader.watch.sessions_of(processes, now()) {
                if !reader.found_sessions.contains(&session) {
                    reader.found_sessions.push(session);
                }
            }
            reader.found_sessions.len() > count_before
        });
        has_new_session.unwrap_or(false)
    }
}

/// How long the watcher pauses between two looks.
struct Pace {
    min_pause: Duration,
    /// The pause is this many times the processor time that the look took.
    pause_per_cpu_time: u32,
}

impl Pace {
    fn pause_after_work_since(&self, cpu_time_before: Duration) -> Duration {
        let work = thread_cpu_time().saturating_sub(cpu_time_before);
        (work * self.pause_per_cpu_time).max(self.min_pause)
    }
}

/// The processor time of this thread. On a busy machine, the time on the clock says nothing of what a look costs.
fn thread_cpu_time() -> Duration {
    ClockId::CLOCK_THREAD_CPUTIME_ID.now().map(Duration::from).unwrap_or_default()
}

/// Describes a process by its command line alone, which is cheap.
fn read_command_line(pid: Pid) -> Process {
    let words = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    let mut process = Process::default();
    process.pid = pid.as_raw();
    process.words = String::from_utf8_lossy(&words).split_terminator('\0').map(str::to_owned).collect();
    process
}

/// Describes a process in full. What cannot be read stays empty.
fn read_process(pid: Pid) -> Process {
    let variables = read_variables(pid);
    let open_files = files_open_for_writing(pid);
    let mut process = read_command_line(pid);
    process.variables = variables;
    process.open_files = open_files;

    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok());
    process.parent = parent.unwrap_or_default();
    process.folder = fs::read_link(format!("/proc/{pid}/cwd")).ok();

    let stdin = fs::read_link(format!("/proc/{pid}/fd/0")).unwrap_or_default();
    process.has_keyboard = stdin.starts_with("/dev/pts") || stdin.to_string_lossy().starts_with("/dev/tty");
    process
}

fn read_variables(pid: Pid) -> Variables {
    let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    let variables = environment.split(|&byte| byte == 0).filter_map(|entry| {
        let equals = memchr::memchr(b'=', entry)?;
        Some((OsStr::from_bytes(&entry[..equals]), OsStr::from_bytes(&entry[equals + 1..])))
    });
    variables.collect()
}

/// The files that a process may write to. One that only reads a session does not work in it.
fn files_open_for_writing(pid: Pid) -> Vec<PathBuf> {
    entries_in(Path::new(&format!("/proc/{pid}/fd")))
        .map(|entry| entry.path())
        // A link's own mode is that of its descriptor.
        .filter(|link| link.symlink_metadata().is_ok_and(|metadata| !metadata.permissions().readonly()))
        .filter_map(|link| link.read_link().ok())
        .collect()
}
