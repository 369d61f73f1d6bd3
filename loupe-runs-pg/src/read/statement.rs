//! The SQL of reads. Each key and each scan is given with a number, which comes back as the first column of its rows.

use std::collections::BTreeMap;

use loupe_runs::store::{Index, Key, Scan, Table};

use crate::sql::{self, Sql, list};

/// What every read selects, after the number of its key or scan.
const COLUMNS: &str = "version, sequence, record";

pub(super) fn get_statement(keys: &BTreeMap<Table, Vec<(i64, &Key)>>) -> Sql {
    let mut sql = Sql::default();
    for (number, (&table, keys)) in keys.iter().enumerate() {
        if number > 0 {
            sql.push(" UNION ALL ");
        }
        sql.push("SELECT place, found.*");
        sql::push_lookup(&mut sql, table, keys, COLUMNS);
    }
    sql
}

/// One statement for scans of several shapes. `by_shape` has the scans of each of `shapes`.
pub(super) fn scans_statement(shapes: &[Shape], by_shape: &[Vec<(i64, &Scan)>]) -> Sql {
    let mut sql = Sql::default();
    for (number, (shape, scans)) in shapes.iter().zip(by_shape).enumerate() {
        if number > 0 {
            sql.push(" UNION ALL ");
        }
        shape.push_select(&mut sql, scans);
    }
    sql
}

/// What decides the text of a scan's statement.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Shape {
    index: Index,
    prefix_length: usize,
    /// Whether the scan starts after a position.
    continues: bool,
    is_descending: bool,
    /// Whether the rows have all columns of the table.
    locates: bool,
}

impl Shape {
    pub(super) fn of(scan: &Scan, locates: bool) -> Self {
        Self {
            index: scan.index(),
            prefix_length: scan.prefix().len(),
            continues: scan.after().is_some(),
            is_descending: scan.is_descending(),
            locates,
        }
    }

    /// Appends one `SELECT` for all `scans`, which have this shape.
    ///
    /// The only plan for it is a loop over the scans, which passes each one's rows on in their order.
    fn push_select(&self, sql: &mut Sql, scans: &[(i64, &Scan)]) {
        let columns = self.index.columns();
        let (fixed, ordered) = columns.split_at(self.prefix_length.min(columns.len() - 1));
        let given = if self.continues { columns } else { fixed };

        // `wanted` has a row for each scan: its prefix, the position that it starts after, its limit and its number.
        sql.push("SELECT place, found.* FROM unnest(");
        for (number, column) in given.iter().enumerate() {
            let values =
                scans.iter().map(|(_, scan)| scan.prefix().iter().chain(scan.after().unwrap_or(&[])).nth(number));
            sql::push_array(sql, column.kind(), values);
        }
        let limits = scans.iter().map(|(_, scan)| i64::try_from(scan.limit()).unwrap_or(i64::MAX));
        sql.push_bind(limits.collect::<Vec<_>>()).push(", ");
        sql.push_bind(scans.iter().map(|&(place, _)| place).collect::<Vec<_>>()).push(") AS wanted (");
        for column in given {
            sql.push(column.name()).push(", ");
        }

        let table = self.index.table().name();
        let predicate = sql::predicate(self.index);
        sql.push(format_args!("page, place), LATERAL (SELECT {COLUMNS}"));
        if self.locates {
            sql.push(", ").push(list("", &self.index.table().columns(), ""));
        }
        sql.push(format_args!(" FROM loupe_runs.{table} WHERE {predicate}"));
        if !fixed.is_empty() {
            sql.push(format_args!(" AND ({}) = ({})", list("", fixed, ""), list("wanted.", fixed, "")));
        }
        let (beyond, direction) = if self.is_descending { ('<', " DESC") } else { ('>', "") };
        if self.continues {
            sql.push(format_args!(" AND ({}) {beyond} ({})", list("", ordered, ""), list("wanted.", ordered, "")));
        }
        sql.push(format_args!(" ORDER BY {} LIMIT wanted.page) AS found", list("", ordered, direction)));
    }
}
