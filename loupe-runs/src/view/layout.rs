//! Which columns a segment has, and in which of its parts.
//!
//! A *segment* holds one run in each row, and a *part* is a group of its columns. A run is *swept* once the retention
//! sweep has left only its facts.
//!
//! Any change of a name, a type or the order of the columns changes [`VERSION`], and the fold, which is the pass that
//! writes the view, then rebuilds the view of each project.

use std::ops::{BitOr, BitOrAssign};

use crate::{query::GroupBy, record::Facts, value::Timestamp};

/// Raise this when stored segments must be rebuilt although their columns are the same, as when a [`Flag`] changes its
/// meaning.
const REVISION: u32 = 2;

macro_rules! layout {
    ($($(#[$doc:meta])* $part:ident { $($(#[$field_doc:meta])* $field:ident: $column_type:ident,)+ })+) => {
        /// A fingerprint of the columns, their order and the [`REVISION`]. A view of another version is never read.
        pub(crate) const VERSION: u32 =
            fingerprint(concat!($(stringify!($part), ":", $(stringify!($field), " ", stringify!($column_type), ",",)+)+));

        /// Columns that are stored, read and cached together.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Part {
            $($(#[$doc])* $part,)+
        }

        /// One column.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Field {
            $($($(#[$field_doc])* $field,)+)+
        }

        impl Part {
            pub(super) const ALL: [Self; [$(Self::$part),+].len()] = [$(Self::$part),+];

            pub(super) fn fields(self) -> &'static [Field] {
                match self {
                    $(Self::$part => &[$(Field::$field),+],)+
                }
            }
        }

        impl Field {
            pub(super) const COUNT: usize = [$($(Self::$field),+),+].len();

            pub(crate) fn part(self) -> Part {
                match self {
                    $($(Self::$field)|+ => Part::$part,)+
                }
            }

            pub(super) fn column_type(self) -> ColumnType {
                match self {
                    $($(Self::$field => ColumnType::$column_type,)+)+
                }
            }
        }
    };
}

/// What a column holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ColumnType {
    Number,
    /// Bytes, which are empty where there is no value. An id is stored as its 16 bytes.
    Text,
    /// The row of the run that an item belongs to. A part that begins with such a column is a list: it has any number
    /// of items for each run.
    Owner,
}

layout! {
    /// What every question needs. Rows are in the order of their sequences.
    Runs {
        Sequence: Number,
        /// The run's [`Flag`]s.
        Flags: Number,
        /// The run's date: when it counts as spend, or else when it arrived.
        Dated: Number,
    }
    /// The times and costs of whole runs.
    Figures {
        Received: Number,
        /// The run's end, or else its date.
        Ended: Number,
        /// One more than the run's whole cost, or 0 where that is unknown.
        Cost: Number,
        /// One more than the run's duration in milliseconds, or 0 where that is unknown.
        Duration: Number,
        /// What the run takes from a budget at its date. Its `Payments` are not included.
        CountedCost: Number,
    }
    /// What each run worked on.
    Subjects {
        SubjectId: Text,
        SubjectKind: Text,
        /// The number of the card, or 0 for another subject.
        CardNumber: Number,
        /// The value of the label that is named after the subject's type.
        SubjectName: Text,
    }
    /// Names to filter and group by. [`Field::name_in`] fills all of them but the bridge and the pool.
    Names {
        State: Text,
        Kind: Text,
        WorkKind: Text,
        Harness: Text,
        Account: Text,
        ReportedModel: Text,
        Bridge: Text,
        Pool: Text,
        Cause: Text,
        Experiment: Text,
        Variant: Text,
        RequestedModel: Text,
    }
    /// Each model's share of a run's usage, without its `Payments`.
    Shares {
        ShareOf: Owner,
        Model: Text,
        Input: Number,
        Output: Number,
        CacheRead: Number,
        CacheWrite: Number,
        /// One more than the share's cost, or 0 where it has no price.
        ShareCost: Number,
    }
    /// What a run has paid for a model in another quarter hour than that of its date. Most runs have none.
    Payments {
        PaymentOf: Owner,
        PaidAt: Number,
        PaidModel: Text,
        PaidInput: Number,
        PaidOutput: Number,
        PaidCacheRead: Number,
        PaidCacheWrite: Number,
        /// The payment's cost, or 0 where it has no price.
        PaidCost: Number,
    }
    /// What a list of sessions needs of each run.
    Sessions {
        /// See `Facts::session_name`.
        SessionName: Text,
        /// The run's start, or else its arrival.
        Started: Number,
        /// One more than the largest prompt of the run's main conversation, or 0 where that is unknown.
        PeakContext: Number,
    }
    /// Each `CountedGroup` of a run's requests. They explain a part of its `Shares` and `Payments`.
    Groups {
        GroupOf: Owner,
        GroupAt: Number,
        GroupModel: Text,
        /// An index into `Lane::ALL`.
        GroupLane: Number,
        SizeClass: Number,
        GroupRequests: Number,
        /// 1 where the group's cost is known by kind of token, and 0 otherwise.
        HasParts: Number,
        GroupCost: Number,
        InputCost: Number,
        OutputCost: Number,
        CacheReadCost: Number,
        CacheWriteCost: Number,
        GroupInput: Number,
        GroupOutput: Number,
        GroupCacheRead: Number,
        GroupCacheWrite: Number,
        GroupCacheWrite1h: Number,
    }
    /// The findings of `Groups`. Most groups have none.
    Findings {
        FoundOf: Owner,
        FoundAt: Number,
        FoundModel: Text,
        /// An index into `FindingKind::ALL`.
        FoundKind: Number,
        FoundRequests: Number,
        FoundCost: Number,
    }
    /// Each `Stretch` of a run's requests.
    Stretches {
        StretchOf: Owner,
        Conversation: Number,
        FirstSeq: Number,
        /// The time at which the first request counts as spend.
        FirstCounted: Number,
        /// The time of the first request, as [`millis_of`] gives it.
        FirstMillis: Number,
        /// The time from the first request to the last.
        LengthMillis: Number,
        FirstModel: Text,
        FirstInput: Number,
        FirstCacheRead: Number,
        FirstCacheWrite: Number,
        InputSurcharge: Number,
        WriteSurcharge: Number,
        LastModel: Text,
        LastPrompt: Number,
        /// 1 or 0.
        ReadsCache: Number,
        /// 1 or 0.
        WritesForAnHour: Number,
    }
    /// Who reported each run, which decides who may read it.
    Members {
        /// See `Reporter::member_key`.
        Member: Text,
    }
    /// Each label of a run.
    Labels {
        LabelOf: Owner,
        /// See [`label_text`].
        Label: Text,
    }
    /// A run's calls of each tool.
    Tools {
        ToolOf: Owner,
        Tool: Text,
        Calls: Number,
        Errors: Number,
        ToolMs: Number,
        /// One more than the longest call's milliseconds, or 0 where no call has any.
        LongestMs: Number,
    }
    /// The ids that a search finds. They are empty for a swept run.
    Ids {
        Id: Text,
        Key: Text,
        Session: Text,
    }
    /// The text that a search finds. It is empty for a swept run, and is stored compressed.
    Text {
        /// What a search looks through, in the form that it compares.
        Words: Text,
    }
    /// The [Bloom filter](super::bloom) over `Ids` and `Text`. Its column holds words of 64 bits, and no rows. Its two
    /// names go into [`VERSION`], so changing them would rebuild every view.
    Sieve {
        SieveBits: Number,
    }
}

impl Field {
    // Each of these has the columns of input, output, cache reads and cache writes, in that order.
    pub(crate) const SHARE_TOKENS: [Self; 4] = [Self::Input, Self::Output, Self::CacheRead, Self::CacheWrite];
    pub(crate) const PAID_TOKENS: [Self; 4] =
        [Self::PaidInput, Self::PaidOutput, Self::PaidCacheRead, Self::PaidCacheWrite];
    pub(crate) const GROUP_TOKENS: [Self; 4] =
        [Self::GroupInput, Self::GroupOutput, Self::GroupCacheRead, Self::GroupCacheWrite];
    pub(crate) const PART_COSTS: [Self; 4] =
        [Self::InputCost, Self::OutputCost, Self::CacheReadCost, Self::CacheWriteCost];

    /// The text that `run` has in this column of [`Part::Names`].
    pub(super) fn name_in(self, run: &Facts) -> Option<&[u8]> {
        let name = match self {
            Self::State => run.state.as_str(),
            Self::Kind => run.kind.as_str(),
            Self::WorkKind => run.work.kind.as_ref()?,
            Self::Harness => run.harness.name.as_ref()?,
            Self::Account => run.harness.account.as_ref()?,
            Self::ReportedModel => run.harness.model.as_ref()?,
            Self::Cause => run.cause_kind.as_ref()?,
            Self::Experiment => &run.experiment.as_ref()?.name,
            Self::Variant => &run.experiment.as_ref()?.variant,
            Self::RequestedModel => run.experiment.as_ref()?.requested_model.as_ref()?,
            _ => return None,
        };
        Some(name.as_bytes())
    }

    /// The column that has a run's value for `dimension`. The dimensions of time and the project have none.
    pub(crate) fn of(dimension: &GroupBy) -> Option<Self> {
        Some(match dimension {
            GroupBy::Subject => Self::SubjectId,
            GroupBy::WorkKind => Self::WorkKind,
            GroupBy::Harness => Self::Harness,
            GroupBy::Account => Self::Account,
            GroupBy::Bridge => Self::Bridge,
            GroupBy::Model => Self::Model,
            GroupBy::State => Self::State,
            GroupBy::Cause => Self::Cause,
            GroupBy::Session => Self::SessionName,
            GroupBy::Label(_) => Self::Label,
            GroupBy::Day | GroupBy::Week | GroupBy::Month | GroupBy::Project => return None,
        })
    }
}

/// FNV-1a, seeded with the revision.
const fn fingerprint(columns: &str) -> u32 {
    let mut hash = 0x811c_9dc5 ^ REVISION;
    let mut rest = columns.as_bytes();
    while let [byte, later @ ..] = rest {
        hash = (hash ^ *byte as u32).wrapping_mul(0x0100_0193);
        rest = later;
    }
    hash
}

/// A set of [`Part`]s.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Parts(u32);

impl Parts {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const ALL: Self = Self((1 << Part::ALL.len()) - 1);

    pub(crate) fn has(self, part: Part) -> bool {
        self.0 & Self::from(part).0 != 0
    }

    pub(crate) fn has_all(self, others: Self) -> bool {
        others.without(self) == Self::NONE
    }

    pub(crate) fn without(self, others: Self) -> Self {
        Self(self.0 & !others.0)
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = Part> {
        Part::ALL.into_iter().filter(move |&part| self.has(part))
    }
}

impl From<Part> for Parts {
    fn from(part: Part) -> Self {
        Self(1 << part as u32)
    }
}

impl<P: Into<Parts>> BitOr<P> for Parts {
    type Output = Self;

    fn bitor(self, more: P) -> Self {
        Self(self.0 | more.into().0)
    }
}

impl<P: Into<Parts>> BitOrAssign<P> for Parts {
    fn bitor_assign(&mut self, more: P) {
        *self = *self | more;
    }
}

impl<P: Into<Parts>> BitOr<P> for Part {
    type Output = Parts;

    fn bitor(self, more: P) -> Parts {
        Parts::from(self) | more
    }
}

/// A property of a run, stored as one bit of [`Field::Flags`].
#[derive(Debug, Clone, Copy)]
pub(crate) enum Flag {
    /// The run is not swept.
    Unswept,
    Open,
    CountsAsSpend,
    HasStarted,
    HasEnded,
    HasUsage,
    Estimated,
    UnknownUsage,
    /// The run used a model with no price.
    Unpriced,
    /// The run has ended badly.
    Failed,
    /// The run needs attention, unless a later run takes over.
    CallsForAttention,
    /// The run ends the need for attention of its subject's earlier runs.
    TakesOver,
    SwitchedVariant,
    /// One of the run's requests has no price, or an estimate.
    AwaitsPrices,
    HasSession,
    HasTitle,
}

impl Flag {
    pub(super) const fn bit(self) -> u64 {
        1 << self as u8
    }

    #[inline]
    pub(crate) fn is_in(self, flags: u64) -> bool {
        flags & self.bit() != 0
    }

    /// Returns `flags` with this flag set or cleared.
    #[inline]
    pub(crate) fn set_in(self, flags: u64, is_set: bool) -> u64 {
        (flags & !self.bit()) | (u64::from(is_set) << self as u8)
    }
}

/// A label as [`Field::Label`] holds it: its key, a NUL and its value. With an empty value, this is the prefix of every
/// label that has the key.
pub(super) fn label_text(key: &str, value: &str) -> Vec<u8> {
    [key.as_bytes(), value.as_bytes()].join(&0)
}

/// A time as a column holds it: the seconds since [`Timestamp::MIN`]. Every time of a run is a whole second.
pub(crate) fn encode_time(time: Timestamp) -> u64 {
    time.unix_seconds().abs_diff(Timestamp::MIN.unix_seconds())
}

/// The time of a request as a column holds it: the milliseconds since [`Timestamp::MIN`].
pub(super) fn millis_of(time: Timestamp) -> u64 {
    time.unix_millis().abs_diff(Timestamp::MIN.unix_millis())
}

/// The inverse of [`encode_time`].
#[inline]
pub(crate) fn decode_time(number: u64) -> Timestamp {
    Timestamp::MIN.plus_seconds(number.try_into().unwrap_or(i64::MAX))
}
