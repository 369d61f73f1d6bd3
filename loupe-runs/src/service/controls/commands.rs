//! Asking bridges for things, and settling what was asked.

use futures_util::TryStreamExt;

use super::{Controls, Standing};
use crate::service::{
    Bridges, Pass, Runs, damage,
    tx::{Abort, Tx, unless_deleted},
};
use crate::{
    Error, Project, Refusal, Result,
    answer::CommandStatus,
    engine::control::{self, Circumstances},
    record::{Bridge, BridgeCommand, Command, CommandKind, CommandState, Control, EventBody, Hold, Owner, Run},
    report::CommandAnswer,
    store::{Index, Key, Scan, StoreError, Stored},
    value::{AccountId, BridgeId, CommandId, Count, RunId},
};

impl Controls<'_> {
    /// All that a page needs to offer the controls of a run. A run that is gone has none.
    pub async fn standing(self, project: &Project, run: RunId) -> Result<Standing> {
        let Some(Stored { record: run, .. }) = self.runs.run_by_id(project.id, run).await? else {
            return Ok(Standing::default());
        };
        let flags = self.runs.flags().await?;
        // One transaction, so that the bridge is read once.
        let mut tx = self.runs.begin();
        let around = self.runs.circumstances(&mut tx, project, &run).await?;
        Ok(Standing {
            controls: control::available(&run, &around),
            bridge: tx.bridge_of(&run).await?.map(|bridge| self.runs.status_of(bridge, &flags)),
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
        let run = tx.run_by_id(project.id, run).await?.ok_or(Error::RunNotFound)?;
        let around = self.runs.circumstances(&mut tx, project, &run).await?;
        Ok(control::check(control, &run, &around).err())
    }
}

impl Bridges<'_> {
    /// A command that was given to a bridge of `account`.
    ///
    /// # Errors
    /// [`Error::CommandNotFound`], or the store failed.
    pub async fn command(self, account: AccountId, bridge: BridgeId, id: CommandId) -> Result<BridgeCommand> {
        let command: Option<Command> = self.runs.get(Key::command(account, bridge, id)).await?;
        Ok(command.ok_or(Error::CommandNotFound)?.into())
    }

    /// Takes a bridge's answer to a command, and returns the command. One that was settled already keeps its state.
    ///
    /// # Errors
    /// [`Error::CommandNotFound`], or the store failed.
    pub async fn answer_command(
        self,
        account: AccountId,
        bridge: BridgeId,
        id: CommandId,
        answer: &CommandAnswer,
    ) -> Result<CommandStatus> {
        let answered = self.runs.retry(|| async {
            let mut tx = self.runs.begin();
            let command: Command = tx.get(Key::command(account, bridge, id)).await?.ok_or(Error::CommandNotFound)?;
            if command.state != CommandState::Pending {
                return Ok(Some(command.into()));
            }
            settle(tx, Command { reason: answer.reason.clone(), ..command }, answer.state).await.map(Some)
        });
        unless_deleted(answered.await)?.ok_or(Error::CommandNotFound)
    }
}

impl Runs {
    /// Asks a run's bridge to stop, resume or rerun it. The command travels in the answer to the bridge's next
    /// heartbeat, and the run changes only when the bridge reports so.
    ///
    /// ```
    /// # use loupe_runs::{Error, Project, Refusal, Runs, record::Control, report::*, store::MemoryStore, value::*};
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
            let mut run = tx.run_by_id(project.id, run).await?.ok_or(Error::RunNotFound)?;
            let bridge = control::check(control, &run, &self.circumstances(&mut tx, project, &run).await?)?;
            run.follow_owner(project);
            let command = control::ask(control.into(), &mut run, bridge, &flags, tx.now);
            tx.put(run);
            tx.send(command.clone());
            tx.commit(command.into()).await
        })
        .await
    }

    /// The controls that [`control`](Self::control) would accept for `run` now.
    pub async fn available_controls(&self, project: &Project, run: &Run) -> Result<Vec<Control>> {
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
        let (bridge, is_card_held) = (tx.bridge_to_ask(project, run).await?, tx.card_is_held(run).await?);
        Ok(Circumstances { bridge, is_card_held, is_continued })
    }

    /// Withdraws the stop, resume or rerun that waits on a run.
    ///
    /// # Errors
    /// [`Refusal::NothingWaits`], [`Error::RunNotFound`], [`Error::ProjectDeleted`], or the store failed.
    pub async fn cancel_command(&self, project: &Project, run: RunId) -> Result<CommandStatus> {
        self.retry(|| async {
            let mut tx = self.begin();
            let run = tx.run_by_id(project.id, run).await?.ok_or(Error::RunNotFound)?;
            let command: Option<Command> = tx.get(pending_command_key(&run).ok_or(Refusal::NothingWaits)?).await?;
            let pending = command.filter(|command| command.state == CommandState::Pending);
            settle(tx, pending.ok_or(Refusal::NothingWaits)?, CommandState::Cancelled).await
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
            let mut run = tx.run_by_id(project.id, run).await?.ok_or(Error::RunNotFound)?;
            control::dismiss(&mut run)?;
            tx.put(run);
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
                settle(tx, command, CommandState::Expired).await.map(|_| 1)
            });
            count += damage::step(expired.await)?;
        }
        self.pass_succeeded(Pass::ExpireCommands);
        Ok(count)
    }

    /// Asks a bridge of the project's owner to take no new work. A pause never expires.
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

    async fn request_pause(&self, project: &Project, bridge: BridgeId, paused: bool) -> Result<()> {
        self.retry(|| async {
            let mut tx = self.begin_as_owner(project);
            let held = tx.get(Key::bridge(project.owner, bridge)).await?;
            tx.put(control::request_pause(held, project.id, paused)?);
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

    /// The run's bridge among those of the project's present owner. A former owner's machine takes no orders.
    async fn bridge_to_ask(&mut self, project: &Project, run: &Run) -> Result<Option<Bridge>, StoreError> {
        let Some(bridge) = run.bridge else { return Ok(None) };
        self.get(Key::bridge(project.owner, bridge)).await
    }

    async fn card_is_held(&mut self, run: &Run) -> Result<bool, StoreError> {
        let subject = &run.subject;
        Ok(subject.is_card() && self.get::<Hold>(Key::hold(run.project, subject.id())).await?.is_some())
    }
}

pub(crate) fn pending_command_key(run: &Run) -> Option<Key> {
    Some(Key::command(run.owner, run.bridge?, run.detail.pending_command?))
}

/// Settles a pending command that `tx` has read.
async fn settle(mut tx: Tx<'_>, mut command: Command, state: CommandState) -> Result<CommandStatus, Abort> {
    tx.require(Owner::Project(command.project));
    let mut run = tx.run_by_id(command.project, command.run).await?;
    control::settle(&mut command, run.as_mut(), state, tx.now);
    if let Some(run) = run {
        tx.put(run);
    }
    tx.put(command.clone());
    tx.commit(command.into()).await
}
