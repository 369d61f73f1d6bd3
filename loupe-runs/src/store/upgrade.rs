//! What a store does with the number of the format that it finds in its data.

use std::ops::RangeInclusive;

use super::{FORMAT, Index, Table};

/// What data of one format lacks, and what it has that today's [`FORMAT`] does not.
///
/// A store asks for this as it opens. In one transaction it creates the new tables and indexes, drops the others, and
/// writes `FORMAT`. **It fills nothing and rewrites no record**: a new index begins empty, also on an old table, since
/// an old record has no [position](crate::record::Record::position) in it until the service has rewritten that record.
///
/// ```
/// use loupe_runs::store::{FORMAT, Table, Upgrade};
///
/// // A database that holds nothing yet has the format 0.
/// assert_eq!(Upgrade::from_format(0)?.new_tables().count(), Table::ALL.len());
/// assert!(!Upgrade::from_format(FORMAT)?.is_needed());
/// assert!(Upgrade::from_format(FORMAT + 1).is_err());
/// # Ok::<(), loupe_runs::store::NewerFormat>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Upgrade {
    from: u32,
}

/// A later release has written the data, so this one must neither read nor change it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("it has format {found}, newer than this release's format {FORMAT}; upgrade loupe-runs")]
#[non_exhaustive]
pub struct NewerFormat {
    /// The format of the data.
    pub found: u32,
}

/// A table or an index that only earlier formats have.
struct Dropped {
    name: &'static str,
    /// The formats that have it.
    formats: RangeInclusive<u32>,
}

const DROPPED_TABLES: &[Dropped] = &[Dropped { name: "revocations", formats: 2..=2 }];

const DROPPED_INDEXES: &[Dropped] = &[
    Dropped { name: "runs_by_subject", formats: 1..=1 },
    Dropped { name: "runs_by_card_number", formats: 1..=1 },
    Dropped { name: "runs_by_session", formats: 1..=1 },
    Dropped { name: "runs_by_spend_date", formats: 1..=1 },
    Dropped { name: "runs_by_experiment", formats: 1..=1 },
    Dropped { name: "swept_runs_by_subject", formats: 1..=1 },
    Dropped { name: "swept_runs_by_spend_date", formats: 1..=1 },
    Dropped { name: "swept_runs_by_experiment", formats: 1..=1 },
    Dropped { name: "revocations_key", formats: 2..=2 },
    Dropped { name: "revocations_by_due_date", formats: 2..=2 },
];

impl Upgrade {
    /// The upgrade of data that has the format `found`.
    ///
    /// # Errors
    /// The format is higher than [`FORMAT`].
    pub fn from_format(found: u32) -> Result<Self, NewerFormat> {
        if found > FORMAT { Err(NewerFormat { found }) } else { Ok(Self { from: found }) }
    }

    /// Whether the format is an earlier one.
    pub fn is_needed(self) -> bool {
        self.from < FORMAT
    }

    /// The tables to create, each with its key.
    pub fn new_tables(self) -> impl Iterator<Item = Table> {
        Table::ALL.iter().copied().filter(move |table| table.first_format() > self.from)
    }

    /// The indexes to create, other than keys.
    pub fn new_indexes(self) -> impl Iterator<Item = Index> {
        self.new_tables().flat_map(Table::secondary_indexes)
    }

    /// The names of the tables to drop.
    pub fn dropped_tables(self) -> impl Iterator<Item = &'static str> {
        self.names_among(DROPPED_TABLES)
    }

    /// The names of the indexes to drop, those of the dropped tables and their keys too.
    pub fn dropped_indexes(self) -> impl Iterator<Item = &'static str> {
        self.names_among(DROPPED_INDEXES)
    }

    /// The names of those of `all` that the old format has.
    fn names_among(self, all: &'static [Dropped]) -> impl Iterator<Item = &'static str> {
        all.iter().filter(move |dropped| dropped.formats.contains(&self.from)).map(|dropped| dropped.name)
    }
}
