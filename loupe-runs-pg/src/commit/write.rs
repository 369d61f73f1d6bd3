//! Many writes, to any tables, as one statement.

use std::collections::BTreeMap;

use loupe_runs::store::{Key, StoreError, Table, Value, Write};
use sqlx::PgConnection;

use crate::sql::{self, Sql, list};

/// A statement is copied twice on its way out, and a connection keeps its largest buffer for a while.
const STATEMENT_BYTES: usize = 1 << 20;

pub(super) struct EncodedWrite {
    pub(super) key: Key,
    /// `None` deletes.
    row: Option<Row>,
}

struct Row {
    /// One for each of [`Table::columns`].
    values: Vec<Option<Value>>,
    json: String,
    restored_sequence: Option<i64>,
}

impl EncodedWrite {
    pub(super) fn new(write: Write) -> Result<Self, StoreError> {
        let (record, restored_sequence) = match write {
            Write::Put(record) => (record, None),
            Write::Restore(record, sequence) => (record, Some(sequence)),
            Write::Delete(key) => return Ok(Self { key, row: None }),
        };
        let values = record.table().columns().into_iter().map(|column| record.value(column)).collect();
        let json = serde_json::to_string(&record).map_err(StoreError::corrupt)?;
        Ok(Self { key: record.key(), row: Some(Row { values, json, restored_sequence }) })
    }

    pub(super) fn bytes(&self) -> usize {
        self.row.as_ref().map_or(0, |row| row.json.len())
    }

    pub(super) fn restored_sequence(&self) -> Option<i64> {
        self.row.as_ref()?.restored_sequence
    }
}

/// Writes to different keys.
#[derive(Default)]
pub(super) struct Statement<'a> {
    rows: BTreeMap<Table, Vec<(&'a Row, i64)>>,
    deleted: Vec<&'a Key>,
    bytes: usize,
}

impl<'a> Statement<'a> {
    /// `number` becomes the record's version, and its sequence if it is new.
    pub(super) fn add(&mut self, write: &'a EncodedWrite, number: i64) {
        self.bytes += write.bytes();
        match &write.row {
            Some(row) => self.rows.entry(write.key.table()).or_default().push((row, number)),
            None => self.deleted.push(&write.key),
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.bytes >= STATEMENT_BYTES
    }

    pub(super) async fn execute(self, connection: &mut PgConnection) -> sqlx::Result<()> {
        if self.rows.is_empty() && self.deleted.is_empty() {
            return Ok(());
        }
        let mut sql = Sql::default();
        let mut joint = "WITH";
        for (table, rows) in self.rows {
            sql.push(format_args!("{} put_{} AS (", std::mem::replace(&mut joint, ","), table.name()));
            push_upsert(&mut sql, table, &rows);
            sql.push(")");
        }
        for (table, keys) in sql::by_table(self.deleted.into_iter()) {
            let (joint, name) = (std::mem::replace(&mut joint, ","), table.name());
            // The keys are locked, so their rows stay where the lookup finds them.
            sql.push(format_args!("{joint} delete_{name} AS (DELETE FROM loupe_runs.{name} WHERE ctid = ANY (ARRAY("));
            sql::push_lookup(sql.push("SELECT found.ctid"), table, &keys, "ctid");
            sql.push(")))");
        }
        sql.push(" SELECT").build().execute(connection).await.map(drop)
    }
}

fn push_upsert(sql: &mut Sql, table: Table, rows: &[(&Row, i64)]) {
    let (columns, key) = (table.columns(), table.key().columns());
    let names = list("", &columns, "");
    sql.push(format_args!(
        "INSERT INTO loupe_runs.{} ({names}, version, sequence, record) \
         SELECT {names}, version, sequence, record::json FROM unnest(",
        table.name()
    ));
    for (number, column) in columns.iter().enumerate() {
        sql::push_array(sql, column.kind(), rows.iter().map(|(row, _)| row.values[number].as_ref()));
    }
    let sequences = rows.iter().map(|(row, number)| row.restored_sequence.unwrap_or(*number));
    sql.push_bind(rows.iter().map(|&(_, number)| number).collect::<Vec<_>>()).push(", ");
    sql.push_bind(sequences.collect::<Vec<_>>()).push(", ");
    sql.push_bind(rows.iter().map(|(row, _)| row.json.as_str()).collect::<Vec<_>>());
    sql.push(format_args!(
        ") AS new ({names}, version, sequence, record) \
         ON CONFLICT ({}) DO UPDATE SET version = excluded.version, record = excluded.record",
        list("", key, "")
    ));
    for column in &columns[key.len()..] {
        sql.push(format_args!(", {0} = excluded.{0}", column.name()));
    }
}
