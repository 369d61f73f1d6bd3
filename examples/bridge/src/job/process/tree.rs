//! All processes that a job has started, in whatever process group or session.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    fs, io,
    path::Path,
    process::{Command, Stdio},
};

use loupe_runs::value::RunKey;
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use super::RUN_ID_VARIABLE;
use crate::files::entries_in;

/// A job and its descendants.
#[derive(Debug, Clone)]
pub(in crate::job) struct ProcessTree {
    /// The wrapper's children from before the job.
    outsiders: BTreeSet<Pid>,
    /// The process between the wrapper and the job, if there is one. It is no member.
    pub(in crate::job) monitor: Option<Pid>,
    /// The members that were last found alive. They are remembered, since only on Linux does a process that loses its
    /// parent stay below the wrapper.
    last_alive: Vec<Pid>,
}

impl ProcessTree {
    /// Call it just before the job is started. On Linux it makes the wrapper the parent of the job's orphans.
    pub(in crate::job) fn new() -> Self {
        #[cfg(target_os = "linux")]
        nix::sys::prctl::set_child_subreaper(true).ok();
        let outsiders = ProcessTable::read().children_of(Pid::this()).into_iter().collect();
        Self { outsiders, monitor: None, last_alive: Vec::new() }
    }

    /// Lists the processes, with parents first, whatever their ids. A script whose step was ended before the script
    /// itself would go on to its next step.
    pub(in crate::job) fn members(&self) -> Vec<Pid> {
        let table = ProcessTable::read();
        let mut roots = table.children_of(Pid::this());
        roots.retain(|child| !self.outsiders.contains(child));
        roots.extend(self.last_alive.iter().filter(|&&pid| can_signal(pid)));

        let mut members = table.with_descendants(roots);
        members.retain(|&pid| Some(pid) != self.monitor);
        members
    }

    /// Sends `signals` to each member in turn. Returns whether any member was alive.
    pub(in crate::job) fn signal(&mut self, signals: &[Signal]) -> bool {
        let has_members = self.has_live_members();
        for &pid in &self.last_alive {
            for &signal in signals {
                if kill(pid, signal).is_err() {
                    break;
                }
            }
        }
        has_members
    }

    pub(in crate::job) fn has_live_members(&mut self) -> bool {
        self.last_alive = self.members();
        self.last_alive.retain(|&pid| can_signal(pid));
        !self.last_alive.is_empty()
    }
}

/// Kills the job of a wrapper that was killed, with all that it has started. A process that has lost its parent is
/// known by the run's variable, which only Linux shows.
pub(crate) fn kill_abandoned_job(job: i32, key: RunKey) {
    /// A process can start another until it is suspended, so each round may find more.
    const MAX_ROUNDS: usize = 20;

    let variable = format!("{RUN_ID_VARIABLE}={key}");
    let mut suspended = BTreeSet::new();
    for _ in 0..MAX_ROUNDS {
        let roots = [vec![Pid::from_raw(job)], processes_with(&variable)].concat();
        let count_before = suspended.len();
        for pid in ProcessTable::read().with_descendants(roots) {
            if suspended.insert(pid) {
                kill(pid, Signal::SIGSTOP).ok();
            }
        }
        if suspended.len() == count_before {
            break;
        }
    }

    for pid in suspended {
        kill(pid, Signal::SIGKILL).ok();
    }
}

/// Whether a process exists, and takes signals from this one.
pub(in crate::job) fn can_signal(pid: Pid) -> bool {
    kill(pid, None).is_ok()
}

/// The processes that were started with `variable`, which is `NAME=value`.
fn processes_with(variable: &str) -> Vec<Pid> {
    let mut found = Vec::new();
    for process in entries_in(Path::new("/proc")) {
        let environment = fs::read(process.path().join("environ")).unwrap_or_default();
        if environment.split(|&byte| byte == 0).any(|entry| entry == variable.as_bytes()) {
            found.extend(parse_pids(&process.file_name().to_string_lossy()));
        }
    }
    found
}

/// A way to look up the children of a process.
enum ProcessTable {
    /// They are read when they are asked for, from the list that Linux keeps for each thread.
    Procfs,
    /// The children of each process, as `ps` has listed them.
    Snapshot(HashMap<Pid, Vec<Pid>>),
}

impl ProcessTable {
    fn read() -> Self {
        if Path::new("/proc/thread-self/children").exists() {
            Self::Procfs
        } else {
            Self::from_ps().unwrap_or(Self::Procfs)
        }
    }

    fn from_ps() -> io::Result<Self> {
        let mut ps =
            Command::new("ps").args(["-Ao", "ppid=,pid="]).stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
        let listing = match ps.stdout.take() {
            Some(stdout) => io::read_to_string(stdout)?,
            None => String::new(),
        };
        // The wrapper may have reaped it with its other children.
        ps.wait().ok();

        let mut children = HashMap::<_, Vec<_>>::new();
        for line in listing.lines() {
            if let [parent, child] = parse_pids(line)[..]
                && child.as_raw().cast_unsigned() != ps.id()
            {
                children.entry(parent).or_default().push(child);
            }
        }
        Ok(Self::Snapshot(children))
    }

    /// Lists `roots` and their descendants once each, breadth first.
    fn with_descendants(&self, roots: Vec<Pid>) -> Vec<Pid> {
        let mut queue = VecDeque::from(roots);
        let mut visited = BTreeSet::new();
        let mut in_order = Vec::new();
        while let Some(pid) = queue.pop_front() {
            if visited.insert(pid) {
                in_order.push(pid);
                queue.extend(self.children_of(pid));
            }
        }
        in_order
    }

    fn children_of(&self, pid: Pid) -> Vec<Pid> {
        match self {
            Self::Snapshot(children) => children.get(&pid).cloned().unwrap_or_default(),
            Self::Procfs => {
                let threads = entries_in(Path::new(&format!("/proc/{pid}/task")));
                let lists = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
                lists.flat_map(|list| parse_pids(&list)).collect()
            }
        }
    }
}

fn parse_pids(text: &str) -> Vec<Pid> {
    text.split_whitespace().filter_map(|pid| pid.parse().ok()).map(Pid::from_raw).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ways_find_a_child() {
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let pid = Pid::from_raw(child.id().cast_signed());
        for table in [ProcessTable::read(), ProcessTable::from_ps().unwrap()] {
            assert!(table.children_of(Pid::this()).contains(&pid));
        }
        child.wait().unwrap();
    }

    #[test]
    fn a_parent_comes_before_its_children_also_where_the_ids_have_wrapped_around() {
        let children = [(Pid::from_raw(32_000), parse_pids("7 32001")), (Pid::from_raw(7), parse_pids("3"))];
        let table = ProcessTable::Snapshot(children.into());
        assert_eq!(table.with_descendants(parse_pids("32000 7")), parse_pids("32000 7 32001 3"));
    }
}
