//! Which columns a segment has, and in which of its parts. The order of both is part of the stored format.

use std::ops::BitOr;

use crate::value::Timestamp;

macro_rules! layout {
    ($($(#[$doc:meta])* $part:ident { $($(#[$field_doc:meta])* $field:ident: $holds:ident,)+ })+) => {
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
        /// When it counts as spend; else its arrival. Where it has an end, that is this.
        Dated: Number,
    }
    Figures {
        Received: Number,
        /// One more than its whole cost, or 0 where that is unknown.
        Cost: Number,
        /// One more than its milliseconds, or 0 where they are unknown.
        Duration: Number,
        /// What it takes from a budget.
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
    /// Each model's share of a run's usage.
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

/// A set of [`Part`]s.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Parts(u16);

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
        Self(1 << part as u16)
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
    /// Its state is one that can need attention.
    Failed,
    /// It needs attention unless a later run takes over.
    CallsForAttention,
    /// It ends the need for attention of its subject's earlier runs.
    TakesOver,
    SwitchedVariant,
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

#[inline]
pub(crate) fn time_of(number: u64) -> Timestamp {
    Timestamp::MIN.plus_seconds(number.try_into().unwrap_or(i64::MAX))
}
