//! The tables, columns and indexes that every store keeps. Their names and numbers are part of each stored format.

use super::ValueKind;

/// The version of the tables, the indexes and the serde form of records. It rises with each change that an older
/// release could not read, or would undo with its next write.
///
/// A store keeps it with its data, and asks [`Upgrade`](super::Upgrade) what the number that it finds there means.
pub const FORMAT: u32 = 3;

/// The records of one kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Table(TableId);

impl Table {
    /// The index whose columns identify a record. Every record is in it.
    pub fn key(self) -> Index {
        Index(IndexId::Key(self.0))
    }

    /// Its key, then its other indexes. A later release may add and drop indexes: know one by its name or
    /// [number](Index::number), never by its place here.
    pub fn indexes(self) -> impl Iterator<Item = Index> + Clone {
        std::iter::once(self.key()).chain(self.secondary_indexes())
    }

    /// Each column of its indexes, once, the key's first. [`Column::SEQUENCE`] is left out: every table has it.
    pub fn columns(self) -> Vec<Column> {
        let mut columns = Vec::new();
        for &column in self.indexes().flat_map(Index::columns) {
            if column != Column::SEQUENCE && !columns.contains(&column) {
                columns.push(column);
            }
        }
        columns
    }

    /// Every table but that of the marks, which are about the store itself and are neither copied nor counted.
    pub(super) fn all_with_data() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|&table| table != Self::MARKS)
    }

    /// Its indexes other than its key.
    pub(super) fn secondary_indexes(self) -> impl Iterator<Item = Index> + Clone {
        SECONDARY_INDEXES.iter().copied().filter(move |index| index.table() == self)
    }
}

/// A value that is drawn from a record so that records can be found by it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Column(ColumnId);

/// An order of a table's records, by the values of some columns.
///
/// A record that has no value for one of the columns is not in the index. No two records have the same place in it:
/// an index is the table's key, or ends in [`Column::SEQUENCE`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Index(IndexId);

struct IndexDefinition {
    name: &'static str,
    number: u8,
    table: Table,
    columns: &'static [Column],
}

impl Index {
    /// Its name, which no other index or table has: lower-case letters and underscores.
    pub const fn name(self) -> &'static str {
        self.definition().name
    }

    /// Its number, which no other index of its table ever had or will have. A table's key has 0.
    pub const fn number(self) -> u8 {
        self.definition().number
    }

    /// Its table.
    pub const fn table(self) -> Table {
        self.definition().table
    }

    /// The columns that it sorts by, the most significant first.
    pub const fn columns(self) -> &'static [Column] {
        self.definition().columns
    }
}

/// Defines a constant of [`Column`] for each line `CONSTANT = stored_name: Kind`.
macro_rules! columns {
    ($($(#[$doc:meta])* $constant:ident = $name:ident: $kind:ident,)+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[expect(non_camel_case_types, reason = "a variant has its column's name")]
        enum ColumnId {
            sequence,
            $($name,)+
        }

        impl Column {
            /// The record's [sequence](super::Stored::sequence), which the store supplies.
            pub const SEQUENCE: Self = Self(ColumnId::sequence);

            $($(#[$doc])* pub(crate) const $constant: Self = Self(ColumnId::$name);)+

            /// Its name: lower-case letters and underscores.
            pub const fn name(self) -> &'static str {
                match self.0 {
                    ColumnId::sequence => "sequence",
                    $(ColumnId::$name => stringify!($name),)+
                }
            }

            /// The kind of its values.
            pub const fn kind(self) -> ValueKind {
                match self.0 {
                    ColumnId::sequence => ValueKind::Integer,
                    $(ColumnId::$name => ValueKind::$kind,)+
                }
            }
        }
    };
}

columns! {
    ACCOUNT = account_id: Uuid,
    BRIDGE = bridge_id: Uuid,
    /// Until when a run may overlap others of its bridge: its end, or for ever while it is under way. A run that the
    /// bridge may hold but that overlaps nothing, such as a queued one, has the earliest time.
    BUSY_UNTIL = busy_until: Time,
    CONTINUES = continues: Uuid,
    DUE_AT = due_at: Time,
    EXPERIMENT = experiment: Text,
    HELD_BY = held_by: Uuid,
    ID = id: Uuid,
    NAME = name: Text,
    /// A command's expiry, while it is pending.
    PENDING_UNTIL = pending_until: Time,
    /// `open` for an open run.
    PHASE = phase: Text,
    PROJECT = project_id: Uuid,
    RAISED_AT = raised_at: Time,
    /// The bridge, as part of a run's identity. An interactive run has a stand-in here and in `RUN_KEY`.
    REPORTER = reporter_id: Uuid,
    RUN = run_id: Uuid,
    RUN_KEY = run_key: Uuid,
    SAMPLED_AT = sampled_at: Time,
    SCOPE = scope: Text,
    SEQ = seq: Integer,
    STREAM = stream_id: Uuid,
    SUBJECT = subject_id: Uuid,
    UPDATED_AT = updated_at: Time,
}

/// Defines the constants of [`Table`] and [`Index`].
///
/// A table is `CONSTANT = stored_name(KEY, COLUMNS) since FORMAT { indexes }`. An index is
/// `NUMBER: CONSTANT = stored_name(COLUMNS)`, and gets [`Column::SEQUENCE`] as its last column.
macro_rules! tables {
    ($($table:ident = $name:ident($($key:ident),+) since $format:literal {
        $($number:literal: $index:ident = $index_name:ident($($column:ident),+),)*
    })+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[expect(non_camel_case_types, reason = "a variant has its table's name")]
        enum TableId {
            $($name,)+
        }

        impl Table {
            /// Every table. A later release may add tables and indexes.
            pub const ALL: &'static [Self] = &[$(Self::$table),+];

            $(pub(crate) const $table: Self = Self(TableId::$name);)+

            /// Its name: lower-case letters and underscores.
            pub const fn name(self) -> &'static str {
                match self.0 {
                    $(TableId::$name => stringify!($name),)+
                }
            }

            /// The [`FORMAT`] that added it. In data of a lower one it is missing, and counts as empty.
            pub const fn first_format(self) -> u32 {
                match self.0 {
                    $(TableId::$name => $format,)+
                }
            }
        }

        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[expect(non_camel_case_types, reason = "a variant has its index's name")]
        enum IndexId {
            Key(TableId),
            $($($index_name,)*)+
        }

        impl Index {
            $($(pub(crate) const $index: Self = Self(IndexId::$index_name);)*)+

            const fn definition(self) -> &'static IndexDefinition {
                match self.0 {
                    $(IndexId::Key(TableId::$name) => &IndexDefinition {
                        name: concat!(stringify!($name), "_key"),
                        number: 0,
                        table: Table::$table,
                        columns: &[$(Column::$key),+],
                    },)+
                    $($(IndexId::$index_name => &IndexDefinition {
                        name: stringify!($index_name),
                        number: $number,
                        table: Table::$table,
                        columns: &[$(Column::$column,)+ Column::SEQUENCE],
                    },)*)+
                }
            }
        }

        const SECONDARY_INDEXES: &[Index] = &[$($(Index::$index,)*)+];
    };
}

tables! {
    TOMBSTONES = tombstones(SCOPE, ID) since 1 {}
    FLAGS = flags(SCOPE) since 1 {}
    MARKS = marks(SCOPE) since 2 {}
    // The numbers 4 to 6, 8 and 9 were those of dropped indexes.
    RUNS = runs(PROJECT, RUN_KEY, REPORTER) since 1 {
        1: RUNS_BY_ID = runs_by_id(ID),
        2: RUNS_BY_PROJECT = runs_by_project(PROJECT),
        3: RUNS_BY_PHASE = runs_by_phase(PHASE, PROJECT),
        7: RUNS_BY_BRIDGE = runs_by_bridge(ACCOUNT, BRIDGE, BUSY_UNTIL),
        10: RUNS_BY_PARENT = runs_by_parent(CONTINUES),
    }
    // The numbers 2 to 4 were those of dropped indexes.
    FACTS = swept_runs(ID) since 1 {
        1: FACTS_BY_PROJECT = swept_runs_by_project(PROJECT),
    }
    SWEPT_KEYS = swept_keys(PROJECT, RUN_KEY, REPORTER) since 2 {}
    PROGRESS = progress(PROJECT, RUN_KEY, REPORTER) since 2 {}
    OUTPUT = output(PROJECT, RUN_KEY, REPORTER, SEQ) since 2 {}
    OUTPUT_HEADS = output_heads(PROJECT, RUN_KEY, REPORTER) since 2 {}
    BUDGETS = budgets(PROJECT, SCOPE) since 2 {}
    ALERTS = alerts(PROJECT, ID) since 2 {
        1: ALERTS_BY_RECEIVER = alerts_by_receiver(STREAM),
        2: ALERTS_BY_AGE = alerts_by_age(RAISED_AT),
    }
    DIGESTS = digests(PROJECT, ID) since 3 {}
    JOBS = jobs(PROJECT, NAME) since 3 {
        1: JOBS_BY_DEADLINE = jobs_by_deadline(DUE_AT),
        2: JOBS_MISSED = jobs_missed(PROJECT, RAISED_AT),
    }
    JOB_COUNTS = job_counts(PROJECT, SCOPE) since 3 {}
    UNFOLDED = unfolded(PROJECT, ID) since 2 {}
    VIEW = view_chunks(PROJECT, ID, SEQ) since 2 {}
    TOOL_CALLS = tool_calls(PROJECT, RUN, SEQ) since 1 {}
    REQUESTS = requests(PROJECT, RUN, SEQ) since 3 {}
    SESSION_LOGS = session_logs(PROJECT, ID) since 3 {}
    BRIDGES = bridges(ACCOUNT, BRIDGE) since 1 {}
    SAMPLES = host_samples(ACCOUNT, BRIDGE, SAMPLED_AT) since 1 {
        1: SAMPLES_BY_AGE = host_samples_by_age(SAMPLED_AT),
    }
    PINS = pins(PROJECT, EXPERIMENT, SUBJECT) since 1 {
        1: PINS_BY_AGE = pins_by_age(UPDATED_AT),
    }
    EXPERIMENTS = experiments(PROJECT, EXPERIMENT) since 1 {}
    COMMANDS = commands(ACCOUNT, BRIDGE, ID) since 1 {
        1: COMMANDS_BY_RUN = commands_by_run(PROJECT, RUN),
        2: COMMANDS_BY_BRIDGE = commands_by_bridge(ACCOUNT, BRIDGE, PENDING_UNTIL),
        3: COMMANDS_BY_EXPIRY = commands_by_expiry(PENDING_UNTIL),
    }
    HOLDS = holds(PROJECT, SUBJECT) since 1 {
        1: HOLDS_BY_HOLDER = holds_by_holder(HELD_BY),
    }
    AUDIT = audit(PROJECT, ID) since 3 {
        1: AUDIT_BY_PROJECT = audit_by_project(PROJECT),
        2: AUDIT_BY_ACTOR = audit_by_actor(ACCOUNT),
    }
    EVENTS = events(PROJECT, ID) since 1 {
        1: EVENTS_BY_STREAM = events_by_stream(STREAM, PROJECT),
        2: EVENTS_BY_DUE_DATE = events_by_due_date(DUE_AT),
        3: EVENTS_BY_AGE = events_by_age(RAISED_AT),
    }
}
