//! The life of a run: admitted, supervised, closed and delivered.

use std::{
    env,
    io::{self, IsTerminal},
    sync::Arc,
    time::Duration,
};

use loupe_runs::{record::Usage, value::State};
use nix::sys::signal::Signal;
use tokio::{select, time::sleep};

use super::{
    Exit, Job, OWN_FAILURE, Setting,
    about::About,
    admission::{Refusal, admit},
    capture::Capture,
    ending::{End, stopped_by},
    inbox::{Inbox, Interrupt},
    record::Record,
    supervision::{Ended, Supervision},
    uplink::Uplink,
};
use crate::{
    agents::{Invocation, Launch, Watch, program_in},
    client::spool::{Journal, Spool},
    notice, now,
};

const LINGER: Duration = Duration::from_secs(10);
const LINGER_WITHOUT_A_LASTING_SPOOL: Duration = Duration::from_secs(240);
/// Whoever sent the signal is waiting.
const LINGER_AFTER_A_SIGNAL: Duration = Duration::from_secs(2);

/// Runs the job, and returns how the wrapper is to end. Call it before any thread is started.
pub(crate) async fn run(job: Job, setting: &Setting) -> anyhow::Result<Exit> {
    let inbox = Inbox::open()?;
    let may_not_last = env::var_os("CI").is_some_and(|ci| !ci.is_empty()) || !setting.state.path.exists();
    let about = About::of(&job, setting)?;
    let uplink = Uplink::new(&about, &job, setting, inbox.sender.clone());
    let mut record = Record::new(about, setting.destination.clone(), setting);
    record.schedule.clone_from(&job.schedule);
    let life = Life { job, setting, uplink: &uplink, record, inbox, may_not_last };
    select! {
        biased;
        exit = life.live() => Ok(exit),
        never = uplink.work() => match never {},
    }
}

struct Life<'a> {
    job: Job,
    setting: &'a Setting,
    uplink: &'a Uplink<'a>,
    record: Record<'a>,
    inbox: Inbox,
    /// Whether the spool may go with the job, as in a container.
    may_not_last: bool,
}

impl Life<'_> {
    async fn live(mut self) -> Exit {
        let watch = self.new_watch();
        if let Some(watch) = &watch {
            self.record.learn_transcript(watch.transcript());
        }
        if self.job.max_cost.is_some() && self.job.asked().hides_its_spend {
            notice::warn(
                "--max-cost cannot hold: with no session file, the agent tells what it spends only at its end",
            );
        }
        let mut capture = Capture::new(watch, Vec::new()).keeping_log(self.job.keeps_log);
        if self.job.agent.is_none() && self.job.looks_for_agents {
            capture = capture.looking_for((self.setting.agents)(), &self.launch(), &self.setting.prices);
        }
        let capture = Arc::new(capture);
        let launch = self.launch();
        let get_ready = async {
            admit(&self.job, &self.record, self.uplink, self.setting).await?;
            if let Some(session) = self.job.keep_work_at_home(&launch).await {
                capture.with_reader(|reader| reader.sighted.push(session));
            }
            Ok(())
        };
        let admitted = select! {
            admitted = get_ready => admitted.map_err(Ok),
            interrupt = self.inbox.next_interrupt() => Err(Err(interrupt)),
        };
        let unstarted = |end, exit| Ended {
            end,
            at: now(),
            exit,
            is_signalled: matches!(exit, Exit::Signal(_)),
            has_lost_stdout: false,
        };
        let ended = match admitted {
            Ok(()) => self.supervise(&capture).await.unwrap_or_else(|cause| {
                let why = format!("cannot start {}: {cause}", program_in(&self.job.command[0].to_string_lossy()));
                notice::error(&why);
                self.record.about.started_at = None;
                unstarted(
                    End::NotStarted(why),
                    Exit::Code(if cause.kind() == io::ErrorKind::NotFound { 127 } else { 126 }),
                )
            }),
            Err(Ok(Refusal::Budget(cause)) | Err(Interrupt::Stop(Some(cause)))) => {
                let why = cause.message.as_deref().unwrap_or("A budget is used up");
                notice::error(format_args!("the command was not started. {why}"));
                unstarted(End::Skipped(cause), Exit::Code(OWN_FAILURE))
            }
            Err(Ok(Refusal::NoServer { why, may_be_known })) => {
                notice::error(format_args!("the command was not started: {why}"));
                self.uplink.with_journal(|journal| {
                    if may_be_known {
                        self.record.close(journal, &End::NotStarted(why), now(), "");
                    } else {
                        journal.discard();
                    }
                });
                return Exit::Code(OWN_FAILURE);
            }
            Err(Err(Interrupt::Signal(signal))) => {
                unstarted(End::Stopped(Some(stopped_by(signal))), Exit::Signal(signal as i32))
            }
            Err(Err(Interrupt::Stop(None))) => unstarted(End::Stopped(None), Exit::Code(128 + Signal::SIGTERM as u8)),
        };
        let state = self.close(&ended, &capture);
        self.linger(ended.is_signalled).await;
        self.sum_up(state);
        // The command would have failed to write it, and its caller must not go on with half of it.
        if ended.has_lost_stdout && ended.exit == Exit::SUCCESS { Exit::Code(1) } else { ended.exit }
    }

    /// A watch of the job's agent, for a run that starts now.
    fn new_watch(&self) -> Option<Watch> {
        Some(Watch::new(self.job.agent.clone()?, self.launch(), self.setting.prices.clone()))
    }

    fn launch(&self) -> Launch {
        let given = Invocation::of(&self.job.command).variables;
        let mut launch = Launch::new(now());
        launch.variables =
            env::vars_os().chain(given.into_iter().map(|(name, value)| (name.into(), value.into()))).collect();
        if let Some(arguments) = self.job.agent_arguments() {
            launch.arguments = arguments;
            launch.folder = env::current_dir().ok();
        }
        launch.has_keyboard = io::stdin().is_terminal();
        launch.claims = Some(self.setting.state.path.join("claims"));
        launch
    }

    async fn supervise(&mut self, capture: &Arc<Capture>) -> io::Result<Ended> {
        // Again, since the session of a run that was held may have grown meanwhile.
        if let Some(mut watch) = self.new_watch() {
            watch.measure_files();
            capture.with_reader(|reader| reader.watch = watch);
        }
        self.record.about.started_at = Some(now());
        let supervision = Supervision::start(&self.job, &mut self.record, self.uplink, capture, &mut self.inbox)?;
        Ok(supervision.finish(&mut self.inbox).await)
    }

    fn close(&mut self, ended: &Ended, capture: &Capture) -> State {
        if self.record.about.started_at.is_some()
            && let Some(reading) = capture.read(true)
        {
            let harness = reading.harness;
            self.record.learn(reading);
            self.record.transcript().warnings.iter().for_each(notice::warn);
            let usage = self.record.whole_usage();
            if usage.is_none() {
                notice::warn(format_args!("found no usage of {harness}, so the run's cost is unknown"));
            }
            for (model, _) in usage.iter().flat_map(Usage::models).filter(|(_, spent)| spent.cost.is_none()) {
                notice::warn(format_args!("{model} has no price, so its cost is unknown: give one with --prices"));
            }
        }
        self.uplink.with_journal(|journal| {
            self.record.post_log(journal, capture);
            self.record.close(journal, &ended.end, ended.at, &capture.tail())
        })
    }

    async fn linger(&mut self, is_signalled: bool) {
        let Ok(courier) = &self.setting.courier else { return };
        let may_not_last = self.may_not_last || !self.uplink.with_journal(|journal| journal.is_on_disk());
        let linger = self.job.linger.unwrap_or(if may_not_last { LINGER_WITHOUT_A_LASTING_SPOOL } else { LINGER });
        let linger = if is_signalled { linger.min(LINGER_AFTER_A_SIGNAL) } else { linger };
        let tell = || notice::say(format_args!("waiting up to {} for the server", humantime::format_duration(linger)));
        // The signal that ended the job may come twice: `timeout` sends it to its child, then to the group.
        let signal =
            async { while is_signalled | !matches!(self.inbox.next_interrupt().await, Interrupt::Signal(_)) {} };
        select! {
            () = self.uplink.finish(courier, tell) => {}
            () = sleep(linger) => {}
            () = signal => {}
        }
    }

    fn sum_up(&self, state: State) {
        let (id, waiting, is_on_disk) = self.uplink.with_journal(|journal: &mut Journal| {
            let is_on_disk = journal.release();
            (journal.id, journal.waiting(), is_on_disk)
        });
        let reports = notice::counted(waiting, "report");
        match waiting {
            0 => {}
            _ if is_on_disk => {
                let spool = Spool::of(&self.setting.state).folder;
                notice::warn(format_args!("the next `run` or `flush` delivers {reports} from {}", spool.display()));
            }
            _ => notice::warn(format_args!("{reports} could be neither delivered nor kept")),
        }
        let cost =
            self.record.whole_usage().and_then(|usage| usage.cost()).map(|cost| format!(", ${:.4}", cost.to_dollars()));
        let page = self.setting.courier.as_ref().ok().zip(id).and_then(|(courier, id)| {
            if self.record.is_superseded { courier.page("worker-runs") } else { courier.page_of(id) }
        });
        notice::say(format_args!(
            "{state}{}{}",
            cost.unwrap_or_default(),
            page.map(|page| format!(": {page}")).unwrap_or_default()
        ));
    }
}
