//! Numbers with a range, and money.

use std::{
    fmt,
    iter::Sum,
    ops::{Add, AddAssign},
    str::FromStr,
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::{InvalidValue, inline_schema};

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
                let number = <$int>::try_from(number).ok().filter(|number| ($min..=$max).contains(number));
                number.map(Self).ok_or(InvalidValue::new(Self::RULE))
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

/// With `i32` among them, a literal converts without a suffix.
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
    /// Nothing.
    pub const ZERO: Self = Self(0);

    /// The count, or 2⁶³−1 where it is larger.
    pub fn new(count: u64) -> Self {
        Self(count.min(i64::MAX.unsigned_abs()))
    }

    /// As people read it: `1,234,567`.
    pub fn readable(self) -> String {
        match self.0 / 1000 {
            0 => self.0.to_string(),
            thousands => format!("{},{:03}", Self(thousands).readable(), self.0 % 1000),
        }
    }

    /// So many of a thing whose plural ends in s: `1 run`, `1,200 runs`.
    pub fn of(self, noun: &str) -> String {
        format!("{} {noun}{}", self.readable(), if self.0 == 1 { "" } else { "s" })
    }

    /// At a glance: `850`, `12k`, `1.2M`, `3.4B`.
    pub fn rough(self) -> String {
        match self.0 {
            small @ ..1000 => small.to_string(),
            thousands @ ..999_500 => format!("{}k", (thousands + 500) / 1000),
            millions @ ..999_950_000 => format!("{:.1}M", millions as f64 / 1e6),
            billions => format!("{:.1}B", billions as f64 / 1e9),
        }
    }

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

/// An amount of US dollars in millionths, never negative. Sums are exact, and saturate at 2⁶³−1.
///
/// It is written with six decimal places, as `0.432100`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct MicroUsd(Count);

inline_schema!(MicroUsd, { "type": "integer", "minimum": 0 });

impl MicroUsd {
    pub(crate) const RULE: &str = "must be a number from 0 to 999999.999999";
    pub(crate) const ZERO: Self = Self(Count::ZERO);
    /// The most that the API can state in dollars.
    pub(crate) const MAX_STATED: Self = Self(Count(999_999_999_999));

    /// This many millionths of a dollar.
    pub fn new(micros: u64) -> Self {
        Self(Count::new(micros))
    }

    /// A price as a harness states it, rounded to the nearest millionth.
    ///
    /// # Errors
    /// The price is not from 0 to 999999.999999.
    pub fn from_dollars(dollars: f64) -> Result<Self, InvalidValue> {
        if !(0.0..=999_999.999_999).contains(&dollars) {
            return Err(InvalidValue::new(Self::RULE));
        }
        Ok(Self::new((dollars * 1e6).round() as u64))
    }

    /// Millionths of a dollar.
    pub const fn get(self) -> u64 {
        self.0.0
    }

    pub(crate) fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    /// Dollars, for display and statistics.
    pub fn to_dollars(self) -> f64 {
        self.get() as f64 / 1e6
    }

    /// Its share of `whole`, as people read it: `62%`, and `<1%` for one that is not nothing.
    pub fn share_of(self, whole: Self) -> String {
        match self.get() as f64 * 100.0 / whole.get().max(1) as f64 {
            little if little > 0.0 && little < 0.5 => "<1%".to_owned(),
            percent => format!("{percent:.0}%"),
        }
    }

    /// As people read it: `$1,234.50`. A small amount has three significant digits, such as `$0.00125`, so that two can
    /// be compared.
    pub fn readable(self) -> String {
        let micros = self.get();
        if (1..100_000).contains(&micros) {
            let digits = format!("{:.*}", (8 - micros.ilog10() as usize).min(6), self.to_dollars());
            return format!("${:0<4}", digits.trim_end_matches('0'));
        }
        let cents = (micros + 5_000) / 10_000;
        format!("${}.{:02}", Count::new(cents / 100).readable(), cents % 100)
    }
}

impl fmt::Display for MicroUsd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:06}", self.get() / 1_000_000, self.get() % 1_000_000)
    }
}

/// An amount whose serde form is a number of dollars. Up to [`MicroUsd::MAX_STATED`] that is exact.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "f64", into = "f64")]
pub(crate) struct Dollars(pub(crate) MicroUsd);

inline_schema!(Dollars, { "type": "number", "minimum": 0, "maximum": 999_999.999_999 });

impl TryFrom<f64> for Dollars {
    type Error = InvalidValue;

    fn try_from(dollars: f64) -> Result<Self, InvalidValue> {
        MicroUsd::from_dollars(dollars).map(Self)
    }
}

impl From<Dollars> for f64 {
    fn from(amount: Dollars) -> Self {
        amount.0.to_dollars()
    }
}

macro_rules! saturating_sums {
    ($($name:ident),+) => {$(
        impl Add for $name {
            type Output = Self;

            fn add(self, other: Self) -> Self {
                Self::new(self.get().saturating_add(other.get()))
            }
        }

        impl AddAssign for $name {
            fn add_assign(&mut self, other: Self) {
                *self = *self + other;
            }
        }

        impl Sum for $name {
            fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
                parts.fold(Self::default(), Add::add)
            }
        }
    )+};
}

saturating_sums!(Count, MicroUsd);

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
        (0.0..=100.0).contains(&share).then_some(Self(share)).ok_or(InvalidValue::new(Self::RULE))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_price_is_rounded_to_the_nearest_micro_dollar() {
        for (dollars, micros) in
            [(8.2, 8_200_000), (3e-7, 0), (0.123_456_78, 123_457), (999_999.999_999, 999_999_999_999)]
        {
            assert_eq!(MicroUsd::from_dollars(dollars), Ok(MicroUsd::new(micros)));
        }
        for bad in [-0.1, 1e6, f64::NAN] {
            assert!(MicroUsd::from_dollars(bad).is_err());
        }
        assert_eq!(MicroUsd::new(432_100).to_string(), "0.432100");
    }

    #[test]
    fn sums_saturate_at_the_largest_signed_integer() {
        let most = Count::new(u64::MAX);
        assert_eq!((most + most).get(), i64::MAX.unsigned_abs());
    }
}
