//! Asking bridges for things, and settling what was asked.

use futures_util::TryStreamExt;

use super::{Controls, Standing};
use crate::service::{
    Bridges, Pass, Runs, damage,
    tx::{Tx, unless_deleted},
};
use crate::{
    Error, Person, Project, Refusal, Result,
    answer::CommandStatus,
    engine::control::{self, Circumstances},
    record::{AuditAction, BridgeCommand, Command, CommandKind, CommandState, Control, EventBody, Hold, Owner, Run},
    report::CommandAnswer,
    store::{Index, Key, Scan, StoreError},
    value::{BridgeId, CommandId, Count, RunId},
};

impl Controls<'_> {
    /// All that a page needs to offer the controls of a run. A run that is gone has none.
    pub async fn standing(self, project: &Project, run: RunId) -> Result<Standing> {
        let found = self.runs.run_by_id(project.id, run).await?;
        let Some(run) = found.map(|found| found.record).filter(|run| project.may_read(run)) else {
            return Ok(Standing::default());
        };
        let flags = self.runs.flags().await?;
        // One transaction, so that the bridge is read once.
        let mut tx = self.runs.begin();
        let around = self.runs.circumstances(&mut tx, project, &run).await?;
        Ok(Standing {
            may_control: project.may_control(&run),
            has_ended_badly: run.has_ended_badly(),
            controls: if project.may_control(&run) { control::available(&run, &around) } else { Vec::new() },
            bridge: tx.bridge_of(&run, run.owner).await?.map(|bridge| self.runs.status_of(bridge, &flags)),
            failed_request: self.runs.failed_request(&run).await?,
            likeliest_reason: run.likeliest_reason(),
        })
    }

    /// Why [`control`](crate::Runs::control) would refuse this now; `None` where it would not.
    ///
    /// # Errors
    /// [`Error::RunNotFound`], or the store failed.
    pub async fn refusal(self, project: &Project, run: RunId, control: Control) -> Result<Option<Refusal>> {
        let mut tx = self.runs.begin();
        let run = self.runs.find(project, run.into()).await?.record;
        let around = self.runs.circumstances(&mut tx, project, &run).await?;
        Ok(control::check(control, &run, &around).err())
    }
}

impl Bridges<'_> {
    /// A command that was given to a bridge of `person`.
    ///
    /// # Errors
    /// [`Error::CommandNotFound`], or the store failed.
    pub async fn command(self, person: impl Into<Person>, bridge: BridgeId, id: CommandId) -> Result<BridgeCommand> {
        Ok(self.runs.begin().command_for(&person.into(), bridge, id).await?.into())
    }

    /// Takes a bridge's answer to a command, and returns the command. One that was settled already keeps its state.
    ///
    /// # Errors
    /// [`Error::CommandNotFound`], or the store failed.
    pub async fn answer_command(
        self,
        person: impl Into<Person>,
        bridge: BridgeId,
        id: CommandId,
        answer: &CommandAnswer,
    ) -> Result<CommandStatus> {
        let person = person.into();
        let answered = self.runs.retry(|| async {
            let mut tx = self.runs.begin();
            let command = tx.command_for(&person, bridge, id).await?;
            if command.state != CommandState::Pending {
                return Ok(Some(command.into()));
            }
            let settled = tx.settle(Command { reason: answer.reason.clone(), ..command }, answer.state).await?;
            tx.commit(Some(settled)).await
        });
        unless_deleted(answered.await)?.ok_or(Error::CommandNotFound)
    }
}

impl Runs {
    /// Asks a run's bridge to stop, resume or rerun it. The command travels in the answer to the bridge's next
    /// heartbeat, and the run changes only when the bridge reports so.
    ///
    /// ```
    /// # use loupe_runs::{Error, Person, Project, Refusal, Runs, record::Control, report::*, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// # let (bridge, card) = (BridgeId::named("build-1"), Subject::card(SubjectId::random(), 1.try_into()?));
    /// # let queued = StateReport::builder(bridge, card, State::Queued, runs.now()).build()?;
    /// # let run = runs.report_state(&project, RunKey::random(), &queued).await?.id;
    /// let refused = runs.control(&project, run, Control::Stop).await;
    /// assert!(matches!(refused, Err(Error::Refused(Refusal::BridgeNotConnected))));
    ///
    /// let mut beat = Heartbeat::new(vec![project.id], "1.4.0".parse()?);
    /// beat.capabilities = Some(vec!["commands".parse()?]);
    /// runs.bridges().heartbeat(project.owner, bridge, &beat, &[project.id]).await?;
    /// let stop = runs.control(&project, run, Control::Stop).await?;
    /// assert_eq!(runs.bridges().heartbeat(project.owner, bridge, &beat, &[project.id]).await?.commands, [stop]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::Refused`], [`Error::RunNotFound`], [`Error::ProjectDeleted`], or the store failed.
    pub async fn control(&self, project: &Project, run: RunId, control: Control) -> Result<BridgeCommand> {
        let flags = self.flags().await?;
        self.retry(|| async {
            let mut tx = self.begin_as_owner(project);
            let mut run = tx.run_to_control(project, run).await?;
            let bridge = control::check(control, &run, &self.circumstances(&mut tx, project, &run).await?)?;
            run.follow_owner(project);
            let command = control::ask(control.into(), &mut run, bridge, &flags, tx.now);
            tx.put(run);
            tx.send(command.clone());
            tx.audit(project, control.into(), command.run);
            tx.commit(command.into()).await
        })
        .await
    }

    /// The controls that [`control`](Self::control) would accept for `run` now.
    pub async fn available_controls(&self, project: &Project, run: &Run) -> Result<Vec<Control>> {
        if !project.may_control(run) {
            return Ok(Vec::new());
        }
        let around = self.circumstances(&mut self.begin(), project, run).await?;
        Ok(control::available(run, &around))
    }

    /// The run's latest stop, resume or rerun, if its bridge refused that or never answered, and the run has not moved
    /// since.
    async fn failed_request(&self, run: &Run) -> Result<Option<CommandStatus>> {
        if run.detail.dependents == Count::ZERO {
            return Ok(None);
        }
        let all = Scan::new(Index::COMMANDS_BY_RUN, [run.project.into(), run.id.into()]);
        let all: Vec<Command> = self.in_order_of_creation(all).await?;
        let Some(latest) = all.into_iter().rfind(|command| command.kind != CommandKind::CollectSessionUsage) else {
            return Ok(None);
        };
        let has_failed = matches!(latest.state, CommandState::Refused | CommandState::Expired);
        let has_moved_since = run.detail.history.iter().any(|entry| entry.received_at > latest.requested_at);
        Ok((has_failed && !has_moved_since).then(|| latest.into()))
    }

    /// A run that is made to continue this one changes its version, so `tx` cannot miss one.
    async fn circumstances(&self, tx: &mut Tx<'_>, project: &Project, run: &Run) -> Result<Circumstances, StoreError> {
        let children = || self.walk_sound::<Run>(Scan::new(Index::RUNS_BY_PARENT, [run.id.into()]));
        let is_continued = run.detail.dependents > Count::ZERO
            && children().try_any(|child| std::future::ready(control::continues(&child.record))).await?;
        // A former owner's machine takes no orders.
        let (bridge, is_card_held) = (tx.bridge_of(run, project.owner).await?, tx.card_is_held(run).await?);
        Ok(Circumstances { bridge, is_card_held, is_continued })
    }

    /// Withdraws the stop, resume or rerun that waits on a run.
    ///
    /// # Errors
    /// [`Refusal::NothingWaits`], [`Error::RunNotFound`], [`Error::ProjectDeleted`], or the store failed.
    pub async fn cancel_command(&self, project: &Project, run: RunId) -> Result<CommandStatus> {
        self.retry(|| async {
            let mut tx = self.begin();
            let run = tx.run_to_control(project, run).await?;
            let command: Option<Command> = tx.get(pending_command_key(&run).ok_or(Refusal::NothingWaits)?).await?;
            let pending = command.filter(|command| command.state == CommandState::Pending);
            let cancelled = tx.settle(pending.ok_or(Refusal::NothingWaits)?, CommandState::Cancelled).await?;
            tx.audit(project, AuditAction::CancelCommand, run.id);
            tx.commit(cancelled).await
        })
        .await
    }

    /// Says that a run needs no attention. That holds until its state changes, as when the outcome of one that timed out
    /// arrives after all.
    ///
    /// # Errors
    /// [`Refusal::CannotDismiss`], [`Error::RunNotFound`], [`Error::ProjectDeleted`], or the store failed.
    pub async fn dismiss(&self, project: &Project, run: RunId) -> Result<()> {
        self.retry(|| async {
            let mut tx = self.begin_as_owner(project);
            let mut run = tx.run_to_control(project, run).await?;
            control::dismiss(&mut run)?;
            let id = run.id;
            tx.put(run);
            tx.audit(project, AuditAction::Dismiss, id);
            tx.commit(()).await
        })
        .await
    }

    /// The expiry pass: marks as `expired` the pending commands whose time is up, and returns how many. Run it each
    /// minute.
    ///
    /// # Errors
    /// The store failed. The next pass takes the commands that this one left.
    pub async fn expire_commands(&self) -> Result<u64> {
        let (now, mut count) = (self.this_second(), 0);
        let mut pending = self.walk_sound::<Command>(Scan::new(Index::COMMANDS_BY_EXPIRY, []));
        while let Some(found) =
            pending.try_next().await?.map(|found| found.record).filter(|found| found.expires_at <= now)
        {
            let expired = self.retry(|| async {
                let mut tx = self.begin();
                let command = tx.get::<Command>(Key::command(found.account, found.bridge, found.id)).await?;
                let Some(command) = command.filter(|command| command.state == CommandState::Pending) else {
                    return Ok(0);
                };
                tx.settle(command, CommandState::Expired).await?;
                tx.commit(1).await
            });
            count += damage::step(expired.await)?;
        }
        self.pass_succeeded(Pass::ExpireCommands);
        Ok(count)
    }

    /// Asks a bridge that follows the project to take no new work. A pause never expires.
    ///
    /// # Errors
    /// [`Error::Refused`], [`Error::BridgeNotInProject`], [`Error::ProjectDeleted`], or the store failed.
    pub async fn pause_bridge(&self, project: &Project, bridge: BridgeId) -> Result<()> {
        self.request_pause(project, bridge, true).await
    }

    /// Ends the pause of a bridge.
    ///
    /// # Errors
    /// As for [`pause_bridge`](Self::pause_bridge).
    pub async fn unpause_bridge(&self, project: &Project, bridge: BridgeId) -> Result<()> {
        self.request_pause(project, bridge, false).await
    }

    /// Where two persons use the same id in the project, it is asked of both.
    async fn request_pause(&self, project: &Project, bridge: BridgeId, paused: bool) -> Result<()> {
        project.check_manage()?;
        let mut namesakes = self.bridges_around(project).await?;
        namesakes.retain(|found| found.id == bridge);
        if namesakes.is_empty() {
            return Err(Refusal::BridgeNotConnected.into());
        }
        namesakes.retain(|found| found.projects.contains(&project.id));
        if namesakes.is_empty() {
            return Err(Error::BridgeNotInProject);
        }
        self.retry(|| async {
            let mut tx = self.begin_as_owner(project);
            for found in &namesakes {
                let held = tx.get(Key::bridge(&found.person(), bridge)).await?;
                tx.put(control::request_pause(held, project.id, paused)?);
            }
            tx.audit(project, if paused { AuditAction::PauseBridge } else { AuditAction::UnpauseBridge }, bridge);
            tx.commit(()).await
        })
        .await
    }
}

impl Tx<'_> {
    /// Writes a new command and its event.
    pub(crate) fn send(&mut self, command: Command) {
        self.raise(command.project, EventBody::Command(Box::new(command.clone().into())));
        self.put(command);
    }

    async fn command_for(&mut self, person: &Person, bridge: BridgeId, id: CommandId) -> Result<Command> {
        let command = self.get(Key::command(person.account, bridge, id)).await?.ok_or(Error::CommandNotFound)?;
        if self.runs.is_meant_for(&command, person).await? { Ok(command) } else { Err(Error::CommandNotFound) }
    }

    /// Settles a pending command that was read in this transaction.
    async fn settle(&mut self, mut command: Command, state: CommandState) -> Result<CommandStatus, StoreError> {
        self.require(Owner::Project(command.project));
        let mut run = self.run_by_id(command.project, command.run).await?;
        control::settle(&mut command, run.as_mut(), state, self.now);
        if let Some(run) = run {
            self.put(run);
        }
        self.put(command.clone());
        Ok(command.into())
    }

    async fn card_is_held(&mut self, run: &Run) -> Result<bool, StoreError> {
        let subject = &run.subject;
        Ok(subject.is_card() && self.get::<Hold>(Key::hold(run.project, subject.id())).await?.is_some())
    }
}

pub(crate) fn pending_command_key(run: &Run) -> Option<Key> {
    Some(Key::command(run.bridge_account(), run.bridge?, run.detail.pending_command?))
}
