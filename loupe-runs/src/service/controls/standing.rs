//! Which controls a run offers, and why it refuses the others.
//!
//! A run's `dependents` count the commands and the runs that point at it. With none, there is nothing to look up.

use std::future::ready;

use futures_util::TryStreamExt;

use super::Controls;
use crate::{
    Project, Refusal, Result,
    answer::{BridgeStatus, CommandStatus},
    engine::control::{self, ControlContext},
    record::{Command, CommandKind, CommandState, Control, Hold, Run},
    service::{Runs, tx::Tx},
    store::{Index, Key, Scan, StoreError, Stored},
    value::{Count, RunId},
};

/// What a person should know of a run before they use a control on it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Standing {
    /// Whether the caller's role lets them control, dismiss and delete the run.
    pub may_control: bool,
    /// See [`Facts::has_ended_badly`](crate::record::Facts::has_ended_badly).
    pub has_ended_badly: bool,
    /// The controls that [`Runs::control`] would accept now.
    pub controls: Vec<Control>,
    /// Its bridge, whether or not that follows the run's project; `None` if it never sent a heartbeat.
    pub bridge: Option<BridgeStatus>,
    /// Its latest stop, resume or rerun, if the bridge refused that or never answered, and the run has not moved since.
    pub failed_command: Option<CommandStatus>,
    /// [Why it ended](crate::record::Run::likeliest_reason), for people.
    pub likeliest_reason: Option<String>,
}

impl Controls<'_> {
    /// All that a page needs to offer the controls of a run. A run that is gone has none.
    pub async fn standing(self, project: &Project, run: RunId) -> Result<Standing> {
        let run = match self.runs.run_by_id(project.id, run).await? {
            Some(Stored { record: run, .. }) if project.may_read(&run) => run,
            _ => return Ok(Standing::default()),
        };
        let flags = self.runs.flags().await?;

        // The transaction only caches, so that the bridge is read once.
        let mut tx = self.runs.begin();
        let context = tx.control_context(project, &run).await?;
        let may_control = project.may_control(&run);
        Ok(Standing {
            may_control,
            has_ended_badly: run.has_ended_badly(),
            controls: if may_control { control::available(&run, &context) } else { Vec::new() },
            bridge: tx.bridge_of(&run, run.owner).await?.map(|bridge| self.runs.bridge_status(bridge, &flags)),
            failed_command: self.failed_command(&run).await?,
            likeliest_reason: run.likeliest_reason(),
        })
    }

    /// Why [`control`](crate::Runs::control) would refuse this now; `None` where it would not.
    ///
    /// # Errors
    /// [`RunNotFound`](crate::Error::RunNotFound), or the store failed.
    pub async fn refusal(self, project: &Project, run: RunId, control: Control) -> Result<Option<Refusal>> {
        let run = self.runs.find_run(project, run.into()).await?.record;
        let context = self.runs.begin().control_context(project, &run).await?;
        Ok(control::check(control, &run, &context).err())
    }

    /// The run's latest stop, resume or rerun, if its bridge refused that or never answered, and the run has not moved
    /// since.
    async fn failed_command(self, run: &Run) -> Result<Option<CommandStatus>> {
        if run.detail.dependents == Count::ZERO {
            return Ok(None);
        }
        let of_run = Scan::new(Index::COMMANDS_BY_RUN, [run.project.into(), run.id.into()]);
        let commands: Vec<Command> = self.runs.in_order_of_creation(of_run).await?;
        let Some(latest) = commands.into_iter().rfind(|command| command.kind != CommandKind::CollectSessionUsage)
        else {
            return Ok(None);
        };

        let has_failed = matches!(latest.state, CommandState::Refused | CommandState::Expired);
        let has_moved_since = run.detail.history.iter().any(|entry| entry.received_at > latest.requested_at);
        if has_failed && !has_moved_since { Ok(Some(latest.into())) } else { Ok(None) }
    }
}

impl Runs {
    /// The controls that [`control`](Self::control) would accept for `run` now.
    pub async fn available_controls(&self, project: &Project, run: &Run) -> Result<Vec<Control>> {
        if !project.may_control(run) {
            return Ok(Vec::new());
        }
        let context = self.begin().control_context(project, run).await?;
        Ok(control::available(run, &context))
    }
}

impl Tx<'_> {
    /// Reads what decides, beside the run itself, whether a control is allowed.
    pub(super) async fn control_context(&mut self, project: &Project, run: &Run) -> Result<ControlContext, StoreError> {
        let is_continued = self.is_continued(run).await?;
        // The bridge is looked up under the present owner, since a former owner's machine takes no orders.
        let bridge = self.bridge_of(run, project.owner).await?;
        let is_card_held = self.is_card_held(run).await?;
        Ok(ControlContext { bridge, is_card_held, is_continued })
    }

    /// Whether another run continues `run`. The scan can be outside the transaction, since a new such run also changes
    /// `run`, and so makes the commit conflict.
    async fn is_continued(&mut self, run: &Run) -> Result<bool, StoreError> {
        if run.detail.dependents == Count::ZERO {
            return Ok(false);
        }
        let children = self.runs.walk_undamaged::<Run>(Scan::new(Index::RUNS_BY_PARENT, [run.id.into()]));
        children.try_any(|child| ready(control::has_taken_over(&child.record))).await
    }

    async fn is_card_held(&mut self, run: &Run) -> Result<bool, StoreError> {
        if !run.subject.is_card() {
            return Ok(false);
        }
        Ok(self.get::<Hold>(Key::hold(run.project, run.subject.id())).await?.is_some())
    }
}
