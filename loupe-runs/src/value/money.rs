//! Amounts of money.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Count, InvalidValue, inline_schema, number::saturating_sums};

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
    pub(crate) const MAX_STATED: Self = Self(Count::new(999_999_999_999));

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

    /// The amount in millionths of a dollar.
    pub const fn get(self) -> u64 {
        self.0.get()
    }

    pub(crate) fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    /// The amount in dollars, for display and statistics.
    pub fn to_dollars(self) -> f64 {
        self.get() as f64 / 1e6
    }

    /// The amount's share of `whole`, as people read it: `62%`, or `<1%` for a share that would round to 0 and is not
    /// 0.
    pub fn share_of(self, whole: Self) -> String {
        let percent = self.get() as f64 * 100.0 / whole.get().max(1) as f64;
        if percent > 0.0 && percent < 0.5 { "<1%".to_owned() } else { format!("{percent:.0}%") }
    }

    /// The amount as people read it, such as `$1,234.50`. An amount under ten cents has up to three significant digits,
    /// such as `$0.00125`, so that two can be compared.
    pub fn readable(self) -> String {
        let micros = self.get();
        if (1..100_000).contains(&micros) {
            let first_significant_decimal = 6 - micros.ilog10() as usize;
            let decimals = (first_significant_decimal + 2).min(6);
            let digits = format!("{:.decimals$}", self.to_dollars());
            // Trailing zeros go, and the padding leaves at least two decimals.
            return format!("${:0<4}", digits.trim_end_matches('0'));
        }
        // Adding half a cent rounds to the nearest one.
        let cents = (micros + 5_000) / 10_000;
        format!("${}.{:02}", Count::new(cents / 100).readable(), cents % 100)
    }
}

saturating_sums!(MicroUsd);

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
}
