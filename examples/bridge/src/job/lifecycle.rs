//! The steps of a run: it is admitted, supervised, closed and delivered.

use std::{
    env,
    io::{self, IsTerminal},
    sync::Arc,
    time::Duration,
};

use loupe_runs::value::{Cause, RunId, State};
use nix::sys::signal::Signal;
use tokio::{select, time::sleep};

use super::{
    EXIT_WRAPPER_FAILED, Job,
    admission::{Refusal, admit},
    inbox::{Inbox, Interrupt},
    output::capture::Capture,
    reporting::{
        ending::{Ending, cause_of_stop_by},
        metadata::RunMetadata,
        reporter::RunReporter,
        uplink::Uplink,
    },
    supervision::{JobResult, Supervisor},
};
use crate::{
    agents::{Invocation, Launch, Watch, program_in},
    app::AppContext,
    client::spool::Spool,
    exit::Exit,
    notice, now,
};

/// How long delivery goes on after the job's end.
const LINGER: Duration = Duration::from_secs(10);
/// How long it goes on if what is not delivered now may be lost.
const LINGER_WITHOUT_A_LASTING_SPOOL: Duration = Duration::from_secs(240);
/// How long it goes on at most after a signal, whose sender is waiting.
const LINGER_AFTER_A_SIGNAL: Duration = Duration::from_secs(2);

// The codes that a shell gives a command which cannot start.
const EXIT_NOT_FOUND: u8 = 127;
const EXIT_NOT_EXECUTABLE: u8 = 126;

/// Runs the job, and returns how the wrapper is to end. Call it before any thread is started.
pub(crate) async fn run(job: Job, app: &AppContext) -> anyhow::Result<Exit> {
    let inbox = Inbox::open()?;
    // This must be asked before anything creates the state folder.
    let is_spool_ephemeral = env::var_os("CI").is_some_and(|ci| !ci.is_empty()) || !app.state.path.exists();
    let metadata = RunMetadata::new(&job, app)?;
    let uplink = Uplink::new(&metadata, &job, app, inbox.sender.clone());
    let mut reporter = RunReporter::new(metadata, app.destination.clone(), app);
    reporter.schedule.clone_from(&job.schedule);

    let lifecycle = Lifecycle { job, app, uplink: &uplink, reporter, inbox, is_spool_ephemeral };
    select! {
        biased;
        exit = lifecycle.run() => Ok(exit),
        never = uplink.run() => match never {},
    }
}

struct Lifecycle<'a> {
    job: Job,
    app: &'a AppContext,
    uplink: &'a Uplink<'a>,
    reporter: RunReporter<'a>,
    inbox: Inbox,
    /// Whether the spool may go with the job, as in a container.
    is_spool_ephemeral: bool,
}

/// How the wait for a job's admission has ended.
enum Start {
    Admitted,
    Refused(Refusal),
    Interrupted(Interrupt),
}

impl Lifecycle<'_> {
    async fn run(mut self) -> Exit {
        let capture = Arc::new(self.prepare_capture());
        let result = match self.wait_for_admission(&capture).await {
            Start::Admitted => match self.supervise(&capture).await {
                Ok(result) => result,
                Err(cause) => self.failed_to_start(&cause),
            },
            Start::Refused(Refusal::NoServer { why, may_have_run }) => {
                self.abandon(why, may_have_run);
                return Exit::Code(EXIT_WRAPPER_FAILED);
            }
            Start::Refused(Refusal::Budget(cause)) | Start::Interrupted(Interrupt::Stop(Some(cause))) => {
                skipped_for_budget(cause)
            }
            Start::Interrupted(Interrupt::Stop(None)) => {
                JobResult::unstarted(Ending::Stopped(None), Exit::Code(128 + Signal::SIGTERM as u8))
            }
            Start::Interrupted(Interrupt::Signal(signal)) => {
                JobResult::unstarted(Ending::Stopped(Some(cause_of_stop_by(signal))), Exit::Signal(signal as i32))
            }
        };

        let state = self.close(&result, &capture);
        self.linger(&result).await;
        let run_id = self.release_journal();
        self.print_summary(state, run_id);

        if result.has_lost_stdout && result.exit == Exit::SUCCESS {
            // The command would have failed to write its output, and its caller must not go on with half of it.
            return Exit::FAILURE;
        }
        result.exit
    }

    /// Sets up the capture of the job's output, with a reader for its agent or a lookout for one.
    fn prepare_capture(&mut self) -> Capture {
        let mut capture = match self.new_watch() {
            Some(watch) => {
                self.reporter.apply_transcript(watch.transcript());
                Capture::with_agent(watch, Vec::new())
            }
            None => Capture::default(),
        };
        if self.job.max_cost.is_some() && self.job.agent_options().hides_its_spend {
            notice::warn(
                "--max-cost cannot hold: with no session file, the agent tells what it spends only at its end",
            );
        }

        if self.job.keeps_log {
            capture.enable_log();
        }
        if self.job.agent.is_none() && self.job.looks_for_agents {
            capture.look_for((self.app.agents)(), &self.launch(), &self.app.prices);
        }
        capture
    }

    async fn wait_for_admission(&mut self, capture: &Capture) -> Start {
        let launch = self.launch();
        let admission = async {
            if let Err(refusal) = admit(&self.job, &self.reporter, self.uplink, self.app).await {
                return Start::Refused(refusal);
            }
            if let Some(session) = self.job.avoid_shared_server(&launch).await {
                capture.with_reader(|reader| reader.found_sessions.push(session));
            }
            Start::Admitted
        };
        select! {
            start = admission => start,
            interrupt = self.inbox.next_interrupt() => Start::Interrupted(interrupt),
        }
    }

    /// Starts the job, and waits for its end. It fails only if the job cannot be started.
    async fn supervise(&mut self, capture: &Arc<Capture>) -> io::Result<JobResult> {
        // The watch is made anew, since the session may have grown while the run waited for its admission.
        if let Some(mut watch) = self.new_watch() {
            watch.measure_files();
            capture.with_reader(|reader| reader.watch = watch);
        }
        self.reporter.metadata.started_at = Some(now());
        let supervisor = Supervisor::start(&self.job, &mut self.reporter, self.uplink, capture, &mut self.inbox)?;
        Ok(supervisor.finish(&mut self.inbox).await)
    }

    fn failed_to_start(&mut self, cause: &io::Error) -> JobResult {
        let why = format!("cannot start {}: {cause}", program_in(&self.job.command[0].to_string_lossy()));
        notice::error(&why);
        self.reporter.metadata.started_at = None;
        let code = if cause.kind() == io::ErrorKind::NotFound { EXIT_NOT_FOUND } else { EXIT_NOT_EXECUTABLE };
        JobResult::unstarted(Ending::NotStarted(why), Exit::Code(code))
    }

    /// Gives up a job that requires the server. A closing report is spooled only if the server may have the run.
    fn abandon(&mut self, why: String, may_have_run: bool) {
        notice::error(format_args!("the command was not started: {why}"));
        self.uplink.with_journal(|journal| {
            if may_have_run {
                self.reporter.close(journal, &Ending::NotStarted(why), now(), "");
            } else {
                journal.discard();
            }
        });
    }

    /// Reads the agent's sessions to their ends, and spools the run's last reports. Returns the state that it ends in.
    fn close(&mut self, result: &JobResult, capture: &Capture) -> State {
        if self.reporter.metadata.started_at.is_some()
            && let Some(update) = capture.read_sessions_to_end()
        {
            let harness = update.harness;
            self.reporter.apply_update(update);
            self.warn_of_unknown_costs(harness);
        }
        self.uplink.with_journal(|journal| {
            self.reporter.report_log(journal, capture);
            self.reporter.close(journal, &result.ending, result.ended_at, &capture.tail())
        })
    }

    fn warn_of_unknown_costs(&self, harness: &str) {
        for warning in &self.reporter.transcript().warnings {
            notice::warn(warning);
        }
        let Some(usage) = self.reporter.total_usage() else {
            notice::warn(format_args!("found no usage of {harness}, so the run's cost is unknown"));
            return;
        };
        for (model, model_usage) in usage.models() {
            if model_usage.cost.is_none() {
                notice::warn(format_args!("{model} has no price, so its cost is unknown: give one with --prices"));
            }
        }
    }

    /// Goes on delivering until all is delivered, the time is up, or a signal comes.
    async fn linger(&mut self, result: &JobResult) {
        let Ok(courier) = &self.app.courier else { return };
        let limit = self.linger_limit(result);
        let announce_wait =
            || notice::info(format_args!("waiting up to {} for the server", humantime::format_duration(limit)));
        let new_signal = async {
            loop {
                let interrupt = self.inbox.next_interrupt().await;
                // The signal that ended the job may come twice: `timeout` sends it to its child, then to the group.
                if matches!(interrupt, Interrupt::Signal(_)) && !result.is_signalled {
                    break;
                }
            }
        };
        select! {
            () = self.uplink.finish(courier, announce_wait) => {}
            () = sleep(limit) => {}
            () = new_signal => {}
        }
    }

    fn linger_limit(&self, result: &JobResult) -> Duration {
        let may_lose_reports = self.is_spool_ephemeral || !self.uplink.with_journal(|journal| journal.is_on_disk());
        let limit = match self.job.linger {
            Some(limit) => limit,
            None if may_lose_reports => LINGER_WITHOUT_A_LASTING_SPOOL,
            None => LINGER,
        };
        if result.is_signalled { limit.min(LINGER_AFTER_A_SIGNAL) } else { limit }
    }

    /// Leaves the journal to other wrappers, and warns of any report in it. Returns the server's id of the run.
    fn release_journal(&self) -> Option<RunId> {
        self.uplink.with_journal(|journal| {
            let is_on_disk = journal.release();
            if journal.pending_count() > 0 {
                let reports = notice::counted(journal.pending_count(), "report");
                if is_on_disk {
                    let spool = Spool::of(&self.app.state).folder;
                    notice::warn(format_args!("the next `run` or `flush` delivers {reports} from {}", spool.display()));
                } else {
                    notice::warn(format_args!("{reports} could be neither delivered nor kept"));
                }
            }
            journal.run_id
        })
    }

    /// Prints the last line: the run's state, and its cost and its page where those are known.
    fn print_summary(&self, state: State, run_id: Option<RunId>) {
        let mut summary = state.to_string();
        if let Some(cost) = self.reporter.total_usage().and_then(|usage| usage.cost()) {
            summary += &format!(", ${:.4}", cost.to_dollars());
        }
        if let Ok(courier) = &self.app.courier
            && let Some(id) = run_id
        {
            let path = if self.reporter.is_superseded { "worker-runs".to_owned() } else { format!("worker-runs/{id}") };
            if let Some(page) = courier.page_url(&path) {
                summary += &format!(": {page}");
            }
        }
        notice::info(summary);
    }

    /// A watch of the job's agent, for a run that starts now.
    fn new_watch(&self) -> Option<Watch> {
        Some(Watch::new(self.job.agent.clone()?, self.launch(), self.app.prices.clone()))
    }

    /// Describes how an agent of the job would be launched now.
    fn launch(&self) -> Launch {
        let assigned = Invocation::of(&self.job.command).variables;
        let assigned = assigned.into_iter().map(|(name, value)| (name.into(), value.into()));

        let mut launch = Launch::new(now());
        launch.variables = env::vars_os().chain(assigned).collect();
        if let Some(arguments) = self.job.agent_arguments() {
            launch.arguments = arguments;
            launch.folder = env::current_dir().ok();
        }
        launch.has_keyboard = io::stdin().is_terminal();
        launch.claims = Some(self.app.state.path.join("claims"));
        launch
    }
}

fn skipped_for_budget(cause: Cause) -> JobResult {
    let why = cause.message.as_deref().unwrap_or("A budget is used up");
    notice::error(format_args!("the command was not started. {why}"));
    JobResult::unstarted(Ending::Skipped(cause), Exit::Code(EXIT_WRAPPER_FAILED))
}
