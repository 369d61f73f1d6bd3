//! The life of a command to a bridge: it is given, and then answered, cancelled or expired.

use futures_util::TryStreamExt;

use crate::{
    Error, Person, Project, Refusal, Result,
    answer::CommandStatus,
    engine::control,
    record::{AuditAction, BridgeCommand, Command, CommandState, Control, EventBody, Owner, Run},
    report::CommandAnswer,
    service::{
        Bridges, Pass, Runs, damage,
        tx::{Abort, Tx},
    },
    store::{Index, Key, Scan, StoreError, Stored},
    value::{BridgeId, CommandId, RunId},
};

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
        let attempt = || async {
            let mut tx = self.runs.begin();
            let command = tx.command_for(&person, bridge, id).await?;
            if command.state != CommandState::Pending {
                return Ok(command.into());
            }
            let settled = tx.settle(Command { reason: answer.reason.clone(), ..command }, answer.state).await?;
            tx.commit(settled).await
        };
        match self.runs.retry(attempt).await {
            // The command is being deleted with its project, so to the bridge it is as good as gone.
            Err(Error::ProjectDeleted | Error::AccountDeleted) => Err(Error::CommandNotFound),
            other => other,
        }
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
        let attempt = || async {
            let mut tx = self.begin_as_owner(project);
            let mut run = tx.run_to_control(project, run).await?;
            let context = tx.control_context(project, &run).await?;
            let bridge = control::check(control, &run, &context)?;

            run.follow_owner(project);
            let command = control::new_command(control.into(), &mut run, bridge, &flags, tx.now);
            tx.put(run);
            tx.send_command(command.clone());
            tx.audit(project, control.into(), command.run);
            tx.commit(command.into()).await
        };
        self.retry(attempt).await
    }

    /// Withdraws the stop, resume or rerun that waits on a run.
    ///
    /// # Errors
    /// [`Refusal::NothingWaits`], [`Error::RunNotFound`], [`Error::ProjectDeleted`], or the store failed.
    pub async fn cancel_command(&self, project: &Project, run: RunId) -> Result<CommandStatus> {
        let attempt = || async {
            let mut tx = self.begin();
            let run = tx.run_to_control(project, run).await?;
            let key = pending_command_key(&run).ok_or(Refusal::NothingWaits)?;
            let command = tx.pending_command(key).await?.ok_or(Refusal::NothingWaits)?;

            let cancelled = tx.settle(command, CommandState::Cancelled).await?;
            tx.audit(project, AuditAction::CancelCommand, run.id);
            tx.commit(cancelled).await
        };
        self.retry(attempt).await
    }

    /// The expiry pass: marks as `expired` the pending commands whose time is up, and returns how many. Run it each
    /// minute.
    ///
    /// # Errors
    /// The store failed. The next pass takes the commands that this one left.
    pub async fn expire_commands(&self) -> Result<u64> {
        let now = self.this_second();
        let mut count = 0;
        let mut by_expiry = self.walk_undamaged::<Command>(Scan::new(Index::COMMANDS_BY_EXPIRY, []));
        while let Some(Stored { record: command, .. }) = by_expiry.try_next().await?
            && command.expires_at <= now
        {
            if damage::skip_if_damaged_or_deleted(self.retry(|| self.expire(&command)).await)? {
                count += 1;
            }
        }
        self.pass_succeeded(Pass::ExpireCommands);
        Ok(count)
    }

    /// Whether a command that was sent to a bridge of `person`'s account is about a run of theirs.
    pub(crate) async fn is_meant_for(&self, command: &Command, person: &Person) -> Result<bool, StoreError> {
        let run = self.run_by_id(command.project, command.run).await?;
        Ok(run.is_some_and(|run| run.record.belongs_to(person, command.account)))
    }

    /// Marks a command as expired if it is still pending, and returns whether it was.
    async fn expire(&self, overdue: &Command) -> Result<bool, Abort> {
        let mut tx = self.begin();
        let key = Key::command(overdue.account, overdue.bridge, overdue.id);
        let Some(command) = tx.pending_command(key).await? else { return Ok(false) };
        tx.settle(command, CommandState::Expired).await?;
        tx.commit(true).await
    }
}

/// The key of the command that waits on a run, if one does.
pub(crate) fn pending_command_key(run: &Run) -> Option<Key> {
    Some(Key::command(run.bridge_account(), run.bridge?, run.detail.pending_command?))
}

impl Tx<'_> {
    /// Writes a new command and its event.
    pub(super) fn send_command(&mut self, command: Command) {
        self.queue_event(command.project, EventBody::Command(Box::new(command.clone().into())));
        self.put(command);
    }

    /// A command to a bridge of `person`. One about another person's run is not found.
    async fn command_for(&mut self, person: &Person, bridge: BridgeId, id: CommandId) -> Result<Command> {
        let command = self.get(Key::command(person.account, bridge, id)).await?.ok_or(Error::CommandNotFound)?;
        if self.runs.is_meant_for(&command, person).await? { Ok(command) } else { Err(Error::CommandNotFound) }
    }

    /// The command under `key`, if it is still pending.
    async fn pending_command(&mut self, key: Key) -> Result<Option<Command>, StoreError> {
        Ok(self.get::<Command>(key).await?.filter(|command| command.state == CommandState::Pending))
    }

    /// Gives a pending command, which this transaction has read, its final state, and frees its run for the next one.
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
}
