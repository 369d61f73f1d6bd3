//! One call of the [function](super::function): its arguments and its answer.

use loupe_runs::store::{Column, FORMAT, Guard, Key, Value};
use sqlx::{PgConnection, Row as _, postgres::PgArguments};

use super::{
    function::{Action, FUNCTION, Step},
    set::{EncodedWrite, Row},
};
use crate::{
    MigrateError,
    sql::{add_argument, add_array},
    transaction::Locks,
};

/// What the first call of a transaction does before its steps.
#[derive(Default)]
pub(super) struct Opening {
    pub(super) locks: Locks,
    /// The counter is moved past it.
    pub(super) highest_restored: Option<i64>,
}

/// Guards, and writes to different keys. A set is named by its place in the batch.
#[derive(Default)]
pub(super) struct Call<'a> {
    pub(super) guards: Vec<(usize, &'a Guard)>,
    pub(super) writes: Vec<(usize, &'a EncodedWrite)>,
}

pub(super) struct Answer {
    /// The sets with a guard that did not hold. None of their writes was made.
    pub(super) refused_sets: Vec<i32>,
    /// One for each write of the call, ascending: its record's version, and its sequence if it is new.
    pub(super) numbers: Vec<i64>,
}

/// A guard or a write, as the function takes it.
struct Item<'a> {
    step: Step,
    set: usize,
    key: &'a Key,
    guarded_version: Option<i64>,
    /// Its place among the writes of the call, from 1.
    write: Option<i32>,
    row: Option<&'a Row>,
}

impl Call<'_> {
    /// Calls the function. It returns `None` where the transaction is not `READ COMMITTED`, so that nothing was done.
    pub(super) async fn execute(
        &self,
        connection: &mut PgConnection,
        opening: &Opening,
    ) -> sqlx::Result<Option<Answer>> {
        let query = sqlx::query_with(FUNCTION.call.as_str(), self.arguments(opening)?);
        // A call on its own commits after its row is sent, so the answer is read to its end.
        let row = query.fetch_all(connection).await?.pop().ok_or(sqlx::Error::RowNotFound)?;
        if let Some(found) = row.try_get::<Option<i32>, _>(0)? {
            let newer = MigrateError::NewerFormat { found: found.unsigned_abs(), supported: FORMAT };
            return Err(sqlx::Error::Configuration(newer.into()));
        }
        let Some(refused_sets) = row.try_get(1)? else { return Ok(None) };
        Ok(Some(Answer { refused_sets, numbers: row.try_get(2)? }))
    }

    /// The arguments, in the order of the function's parameters.
    fn arguments(&self, opening: &Opening) -> sqlx::Result<PgArguments> {
        let items = self.items();
        let mut step_numbers = Vec::new();
        let mut step_last_items = Vec::new();
        let mut last_item = 0;
        for of_one_step in items.chunk_by(|one, next| one.step == next.step) {
            last_item += of_one_step.len() as i32;
            step_numbers.push(FUNCTION.number_of(of_one_step[0].step));
            step_last_items.push(last_item);
        }

        let mut arguments = PgArguments::default();
        add_argument(&mut arguments, opening.locks.ids())?;
        add_argument(&mut arguments, opening.locks.are_exclusive())?;
        add_argument(&mut arguments, opening.highest_restored)?;
        add_argument(&mut arguments, self.writes.len() as i32)?;
        add_argument(&mut arguments, step_numbers)?;
        add_argument(&mut arguments, step_last_items)?;
        add_argument(&mut arguments, array_of(&items, |item| Some(item.set as i32)))?;
        add_argument(&mut arguments, array_of(&items, |item| item.guarded_version))?;
        add_argument(&mut arguments, array_of(&items, |item| item.write))?;
        add_argument(&mut arguments, array_of(&items, |item| item.row?.restored_sequence))?;
        add_argument(&mut arguments, array_of(&items, |item| Some(item.row?.json.as_str())))?;
        for &column in &FUNCTION.columns {
            let values = array_of(&items, |item| item.value(column));
            add_array(&mut arguments, column.kind(), values.into_iter())?;
        }
        Ok(arguments)
    }

    /// Its guards and its writes, sorted by their steps.
    fn items(&self) -> Vec<Item<'_>> {
        let mut items = Vec::with_capacity(self.guards.len() + self.writes.len());
        for &(set, Guard { key, version }) in &self.guards {
            let step = Step { action: Action::Guard, table: key.table() };
            items.push(Item { step, set, key, guarded_version: *version, write: None, row: None });
        }
        for (place, &(set, EncodedWrite { key, row })) in (1..).zip(&self.writes) {
            let step = Step { action: if row.is_some() { Action::Put } else { Action::Delete }, table: key.table() };
            items.push(Item { step, set, key, guarded_version: None, write: Some(place), row: row.as_ref() });
        }
        items.sort_by_key(|item| item.step);
        items
    }
}

impl<'a> Item<'a> {
    fn value(&self, column: Column) -> Option<&'a Value> {
        if let Some(place) = self.key.table().key().columns().iter().position(|&of_key| of_key == column) {
            return self.key.values().get(place);
        }
        let (_, value) = self.row?.values.iter().find(|(other, _)| *other == column)?;
        Some(value)
    }
}

/// A value for each item. The nulls at the end are left out, since Postgres reads a place beyond an array as null.
fn array_of<'a, T>(items: &[Item<'a>], value: impl Fn(&Item<'a>) -> Option<T>) -> Vec<Option<T>> {
    let Some(last) = items.iter().rposition(|item| value(item).is_some()) else { return Vec::new() };
    items[..=last].iter().map(value).collect()
}
