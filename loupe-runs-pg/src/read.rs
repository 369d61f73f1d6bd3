//! Reads: one statement for all keys of a batch, and one for all of its scans that have the same shape.

use std::collections::BTreeMap;

use loupe_runs::store::{Index, Key, Scan, StoreError, Stored};
use sqlx::{PgConnection, Row, error::BoxDynError, postgres::PgRow};

use crate::{
    guesses::Guesses,
    lane::{Job, Turn},
    sql::{self, Sql, list},
    transaction,
};

const COLUMNS: &str = "version, sequence, record";

pub(crate) enum Read {
    Get(Vec<Key>),
    Scan(Scan),
    /// A scan whose rows have all their columns, which tell where a record stands that cannot be decoded.
    Locate(Scan),
}

pub(crate) type Rows = Vec<Option<PgRow>>;

impl Job for Read {
    /// The caller decodes the rows: that work is then spread over the threads, and a bad record fails only its reader.
    type Answer = Rows;

    const BATCH_WEIGHT: u32 = 1024;
    const QUEUE_WEIGHT: u32 = 1024 * Self::BATCH_WEIGHT;

    /// The most rows that it can return.
    fn weight(&self) -> u32 {
        let rows = match self {
            Self::Get(keys) => keys.len(),
            Self::Scan(scan) | Self::Locate(scan) => scan.limit(),
        };
        rows.min(Self::BATCH_WEIGHT as usize) as u32
    }

    /// One transaction serves the whole turn. It is there for its settings: each statement has a new snapshot.
    async fn serve(connection: &mut PgConnection, turn: &mut Turn<Self>) -> sqlx::Result<()> {
        let mut transaction = transaction::begin(connection).await?;
        while let Some(batch) = turn.next().await {
            let answers = read(&mut transaction, batch).await?;
            turn.answer(answers.into_iter().map(Ok));
        }
        transaction.commit().await
    }
}

/// Something that answers a [`Read`], and so a store's reads.
pub(crate) trait Reader: Sync {
    fn rows(&self, read: Read) -> impl Future<Output = Result<Rows, StoreError>> + Send;

    /// Where to note the records that are read by their keys.
    fn guesses(&self) -> Option<&Guesses> {
        None
    }
}

pub(crate) async fn by_keys(reader: &impl Reader, keys: &[Key]) -> Result<Vec<Option<Stored>>, StoreError> {
    if keys.is_empty() {
        return Ok(Vec::new());
    }
    let rows = reader.rows(Read::Get(keys.to_vec())).await?;
    let mut found = Vec::with_capacity(keys.len());
    for (row, key) in rows.into_iter().zip(keys) {
        let damaged = |cause| StoreError::damaged(key.clone(), key.values().into(), cause);
        let stored = row.as_ref().map(decode).transpose().map_err(damaged)?;
        if let Some(guesses) = reader.guesses() {
            let json_bytes = row.as_ref().and_then(|row| json_of(row).ok()).map_or(0, <[u8]>::len);
            guesses.note_read(key, stored.as_ref(), json_bytes);
        }
        found.push(stored);
    }
    Ok(found)
}

pub(crate) async fn by_scan(reader: &impl Reader, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
    let rows = reader.rows(Read::Scan(scan.clone())).await?;
    if let Ok(page) = rows.into_iter().flatten().map(|row| decode(&row)).collect() {
        return Ok(page);
    }
    let (index, table) = (scan.index(), scan.index().table());
    let decode = |row: PgRow| {
        decode(&row).or_else(|cause| {
            let [key, position] =
                [table.key(), index].map(|of| sql::values(&row, of.columns()).map_err(StoreError::corrupt));
            Err(StoreError::damaged(Key::new(table, key?), position?, cause))
        })
    };
    reader.rows(Read::Locate(scan.clone())).await?.into_iter().flatten().map(decode).collect()
}

fn decode(row: &PgRow) -> Result<Stored, BoxDynError> {
    Ok(Stored::new(serde_json::from_str(str::from_utf8(json_of(row)?)?)?, row.try_get(1)?, row.try_get(2)?))
}

/// `json` is sent as its text.
fn json_of(row: &PgRow) -> sqlx::Result<&[u8]> {
    row.try_get_unchecked(3)
}

pub(crate) async fn read(connection: &mut PgConnection, batch: &[Read]) -> sqlx::Result<Vec<Rows>> {
    let mut keys = Vec::new();
    let mut scans = BTreeMap::<_, Vec<_>>::new();
    for (place, read) in (0..).zip(batch) {
        match read {
            Read::Get(wanted) => keys.extend(wanted),
            Read::Scan(scan) | Read::Locate(scan) => {
                scans.entry(Shape::of(scan, matches!(read, Read::Locate(_)))).or_default().push((place, scan));
            }
        }
    }

    let mut found = get(connection, &keys).await?.into_iter();
    let answer = |read: &Read| match read {
        Read::Get(wanted) => found.by_ref().take(wanted.len()).collect(),
        Read::Scan(_) | Read::Locate(_) => Vec::new(),
    };
    let mut answers: Vec<_> = batch.iter().map(answer).collect();
    for (shape, scans) in scans {
        for row in shape.statement(&scans).build().fetch_all(&mut *connection).await? {
            answers[place_of(&row)?].push(Some(row));
        }
    }
    Ok(answers)
}

async fn get(connection: &mut PgConnection, keys: &[&Key]) -> sqlx::Result<Vec<Option<PgRow>>> {
    let mut found: Vec<_> = keys.iter().map(|_| None).collect();
    if keys.is_empty() {
        return Ok(found);
    }
    let mut sql = Sql::default();
    for (number, (table, keys)) in sql::by_table(keys.iter().copied()).into_iter().enumerate() {
        sql.push(if number == 0 { "" } else { " UNION ALL " }).push("SELECT place, found.*");
        sql::push_lookup(&mut sql, table, &keys, COLUMNS);
    }
    for row in sql.build().fetch_all(connection).await? {
        let place = place_of(&row)?;
        found[place] = Some(row);
    }
    Ok(found)
}

fn place_of(row: &PgRow) -> sqlx::Result<usize> {
    Ok(row.try_get::<i64, _>(0)? as usize)
}

/// What decides the text of a scan's statement.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Shape {
    index: Index,
    prefix: usize,
    continues: bool,
    descending: bool,
    locates: bool,
}

impl Shape {
    fn of(scan: &Scan, locates: bool) -> Self {
        let (index, prefix) = (scan.index(), scan.prefix().len());
        Self { index, prefix, continues: scan.after().is_some(), descending: scan.is_descending(), locates }
    }

    /// The only plan for it is a loop over the scans, which passes each one's rows on in their order.
    fn statement(&self, scans: &[(i64, &Scan)]) -> Sql {
        let columns = self.index.columns();
        let (fixed, ordered) = columns.split_at(self.prefix.min(columns.len() - 1));
        let given = if self.continues { columns } else { fixed };

        let mut sql = Sql::new("SELECT place, found.* FROM unnest(");
        for (number, column) in given.iter().enumerate() {
            let values =
                scans.iter().map(|(_, scan)| scan.prefix().iter().chain(scan.after().unwrap_or(&[])).nth(number));
            sql::push_array(&mut sql, column.kind(), values);
        }
        let limits = scans.iter().map(|(_, scan)| i64::try_from(scan.limit()).unwrap_or(i64::MAX));
        sql.push_bind(limits.collect::<Vec<_>>()).push(", ");
        sql.push_bind(scans.iter().map(|&(place, _)| place).collect::<Vec<_>>()).push(") AS wanted (");
        for column in given {
            sql.push(column.name()).push(", ");
        }

        let (table, predicate) = (self.index.table().name(), sql::predicate(self.index));
        sql.push(format_args!("page, place), LATERAL (SELECT {COLUMNS}"));
        if self.locates {
            sql.push(", ").push(list("", &self.index.table().columns(), ""));
        }
        sql.push(format_args!(" FROM loupe_runs.{table} WHERE {predicate}"));
        if !fixed.is_empty() {
            sql.push(format_args!(" AND ({}) = ({})", list("", fixed, ""), list("wanted.", fixed, "")));
        }
        let (beyond, direction) = if self.descending { ('<', " DESC") } else { ('>', "") };
        if self.continues {
            sql.push(format_args!(" AND ({}) {beyond} ({})", list("", ordered, ""), list("wanted.", ordered, "")));
        }
        sql.push(format_args!(" ORDER BY {} LIMIT wanted.page) AS found", list("", ordered, direction)));
        sql
    }
}
