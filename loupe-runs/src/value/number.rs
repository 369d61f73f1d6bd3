//! Numbers that must be in a range.

use std::{fmt, str::FromStr, time::Duration};

use serde::{Deserialize, Serialize};

use super::{InvalidValue, inline_schema};

/// Declares integer types, each with its range.
macro_rules! bounded {
    ($($(#[$meta:meta])* $name:ident($int:ty) = $min:literal ..= $max:literal;)+) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "i64")]
        pub struct $name($int);

        impl $name {
            pub(crate) const RULE: &str = concat!("must be an integer from ", $min, " to ", $max);

            /// The plain number.
            pub const fn get(self) -> $int {
                self.0
            }
        }

        inline_schema!($name, { "type": "integer", "minimum": ($min as $int), "maximum": ($max as $int) });

        impl TryFrom<i64> for $name {
            type Error = InvalidValue;

            fn try_from(number: i64) -> Result<Self, InvalidValue> {
                match <$int>::try_from(number) {
                    Ok(number) if ($min..=$max).contains(&number) => Ok(Self(number)),
                    _ => Err(InvalidValue::new(Self::RULE)),
                }
            }
        }

        impl FromStr for $name {
            type Err = InvalidValue;

            fn from_str(text: &str) -> Result<Self, InvalidValue> {
                text.parse::<i64>().map_err(|_| InvalidValue::new(Self::RULE))?.try_into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )+};
}

bounded! {
    /// The short number that a card shows, from 1 to 2³¹−1. It is a label and never identifies the card.
    CardNumber(u32) = 1..=2_147_483_647;
    /// The place of a tool call in its run, from 1 to 2³¹−1.
    CallSeq(u32) = 1..=2_147_483_647;
    /// The place of a paid request in its run, from 1 to 2³¹−1.
    RequestSeq(u32) = 1..=2_147_483_647;
    /// The exit code of a process, from −255 to 255.
    ExitCode(i16) = -255..=255;
    /// A number of tokens, bytes or milliseconds, from 0 to 2⁶³−1. Sums saturate there.
    #[derive(Default)]
    Count(u64) = 0..=9_223_372_036_854_775_807;
}

/// Implements `TryFrom` for narrower integers than `i64`. With `i32` among them, a literal converts without a suffix.
macro_rules! try_from_narrower {
    ($($name:ident: $($int:ty),+;)+) => {$($(
        impl TryFrom<$int> for $name {
            type Error = InvalidValue;

            fn try_from(number: $int) -> Result<Self, InvalidValue> {
                i64::from(number).try_into()
            }
        }
    )+)+};
}

try_from_narrower! {
    CardNumber: i32, u32;
    CallSeq: i32, u32;
    RequestSeq: i32, u32;
    ExitCode: i16, i32;
    Count: i32;
}

impl ExitCode {
    /// The code 0.
    pub const SUCCESS: Self = Self(0);
}

impl Count {
    /// A count of 0.
    pub const ZERO: Self = Self(0);

    /// The count, or 2⁶³−1 if it is larger.
    pub const fn new(count: u64) -> Self {
        const MAX: u64 = i64::MAX.unsigned_abs();
        Self(if count > MAX { MAX } else { count })
    }

    /// The count as people read it, such as `1,234,567`.
    pub fn readable(self) -> String {
        match self.0 / 1000 {
            0 => self.0.to_string(),
            thousands => format!("{},{:03}", Self(thousands).readable(), self.0 % 1000),
        }
    }

    /// The count with a noun whose plural ends in s, such as `1 run` or `1,200 runs`.
    pub fn of(self, noun: &str) -> String {
        format!("{} {noun}{}", self.readable(), if self.0 == 1 { "" } else { "s" })
    }

    /// The count rounded for a glance, such as `850`, `12k`, `1.2M` or `3.4B`.
    pub fn rough(self) -> String {
        match self.0 {
            count @ ..1000 => count.to_string(),
            // Each bound is the first count that would round up to the next unit.
            count @ ..999_500 => format!("{}k", (count + 500) / 1000),
            count @ ..999_950_000 => format!("{:.1}M", count as f64 / 1e6),
            count => format!("{:.1}B", count as f64 / 1e9),
        }
    }

    /// The whole milliseconds of `span`.
    pub(crate) fn millis(span: Duration) -> Self {
        Self::new(span.as_millis().try_into().unwrap_or(u64::MAX))
    }

    pub(crate) fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl From<u32> for Count {
    fn from(count: u32) -> Self {
        Self(count.into())
    }
}

/// Implements `Add`, `AddAssign` and `Sum` for a type with `new` and `get`, so that its sums saturate.
macro_rules! saturating_sums {
    ($name:ident) => {
        impl std::ops::Add for $name {
            type Output = Self;

            fn add(self, other: Self) -> Self {
                Self::new(self.get().saturating_add(other.get()))
            }
        }

        impl std::ops::AddAssign for $name {
            fn add_assign(&mut self, other: Self) {
                *self = *self + other;
            }
        }

        impl std::iter::Sum for $name {
            fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
                parts.fold(Self::default(), std::ops::Add::add)
            }
        }
    };
}

pub(super) use saturating_sums;

saturating_sums!(Count);

/// A share from 0 to 100.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Percent(f64);

inline_schema!(Percent, { "type": "number", "minimum": 0, "maximum": 100 });

impl Percent {
    pub(crate) const RULE: &str = "must be a number from 0 to 100";

    /// The plain number.
    pub const fn get(self) -> f64 {
        self.0
    }
}

impl TryFrom<f64> for Percent {
    type Error = InvalidValue;

    fn try_from(share: f64) -> Result<Self, InvalidValue> {
        if (0.0..=100.0).contains(&share) { Ok(Self(share)) } else { Err(InvalidValue::new(Self::RULE)) }
    }
}

/// `amount` times `numerator` over `denominator`, rounded down. It is 0 if the denominator is.
pub(crate) fn mul_div(amount: u64, numerator: u64, denominator: u64) -> u64 {
    if denominator == 0 {
        return 0;
    }
    let scaled = u128::from(amount) * u128::from(numerator) / u128::from(denominator);
    scaled.try_into().unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_saturate_at_the_largest_signed_integer() {
        let most = Count::new(u64::MAX);
        assert_eq!((most + most).get(), i64::MAX.unsigned_abs());
    }
}
