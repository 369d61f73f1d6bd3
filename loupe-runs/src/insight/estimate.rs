//! Values with 95% intervals: Wilson's for a rate, a seeded bootstrap for a mean.

/// The 97.5th percentile of the normal distribution.
const Z: f64 = 1.959_963_984_540_054;
/// With 999 resamples, the 25th from each end is exactly the 2.5th percentile.
const RESAMPLES: usize = 999;
/// The most values that a resample draws, so that the work does not grow with the number of cards.
const MAX_DRAWS: usize = 500;
/// Fixed, so that the same cards give the same interval on every request and every replica.
const SEED: u64 = 1;

/// A value, and how far the truth may lie from it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Estimate {
    /// The mean or the rate, in the metric's [`Unit`](super::Unit).
    pub(super) value: f64,
    /// The mean of a single card has no interval.
    pub(super) interval: Option<Interval>,
}

/// A 95% confidence interval.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Interval {
    pub(super) low: f64,
    pub(super) high: f64,
}

impl Estimate {
    /// The mean of `shares`, with Wilson's score interval, or `None` if there are none.
    ///
    /// Each share is one trial. One between 0 and 1 varies less than Wilson assumes, so the interval errs on the wide
    /// side.
    pub(super) fn rate(mut shares: Vec<f64>) -> Option<Self> {
        if shares.is_empty() {
            return None;
        }
        // Once sorted, the sum does not depend on the order of the cards.
        shares.sort_unstable_by(f64::total_cmp);
        let hits: f64 = shares.iter().sum();
        let n = shares.len() as f64;
        let value = hits / n;

        let centre = (hits + Z * Z / 2.0) / (n + Z * Z);
        let half_width = Z * (hits * (n - hits) / n + Z * Z / 4.0).sqrt() / (n + Z * Z);
        let low = (centre - half_width).clamp(0.0, value);
        let high = (centre + half_width).clamp(value, 1.0);
        Some(Self { value, interval: Some(Interval { low, high }) })
    }

    /// The mean of `values`, with a percentile bootstrap interval, or `None` if there are none. No value may be
    /// negative.
    pub(super) fn mean(mut values: Vec<f64>) -> Option<Self> {
        // Once sorted, the result does not depend on the order of the cards.
        values.sort_unstable_by(f64::total_cmp);
        let min = *values.first()?;
        let max = *values.last()?;
        // Without the clamp, rounding would tell apart two arms whose cards all have one value.
        let value = (values.iter().sum::<f64>() / values.len() as f64).clamp(min, max);
        let interval = if values.len() > 1 { Some(bootstrap(&values, value)) } else { None };
        Some(Self { value, interval })
    }
}

/// The interval around the `mean` of at least two `values`.
fn bootstrap(values: &[f64], mean: f64) -> Interval {
    let draws = values.len().min(MAX_DRAWS);
    let mut random = fastrand::Rng::with_seed(SEED);
    let mut errors: Vec<f64> = (0..RESAMPLES).map(|_| error_of_a_resample(values, mean, draws, &mut random)).collect();
    errors.sort_unstable_by(f64::total_cmp);

    // The error of a mean shrinks with the square root of its number of values. The scale turns the error for `draws`
    // values into that for all of them, with Bessel's correction. Student's t then allows for a spread that is itself
    // an estimate, which plain percentiles do not.
    let degrees_of_freedom = (values.len() - 1) as f64;
    let scale = (draws as f64 / degrees_of_freedom).sqrt() * student_t(degrees_of_freedom) / Z;
    // A 95% interval leaves out a fortieth at each end.
    let tail = (RESAMPLES + 1) / 40;
    Interval {
        low: (mean + scale * errors[tail - 1]).clamp(0.0, mean),
        high: (mean + scale * errors[RESAMPLES - tail]).max(mean),
    }
}

/// How far the mean of `draws` random values lies from the `mean` of all.
fn error_of_a_resample(values: &[f64], mean: f64, draws: usize, random: &mut fastrand::Rng) -> f64 {
    let sum: f64 = (0..draws).map(|_| values[random.u64(..values.len() as u64) as usize] - mean).sum();
    sum / draws as f64
}

/// The 97.5th percentile of Student's t, by its series in 1/`degrees_of_freedom`. From five cards on it is within 0.1%.
fn student_t(degrees_of_freedom: f64) -> f64 {
    const COEFFICIENTS: [f64; 5] = [Z, 2.372_271, 2.822_499, 2.555_850, 1.589_534];
    COEFFICIENTS.iter().rev().fold(0.0, |sum, coefficient| coefficient + sum / degrees_of_freedom)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rounded(estimate: Option<Estimate>) -> String {
        let Interval { low, high } = estimate.unwrap().interval.unwrap();
        format!("{low:.4} to {high:.4}")
    }

    #[test]
    fn wilson_intervals_have_their_known_values() {
        assert_eq!(rounded(Estimate::rate(vec![1.0, 0.0, 1.0, 0.0, 1.0])), "0.2307 to 0.8824");
        assert_eq!(rounded(Estimate::rate(vec![0.0; 5])), "0.0000 to 0.4345");
        assert_eq!(rounded(Estimate::rate(vec![1.0; 5])), "0.5655 to 1.0000");
        assert_eq!(Estimate::rate(vec![]), None);
    }

    #[test]
    fn students_t_has_its_known_values() {
        for (freedom, known) in [(4.0, 2.7764), (9.0, 2.2622), (29.0, 2.0452), (1e6, 1.96)] {
            assert!((student_t(freedom) / known - 1.0).abs() < 0.001, "{freedom}");
        }
    }

    #[test]
    fn the_same_values_in_any_order_give_the_same_interval() {
        assert_eq!(Estimate::mean(vec![0.1, 7.0, 0.3, 2.0, 1.1]), Estimate::mean(vec![2.0, 1.1, 0.3, 0.1, 7.0]));
    }

    #[test]
    fn one_value_has_no_interval_and_equal_values_have_a_point() {
        assert_eq!(Estimate::mean(vec![]), None);
        assert_eq!(Estimate::mean(vec![2.0]), Some(Estimate { value: 2.0, interval: None }));
        for cards in 2..20 {
            assert_eq!(
                Estimate::mean(vec![0.1; cards]),
                Some(Estimate { value: 0.1, interval: Some(Interval { low: 0.1, high: 0.1 }) })
            );
        }
    }

    #[test]
    fn with_many_values_the_interval_is_that_of_the_normal_theory() {
        let n = 50_000;
        let Interval { low, high } =
            Estimate::mean((0..n).map(|i| f64::from(i % 2)).collect()).unwrap().interval.unwrap();
        // Values that are 0 and 1 in turn have a standard deviation of 0.5.
        let expected = 2.0 * Z * 0.5 / f64::from(n).sqrt();
        assert!(low < 0.5 && 0.5 < high && ((high - low) / expected - 1.0).abs() < 0.1, "{low} to {high}");
    }
}
