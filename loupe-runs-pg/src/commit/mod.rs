//! Commits: all change sets of a batch in one transaction of four round trips.
//!
//! 1. Begin, and lock each key that a set guards or writes.
//! 2. Read the versions under the guards, which can no longer change, draw a number for each write, and check that no
//!    newer release has migrated the database.
//! 3. Write the sets whose guards hold, as if one after the other.
//! 4. Commit. Only then is anyone answered.

mod locks;
mod write;

use std::collections::{HashMap, HashSet};

use loupe_runs::store::{ChangeSet, Commit, FORMAT, Guard, Key, StoreError};
use sqlx::PgConnection;

pub(crate) use self::locks::counter_lock;
use self::write::{EncodedWrite, Statement};
use crate::{
    MigrateError,
    lane::{Job, Turn},
    sql::{self, Sql},
};

/// What a guard or a write counts for beside its JSON, in bytes. It bounds the locks and rows of a batch.
const KEY_WEIGHT: usize = 2048;

/// A change set as it is sent. Its caller encodes it, so that the lane's one task does not have to.
pub(crate) struct EncodedSet {
    guards: Vec<Guard>,
    writes: Vec<EncodedWrite>,
    weight: u32,
}

impl EncodedSet {
    pub(crate) fn new(ChangeSet { guards, writes }: ChangeSet) -> Result<Self, StoreError> {
        let writes: Vec<_> = writes.into_iter().map(EncodedWrite::new).collect::<Result<_, _>>()?;
        let bytes = writes.iter().map(EncodedWrite::bytes).sum::<usize>();
        let weight = bytes + KEY_WEIGHT * (guards.len() + writes.len()).max(1);
        Ok(Self { guards, writes, weight: weight.try_into().unwrap_or(u32::MAX) })
    }
}

impl Job for EncodedSet {
    type Answer = Commit;

    const BATCH_WEIGHT: u32 = 1 << 20;
    const QUEUE_WEIGHT: u32 = 256 << 20;

    fn weight(&self) -> u32 {
        self.weight
    }

    async fn serve(connection: &mut PgConnection, turn: &mut Turn<Self>) -> sqlx::Result<()> {
        while let Some(batch) = turn.next().await {
            metrics::histogram!("loupe_runs_commit_batch_size").record(batch.len() as f64);
            let answers: Vec<_> = match apply(connection, batch).await {
                Ok(commits) => commits.into_iter().map(Ok).collect(),
                Err(error) if one_set_may_cause(&error) => {
                    let mut answers = Vec::new();
                    for alone in batch.chunks(1) {
                        let commits = apply(connection, alone).await;
                        answers.push(commits.map(|commits| commits[0]).or_else(conflict_or_failure));
                    }
                    answers
                }
                Err(error) => return Err(error),
            };
            turn.answer(answers);
        }
        Ok(())
    }
}

/// Whether Postgres rolled back over the data (classes 22, 23, 54), a race (40) or a trigger of the host's (P0).
fn one_set_may_cause(error: &sqlx::Error) -> bool {
    sql_state(error).is_some_and(|state| ["22", "23", "40", "54", "P0"].iter().any(|class| state.starts_with(class)))
}

/// A serialization failure or a deadlock wrote nothing, and the next attempt may well succeed.
fn conflict_or_failure(error: sqlx::Error) -> Result<Commit, StoreError> {
    match sql_state(&error).as_deref() {
        Some("40001" | "40P01") => Ok(Commit::Conflict),
        _ => Err(StoreError::unavailable(error)),
    }
}

fn sql_state(error: &sqlx::Error) -> Option<std::borrow::Cow<'_, str>> {
    error.as_database_error()?.code()
}

async fn apply(connection: &mut PgConnection, batch: &[EncodedSet]) -> sqlx::Result<Vec<Commit>> {
    let writes = || batch.iter().flat_map(|set| &set.writes);
    let mut highest_restored = writes().filter_map(EncodedWrite::restored_sequence).max();
    // Moving the counter stops every other writer, and the sweep restores only what the counter has long passed.
    if highest_restored.is_some() {
        let reached = sqlx::query_scalar::<_, Option<i64>>("SELECT pg_sequence_last_value('loupe_runs.numbers')");
        let reached = reached.fetch_one(&mut *connection).await?;
        highest_restored.take_if(|&mut highest| Some(highest) <= reached);
    }
    let mut transaction = locks::of(batch, highest_restored.is_some()).begin(connection).await?;
    if let Some(sequence) = highest_restored {
        let advance = "SELECT setval('loupe_runs.numbers', greatest($1, nextval('loupe_runs.numbers')))";
        sqlx::query(advance).bind(sequence).execute(&mut *transaction).await?;
    }
    let (versions, numbers) = versions_and_numbers(&mut transaction, batch).await?;

    let mut numbers = numbers.into_iter();
    let mut written = HashSet::new();
    let mut statement = Statement::default();
    let mut commits = Vec::with_capacity(batch.len());
    for set in batch {
        let holds = |guard: &Guard| !written.contains(&guard.key) && versions.get(&guard.key) == guard.version.as_ref();
        if !set.guards.iter().all(holds) {
            commits.push(Commit::Conflict);
            continue;
        }
        for (write, number) in set.writes.iter().zip(&mut numbers) {
            // One statement cannot change a row twice.
            if !written.insert(&write.key) || statement.is_full() {
                std::mem::take(&mut statement).execute(&mut transaction).await?;
            }
            statement.add(write, number);
        }
        commits.push(Commit::Applied);
    }
    statement.execute(&mut transaction).await?;
    transaction.commit().await?;
    Ok(commits)
}

/// The version of each guarded record that exists, and an unused number for each write, ascending.
async fn versions_and_numbers<'a>(
    connection: &mut PgConnection,
    batch: &'a [EncodedSet],
) -> sqlx::Result<(HashMap<&'a Key, i64>, Vec<i64>)> {
    let guarded: HashSet<_> = batch.iter().flat_map(|set| &set.guards).map(|guard| &guard.key).collect();
    let guarded: Vec<_> = guarded.into_iter().collect();
    let mut sql = Sql::new("SELECT NULL::bigint, nextval('loupe_runs.numbers') FROM generate_series(1, ");
    sql.push_bind(batch.iter().map(|set| set.writes.len() as i64).sum::<i64>()).push(")");
    for (table, keys) in sql::by_table(guarded.iter().copied()) {
        sql::push_lookup(sql.push(" UNION ALL SELECT place, version"), table, &keys, "version");
    }
    sql.push(format_args!(" UNION ALL SELECT -1, version FROM loupe_runs.migrations WHERE version > {FORMAT}"));

    let (mut versions, mut numbers) = (HashMap::new(), Vec::new());
    for (place, number) in sql.build_query_as::<(Option<i64>, i64)>().fetch_all(connection).await? {
        match place {
            Some(-1) => {
                let newer = MigrateError::NewerFormat { found: number as u32, supported: FORMAT };
                return Err(sqlx::Error::Configuration(newer.into()));
            }
            Some(place) => versions.extend([(guarded[place as usize], number)]),
            None => numbers.push(number),
        }
    }
    numbers.sort_unstable();
    Ok((versions, numbers))
}
