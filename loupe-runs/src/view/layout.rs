//! Which columns a segment has, and in which of its parts.
//!
//! Any change of them changes [`VERSION`], and each project's view then fills itself anew.

use std::ops::BitOr;

use crate::{query::GroupBy, record::Facts, value::Timestamp};

/// Raise it where stored segments must be made anew though their columns are the same, as when a [`Flag`] changes its
/// meaning.
const REVISION: u32 = 2;

macro_rules! layout {
    ($($(#[$doc:meta])* $part:ident { $($(#[$field_doc:meta])* $field:ident: $holds:ident,)+ })+) => {
        /// Stands for the columns, their order and the [`REVISION`]. A view that was written under another is never read.
        pub(crate) const VERSION: u32 =
            fingerprint(concat!($(stringify!($part), ":", $(stringify!($field), " ", stringify!($holds), ",",)+)+));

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

            pub(super) fn holds(self) -> Holds {
                match self {
                    $($(Self::$field => Holds::$holds,)+)+
                }
            }
        }
    };
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Holds {
    Number,
    /// Bytes; none stands for no value. An id is its 16 bytes.
    Text,
    /// The row of the run that the item is of. It makes its part a list, which has any number of items for each run.
    Owner,
}

layout! {
    /// What every question needs. Rows are in the order of their sequences.
    Runs {
        Sequence: Number,
        /// See [`Flag`].
        Flags: Number,
        /// When it counts as spend; else its arrival.
        Dated: Number,
    }
    Figures {
        Received: Number,
        /// Its end; else as `Dated`.
        Ended: Number,
        /// One more than its whole cost, or 0 where that is unknown.
        Cost: Number,
        /// One more than its milliseconds, or 0 where they are unknown.
        Duration: Number,
        /// What it takes from a budget at its date, which is without its `Payments`.
        CountedCost: Number,
    }
    Subjects {
        SubjectId: Text,
        SubjectKind: Text,
        /// 0 for none.
        CardNumber: Number,
        /// The label that has the name of the subject's type.
        SubjectName: Text,
    }
    /// Each is filled by [`Field::name_in`], but for the bridge and the pool.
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
        /// One more than its cost, or 0 where it has no price.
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
        /// 0 where it has no price.
        PaidCost: Number,
    }
    Sessions {
        /// See `Facts::session_name`.
        SessionName: Text,
        /// Its start; else its arrival.
        Started: Number,
        /// One more than the largest prompt of its main conversation, or 0 where that is unknown.
        PeakContext: Number,
    }
    /// Each `CountedGroup` of a run's requests. They explain a part of its `Shares` and `Payments`.
    Groups {
        GroupOf: Owner,
        GroupAt: Number,
        GroupModel: Text,
        /// Its place in `Lane::ALL`.
        GroupLane: Number,
        SizeClass: Number,
        GroupRequests: Number,
        /// 1 where the parts of its cost are known.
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
    /// The findings of `Groups`. Most have none.
    Findings {
        FoundOf: Owner,
        FoundAt: Number,
        FoundModel: Text,
        /// Its place in `FindingKind::ALL`.
        FoundKind: Number,
        FoundRequests: Number,
        FoundCost: Number,
    }
    /// Each `Stretch` of a run's requests.
    Stretches {
        StretchOf: Owner,
        Conversation: Number,
        FirstSeq: Number,
        /// When the first request counts.
        FirstCounted: Number,
        /// See [`millis_of`].
        FirstMillis: Number,
        /// From the first request to the last.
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
    Members {
        /// See `Reporter::member_key`.
        Member: Text,
    }
    Labels {
        LabelOf: Owner,
        /// Its key, a NUL and its value.
        Label: Text,
    }
    Tools {
        ToolOf: Owner,
        Tool: Text,
        Calls: Number,
        Errors: Number,
        ToolMs: Number,
        /// One more than the longest call's milliseconds, or 0 where no call has any.
        LongestMs: Number,
    }
    /// Of runs that are not swept.
    Ids {
        Id: Text,
        Key: Text,
        Session: Text,
    }
    /// Of runs that are not swept. It is stored compressed.
    Text {
        /// What a search looks through, in the form that it compares.
        Words: Text,
    }
    /// What `Ids` and `Text` may hold. It has no rows.
    Sieve {
        SieveBits: Number,
    }
}

impl Field {
    pub(crate) const SHARE_TOKENS: [Self; 4] = [Self::Input, Self::Output, Self::CacheRead, Self::CacheWrite];
    pub(crate) const PAID_TOKENS: [Self; 4] =
        [Self::PaidInput, Self::PaidOutput, Self::PaidCacheRead, Self::PaidCacheWrite];
    pub(crate) const GROUP_TOKENS: [Self; 4] =
        [Self::GroupInput, Self::GroupOutput, Self::GroupCacheRead, Self::GroupCacheWrite];
    pub(crate) const PART_COSTS: [Self; 4] =
        [Self::InputCost, Self::OutputCost, Self::CacheReadCost, Self::CacheWriteCost];

    /// The text that a run has in a column of names.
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

    /// The column that has a run's value for `dimension`, unless that is of its date or its project.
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

impl<P: Into<Parts>> BitOr<P> for Part {
    type Output = Parts;

    fn bitor(self, more: P) -> Parts {
        Parts::from(self) | more
    }
}

/// What is so of a run, as one bit of [`Field::Flags`].
#[derive(Debug, Clone, Copy)]
pub(crate) enum Flag {
    /// The sweep has not taken it.
    Live,
    Open,
    CountsAsSpend,
    HasStarted,
    HasEnded,
    HasUsage,
    Estimated,
    UnknownUsage,
    /// It used a model with no price.
    Unpriced,
    /// It has ended badly.
    Failed,
    /// It needs attention unless a later run takes over.
    CallsForAttention,
    /// It ends the need for attention of its subject's earlier runs.
    TakesOver,
    SwitchedVariant,
    /// One of its requests has no price, or an estimate.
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

    #[inline]
    pub(crate) fn set_in(self, flags: u64, is_set: bool) -> u64 {
        flags & !self.bit() | u64::from(is_set) << self as u8
    }
}

/// A time as a column holds it. Every time of a run is a whole second.
pub(crate) fn number_of(time: Timestamp) -> u64 {
    time.unix_seconds().abs_diff(Timestamp::MIN.unix_seconds())
}

/// The time of a request as a column holds it.
pub(super) fn millis_of(time: Timestamp) -> u64 {
    time.unix_millis().abs_diff(Timestamp::MIN.unix_millis())
}

#[inline]
pub(crate) fn time_of(number: u64) -> Timestamp {
    Timestamp::MIN.plus_seconds(number.try_into().unwrap_or(i64::MAX))
}
