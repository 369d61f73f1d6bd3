//! The metrics that variants are compared on.

use crate::value::named_enum;

named_enum! {
    /// What variants can be compared on. All but the two rates are summed for each card, then averaged over the cards.
    pub enum Metric {
        /// What a card's runs cost.
        Cost = "cost",
        /// The input tokens of a card's runs that came from no cache.
        InputTokens = "input-tokens",
        /// The output tokens of a card's runs.
        OutputTokens = "output-tokens",
        /// The tokens that a card's runs read from the cache.
        CacheReadTokens = "cache-read-tokens",
        /// The tokens that a card's runs wrote to the cache.
        CacheWriteTokens = "cache-write-tokens",
        /// How long a card's runs took.
        Duration = "duration",
        /// How many runs a card has.
        Runs = "runs",
        /// The runs that ended `blocked`, `failed`, `no-result` or `gave-up`, over the runs with an outcome.
        StopRate = "stop-rate",
        /// The share of cards whose work was merged.
        MergeRate = "merge-rate",
        /// How often a card's work was sent back to be fixed.
        FixRounds = "fix-rounds",
        /// How long a card's work took to be merged.
        HoursToMerge = "hours-to-merge",
    }
}

named_enum! {
    /// What the numbers of a [`Metric`] count.
    pub enum Unit {
        /// US dollars.
        Usd = "usd",
        /// Tokens.
        Tokens = "tokens",
        /// Milliseconds.
        Milliseconds = "milliseconds",
        /// Hours.
        Hours = "hours",
        /// Runs or rounds.
        Count = "count",
        /// A share from 0 to 1.
        Share = "share",
    }
}

impl Metric {
    /// The metrics of an experiment that names none.
    pub(super) const DEFAULTS: [Self; 4] = [Self::Cost, Self::StopRate, Self::Duration, Self::OutputTokens];

    /// What its numbers count.
    pub const fn unit(self) -> Unit {
        match self {
            Self::Cost => Unit::Usd,
            Self::InputTokens | Self::OutputTokens | Self::CacheReadTokens | Self::CacheWriteTokens => Unit::Tokens,
            Self::Duration => Unit::Milliseconds,
            Self::HoursToMerge => Unit::Hours,
            Self::Runs | Self::FixRounds => Unit::Count,
            Self::StopRate | Self::MergeRate => Unit::Share,
        }
    }

    /// Whether the variant with the highest value wins. Otherwise the lowest does.
    pub const fn higher_is_better(self) -> bool {
        matches!(self, Self::MergeRate)
    }

    /// Whether it comes from the host's [`Board`](super::Board), and not from the runs.
    pub const fn needs_board(self) -> bool {
        matches!(self, Self::MergeRate | Self::FixRounds | Self::HoursToMerge)
    }
}
