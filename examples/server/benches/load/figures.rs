//! Sums measurements up, and prints them.

use std::{
    fmt::{Arguments, Display},
    time::Instant,
};

/// Prints one figure.
pub(crate) fn show(subject: impl Display, what: &str, figure: Arguments) {
    println!("{:<24} {what:<44} {figure}", subject.to_string());
}

pub(crate) fn ms_since(began: Instant) -> f64 {
    began.elapsed().as_secs_f64() * 1000.0
}

pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    quantile(values, 0.5)
}

/// The value that `share` of all are at or below. It is NaN if there are no values.
pub(crate) fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values.get((values.len() as f64 * share) as usize).copied().unwrap_or(f64::NAN)
}
