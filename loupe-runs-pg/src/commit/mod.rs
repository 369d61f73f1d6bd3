//! Commits: all change sets of a batch in one transaction, which is as a rule one call of a [function].
//!
//! 1. Lock each key that a set guards or writes.
//! 2. Check that no newer release has migrated the database, and draw a number for each write.
//! 3. Check the guards, whose records can no longer change.
//! 4. Write the sets whose guards hold.
//! 5. Commit. Only then is anyone answered.

mod batch;
mod call;
mod function;
mod locks;
mod set;

use loupe_runs::store::StoreError;
use sqlx::PgConnection;

use self::{batch::Batch, call::Opening, set::EncodedWrite};
pub(crate) use self::{function::FUNCTION, set::EncodedSet};
use crate::{
    lane::{Job, Turn},
    sql, transaction,
};

/// What became of a change set.
pub(crate) enum Outcome {
    /// With the version that each of its writes gave.
    Applied {
        versions: Vec<i64>,
    },
    Conflict,
}

impl Job for EncodedSet {
    type Answer = Outcome;

    const BATCH_WEIGHT: u32 = 1 << 20;
    const QUEUE_WEIGHT: u32 = 256 << 20;

    fn weight(&self) -> u32 {
        self.weight
    }

    async fn serve(connection: &mut PgConnection, turn: &mut Turn<Self>) -> sqlx::Result<()> {
        while let Some(batch) = turn.next().await {
            metrics::histogram!("loupe_runs_commit_batch_size").record(batch.len() as f64);
            let answers: Vec<_> = match apply(connection, batch).await {
                Ok(outcomes) => outcomes.into_iter().map(Ok).collect(),
                Err(error) if one_set_may_cause(&error) => apply_one_by_one(connection, batch).await,
                Err(error) => return Err(error),
            };
            turn.answer(answers);
        }
        Ok(())
    }
}

/// Gives each set a transaction of its own, so that one which Postgres refuses fails alone.
async fn apply_one_by_one(connection: &mut PgConnection, sets: &[EncodedSet]) -> Vec<Result<Outcome, StoreError>> {
    let mut answers = Vec::new();
    for alone in sets.chunks(1) {
        match apply(connection, alone).await {
            Ok(outcomes) => answers.extend(outcomes.into_iter().map(Ok)),
            Err(error) => answers.push(conflict_or_failure(error)),
        }
    }
    answers
}

/// Whether Postgres rolled back over the data (classes 21, 22, 23, 54), a race (40) or a trigger of the host's (P0).
fn one_set_may_cause(error: &sqlx::Error) -> bool {
    let Some(state) = sql::state_of(error) else { return false };
    ["21", "22", "23", "40", "54", "P0"].iter().any(|class| state.starts_with(class))
}

/// A serialization failure or a deadlock wrote nothing, and the next attempt may well succeed.
fn conflict_or_failure(error: sqlx::Error) -> Result<Outcome, StoreError> {
    match sql::state_of(&error).as_deref() {
        Some("40001" | "40P01") => Ok(Outcome::Conflict),
        _ => Err(StoreError::unavailable(error)),
    }
}

/// Commits `sets` in one transaction, and returns the outcome of each.
async fn apply(connection: &mut PgConnection, sets: &[EncodedSet]) -> sqlx::Result<Vec<Outcome>> {
    let highest_restored = restored_beyond_the_counter(connection, sets).await?;
    let mut opening = Opening { locks: locks::of(sets, highest_restored.is_some()), highest_restored };
    let mut batch = Batch::new(sets);
    let mut call = batch.next_call();
    if !batch.needs_another_call()
        && let Some(answer) = call.execute(connection, &opening).await?
    {
        batch.note(&call, answer);
        return Ok(batch.into_outcomes());
    }

    // The batch takes several calls, or the host's default is another isolation level.
    let mut transaction = transaction::begin(connection).await?;
    loop {
        let answer = call.execute(&mut transaction, &std::mem::take(&mut opening)).await?;
        let Some(answer) = answer else {
            return Err(sqlx::Error::Configuration("Postgres has ignored the isolation level READ COMMITTED".into()));
        };
        batch.note(&call, answer);
        if !batch.needs_another_call() {
            break;
        }
        call = batch.next_call();
    }
    transaction.commit().await?;
    Ok(batch.into_outcomes())
}

/// The highest sequence that `sets` restore, if the counter must be moved past it. Moving it stops every other
/// writer. The sweep never needs that, since it restores only sequences that the counter has long passed.
async fn restored_beyond_the_counter(connection: &mut PgConnection, sets: &[EncodedSet]) -> sqlx::Result<Option<i64>> {
    let highest = sets.iter().flat_map(|set| &set.writes).filter_map(EncodedWrite::restored_sequence).max();
    if highest.is_none() {
        return Ok(None);
    }
    let reached = sqlx::query_scalar("SELECT pg_sequence_last_value('loupe_runs.numbers')");
    let reached: Option<i64> = reached.fetch_one(connection).await?;
    Ok(if highest > reached { highest } else { None })
}
