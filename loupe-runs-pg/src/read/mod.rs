//! Reads: one statement for all keys of a batch, and one for all of its scans that have the same shapes.

mod statement;

use std::collections::BTreeMap;

use loupe_runs::store::{Key, Scan, StoreError, Stored, Table};
use sqlx::{PgConnection, Row, error::BoxDynError, postgres::PgRow};

use self::statement::{Shape, get_statement, scans_statement};
use crate::{
    guesses::Guesses,
    lane::{Job, Turn},
    sql, transaction,
};

pub(crate) enum Read {
    Get(Vec<Key>),
    /// Scans that must see one snapshot, and so share a statement.
    Scans(Vec<Scan>),
    /// A scan whose rows have all their columns, which tell where a record stands that cannot be decoded.
    Locate(Scan),
}

/// For a get, the row of each key that has one. For scans, the rows of each page in their order.
pub(crate) type Rows = Vec<Found>;

pub(crate) struct Found {
    /// The place of its key or its scan in the [`Read`].
    place: usize,
    row: PgRow,
}

impl Job for Read {
    /// The caller decodes the rows: that work is then spread over the threads, and a bad record fails only its reader.
    type Answer = Rows;

    const BATCH_WEIGHT: u32 = 1024;
    const QUEUE_WEIGHT: u32 = 1024 * Self::BATCH_WEIGHT;

    /// The most rows that it can return.
    fn weight(&self) -> u32 {
        let rows = match self {
            Self::Get(keys) => keys.len(),
            Self::Scans(scans) => scans.iter().map(Scan::limit).fold(0, usize::saturating_add),
            Self::Locate(scan) => scan.limit(),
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
    let mut rows: Vec<Option<PgRow>> = keys.iter().map(|_| None).collect();
    for Found { place, row } in reader.rows(Read::Get(keys.to_vec())).await? {
        rows[place] = Some(row);
    }
    let mut found = Vec::with_capacity(keys.len());
    for (row, key) in rows.into_iter().zip(keys) {
        let mut stored = None;
        let mut json_bytes = 0;
        if let Some(row) = row {
            stored = Some(decode(&row).map_err(|cause| StoreError::damaged(key.clone(), key.values().into(), cause))?);
            json_bytes = json_of(&row).unwrap_or_default().len();
        }
        if let Some(guesses) = reader.guesses() {
            guesses.note_read(key, stored.as_ref(), json_bytes);
        }
        found.push(stored);
    }
    Ok(found)
}

pub(crate) async fn by_scan(reader: &impl Reader, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
    Ok(by_scans(reader, std::slice::from_ref(scan)).await?.pop().unwrap_or_default())
}

/// The page of each scan, all from one snapshot.
pub(crate) async fn by_scans(reader: &impl Reader, scans: &[Scan]) -> Result<Vec<Vec<Stored>>, StoreError> {
    if scans.is_empty() {
        return Ok(Vec::new());
    }
    let mut pages = vec![Vec::new(); scans.len()];
    for Found { place, row } in reader.rows(Read::Scans(scans.to_vec())).await? {
        match decode(&row) {
            Ok(stored) => pages[place].push(stored),
            Err(_) => return locate_damage(reader, scans).await,
        }
    }
    Ok(pages)
}

/// Makes the scans again, with the columns that tell which record is damaged. It may have been deleted meanwhile.
async fn locate_damage(reader: &impl Reader, scans: &[Scan]) -> Result<Vec<Vec<Stored>>, StoreError> {
    let mut pages = Vec::new();
    for scan in scans {
        let mut page = Vec::new();
        for Found { row, .. } in reader.rows(Read::Locate(scan.clone())).await? {
            match decode(&row) {
                Ok(stored) => page.push(stored),
                Err(cause) => {
                    let table = scan.index().table();
                    let key = sql::values(&row, table.key().columns()).map_err(StoreError::corrupt)?;
                    let position = sql::values(&row, scan.index().columns()).map_err(StoreError::corrupt)?;
                    return Err(StoreError::damaged(Key::new(table, key), position, cause));
                }
            }
        }
        pages.push(page);
    }
    Ok(pages)
}

fn decode(row: &PgRow) -> Result<Stored, BoxDynError> {
    let version = row.try_get(1)?;
    let sequence = row.try_get(2)?;
    let record = serde_json::from_str(str::from_utf8(json_of(row)?)?)?;
    Ok(Stored::new(record, version, sequence))
}

/// `json` is sent as its text.
fn json_of(row: &PgRow) -> sqlx::Result<&[u8]> {
    row.try_get_unchecked(3)
}

/// Where a key or a scan stands in a batch.
#[derive(Clone, Copy)]
struct Origin {
    read: usize,
    place: usize,
}

/// The rows for each read of `batch`.
pub(crate) async fn read(connection: &mut PgConnection, batch: &[Read]) -> sqlx::Result<Vec<Rows>> {
    // Each row comes back with the number of its key or scan in this list.
    let mut origins = Vec::new();
    let mut keys = BTreeMap::<Table, Vec<(i64, &Key)>>::new();
    // For each list of shapes, the scans of each of those shapes.
    let mut scans = BTreeMap::<Vec<Shape>, Vec<Vec<(i64, &Scan)>>>::new();
    for (number, read) in batch.iter().enumerate() {
        let (wanted, locates) = match read {
            Read::Get(wanted) => {
                for (place, key) in wanted.iter().enumerate() {
                    keys.entry(key.table()).or_default().push((origins.len() as i64, key));
                    origins.push(Origin { read: number, place });
                }
                continue;
            }
            Read::Scans(wanted) => (wanted.as_slice(), false),
            Read::Locate(scan) => (std::slice::from_ref(scan), true),
        };
        let shapes = wanted.iter().map(|scan| Shape::of(scan, locates)).collect();
        let by_shape = scans.entry(shapes).or_insert_with(|| vec![Vec::new(); wanted.len()]);
        for (place, scan) in wanted.iter().enumerate() {
            by_shape[place].push((origins.len() as i64, scan));
            origins.push(Origin { read: number, place });
        }
    }

    let mut statements = Vec::new();
    if !keys.is_empty() {
        statements.push(get_statement(&keys));
    }
    for (shapes, by_shape) in &scans {
        statements.push(scans_statement(shapes, by_shape));
    }

    let mut answers: Vec<Rows> = batch.iter().map(|_| Vec::new()).collect();
    for mut statement in statements {
        for row in statement.build().fetch_all(&mut *connection).await? {
            let Origin { read, place } = origins[place_of(&row)?];
            answers[read].push(Found { place, row });
        }
    }
    Ok(answers)
}

fn place_of(row: &PgRow) -> sqlx::Result<usize> {
    Ok(row.try_get::<i64, _>(0)? as usize)
}
