//! All that a job has started, in whatever process group or session.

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

use super::child::RUN_ID;

#[derive(Debug, Clone)]
pub(super) struct Tree {
    /// The wrapper's children from before the job.
    outsiders: BTreeSet<Pid>,
    /// It stands between the wrapper and the job.
    pub(super) monitor: Option<Pid>,
    /// Those that were signalled. Only on Linux does a process that loses its parent stay below the wrapper.
    signalled: Vec<Pid>,
}

impl Tree {
    /// Call it just before the job is started.
    pub(super) fn plant() -> Self {
        #[cfg(target_os = "linux")]
        nix::sys::prctl::set_child_subreaper(true).ok();
        let outsiders = Parents::read().children_of(Pid::this()).into_iter().collect();
        Self { outsiders, monitor: None, signalled: Vec::new() }
    }

    /// Parents come first, whatever their ids. A script whose step is ended before it would go on to its next step.
    pub(super) fn members(&self) -> Vec<Pid> {
        let parents = Parents::read();
        let mut roots = parents.children_of(Pid::this());
        roots.retain(|child| !self.outsiders.contains(child));
        roots.extend(self.signalled.iter().filter(|&&pid| kill(pid, None).is_ok()));
        let mut members = parents.with_descendants(roots);
        members.retain(|&pid| Some(pid) != self.monitor);
        members
    }

    /// Returns whether any member got them. With no signal, it only looks.
    pub(super) fn signal(&mut self, signals: &[Signal]) -> bool {
        self.signalled = self.members();
        self.signalled.retain(|&pid| kill(pid, None).is_ok());
        for &pid in &self.signalled {
            signals.iter().try_for_each(|&signal| kill(pid, signal)).ok();
        }
        !self.signalled.is_empty()
    }
}

/// Kills the job of a wrapper that was killed, with all that it has started. What has lost its parent is known by the
/// run's variable, which only Linux shows.
pub(crate) fn kill_abandoned_job(job: i32, key: RunKey) {
    /// A process can start another until it is suspended, so each round may find more.
    const MOST_ROUNDS: usize = 20;

    let variable = format!("{RUN_ID}={key}");
    let mut suspended = BTreeSet::new();
    for _ in 0..MOST_ROUNDS {
        let roots = [vec![Pid::from_raw(job)], processes_with(&variable)].concat();
        let known = suspended.len();
        for pid in Parents::read().with_descendants(roots) {
            if suspended.insert(pid) {
                kill(pid, Signal::SIGSTOP).ok();
            }
        }
        if suspended.len() == known {
            break;
        }
    }
    for pid in suspended {
        kill(pid, Signal::SIGKILL).ok();
    }
}

/// The processes that were started with `variable`, which is `NAME=value`.
fn processes_with(variable: &str) -> Vec<Pid> {
    let mut found = Vec::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let environment = fs::read(entry.path().join("environ")).unwrap_or_default();
        if environment.split(|&byte| byte == 0).any(|held| held == variable.as_bytes()) {
            found.extend(pids(&entry.file_name().to_string_lossy()));
        }
    }
    found
}

enum Parents {
    /// Linux lists each thread's children.
    InProc,
    Listed(HashMap<Pid, Vec<Pid>>),
}

impl Parents {
    fn read() -> Self {
        if Path::new("/proc/thread-self/children").exists() {
            Self::InProc
        } else {
            Self::by_ps().unwrap_or(Self::InProc)
        }
    }

    fn by_ps() -> io::Result<Self> {
        let mut ps =
            Command::new("ps").args(["-Ao", "ppid=,pid="]).stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
        let listing = ps.stdout.take().map(io::read_to_string).transpose()?.unwrap_or_default();
        // The wrapper may have reaped it with its other children.
        ps.wait().ok();
        let mut children = HashMap::<_, Vec<_>>::new();
        for line in listing.lines() {
            if let [parent, child] = pids(line)[..]
                && child.as_raw().cast_unsigned() != ps.id()
            {
                children.entry(parent).or_default().push(child);
            }
        }
        Ok(Self::Listed(children))
    }

    fn with_descendants(&self, roots: Vec<Pid>) -> Vec<Pid> {
        let (mut unseen, mut seen, mut found) = (VecDeque::from(roots), BTreeSet::new(), Vec::new());
        while let Some(pid) = unseen.pop_front() {
            if seen.insert(pid) {
                found.push(pid);
                unseen.extend(self.children_of(pid));
            }
        }
        found
    }

    fn children_of(&self, pid: Pid) -> Vec<Pid> {
        match self {
            Self::Listed(children) => children.get(&pid).cloned().unwrap_or_default(),
            Self::InProc => {
                let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
                let lists = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
                lists.flat_map(|list| pids(&list)).collect()
            }
        }
    }
}

fn pids(text: &str) -> Vec<Pid> {
    text.split_whitespace().filter_map(|pid| pid.parse().ok()).map(Pid::from_raw).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ways_find_a_child() {
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let pid = Pid::from_raw(child.id().cast_signed());
        for parents in [Parents::read(), Parents::by_ps().unwrap()] {
            assert!(parents.children_of(Pid::this()).contains(&pid));
        }
        child.wait().unwrap();
    }

    #[test]
    fn a_parent_comes_before_its_children_also_where_the_ids_have_wrapped_around() {
        let children =
            [(32_000, "7 32001"), (7, "3")].map(|(parent, children)| (Pid::from_raw(parent), pids(children)));
        assert_eq!(Parents::Listed(children.into()).with_descendants(pids("32000 7")), pids("32000 7 32001 3"));
    }
}
