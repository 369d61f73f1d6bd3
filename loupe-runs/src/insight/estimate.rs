//! Values with 95% intervals: Wilson's for a rate, a seeded bootstrap for a mean.

/// The 97.5th percentile of the normal distribution.
const Z: f64 = 1.959_963_984_540_054;
/// With 999, the 25th from each end is exactly the 2.5th percentile.
const RESAMPLES: usize = 999;
/// The most values that a resample draws, so that the work does not grow with the number of cards.
const MOST_DRAWS: usize = 500;
/// Fixed, so that the same cards give the same interval on every request and every replica.
const SEED: u64 = 1;

/// A value, and how far the truth may lie from it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Estimate {
    /// The mean or the rate, in the metric's [`Unit`](super::Unit).
    pub(crate) value: f64,
    /// The low and the high end of its 95% interval. The mean of a single card has none.
    pub(crate) interval: Option<(f64, f64)>,
}

impl Estimate {
    /// The mean of `shares`, with Wilson's score interval.
    ///
    /// Each share is one trial. One between 0 and 1 varies less than Wilson assumes, so the interval errs on the wide side.
    pub(super) fn rate(mut shares: Vec<f64>) -> Option<Self> {
        shares.sort_unstable_by(f64::total_cmp);
        let (hits, n) = (shares.iter().sum::<f64>(), (!shares.is_empty()).then_some(shares.len() as f64)?);
        let value = hits / n;
        let centre = (hits + Z * Z / 2.0) / (n + Z * Z);
        let reach = Z * (hits * (n - hits) / n + Z * Z / 4.0).sqrt() / (n + Z * Z);
        Some(Self { value, interval: Some(((centre - reach).clamp(0.0, value), (centre + reach).clamp(value, 1.0))) })
    }

    /// The mean of `values`, none of them negative, with a percentile bootstrap interval.
    pub(super) fn mean(mut values: Vec<f64>) -> Option<Self> {
        // Sorted, the result does not depend on the order in which a store gave the runs.
        values.sort_unstable_by(f64::total_cmp);
        let (&least, &most) = (values.first()?, values.last()?);
        // Without the clamp, rounding would tell apart two arms whose cards all have one value.
        let value = (values.iter().sum::<f64>() / values.len() as f64).clamp(least, most);
        Some(Self { value, interval: (values.len() > 1).then(|| bootstrap(&values, value)) })
    }
}

fn bootstrap(values: &[f64], mean: f64) -> (f64, f64) {
    let (n, draws) = (values.len(), values.len().min(MOST_DRAWS));
    let mut random = fastrand::Rng::with_seed(SEED);
    let mut resample =
        || (0..draws).map(|_| values[random.u64(..n as u64) as usize] - mean).sum::<f64>() / draws as f64;
    let mut errors: Vec<f64> = (0..RESAMPLES).map(|_| resample()).collect();
    errors.sort_unstable_by(f64::total_cmp);

    // The error of a mean shrinks with the root of its size: this turns that of `draws` values into that of all, with
    // Bessel's correction. Student's t then allows for a spread that is itself a guess, which plain percentiles do not.
    let freedom = (n - 1) as f64;
    let scale = (draws as f64 / freedom).sqrt() * student_t(freedom) / Z;
    let tail = (RESAMPLES + 1) / 40;
    ((mean + scale * errors[tail - 1]).clamp(0.0, mean), (mean + scale * errors[RESAMPLES - tail]).max(mean))
}

/// The 97.5th percentile of Student's t, by its series in 1/`freedom`. From five cards on it is within 0.1%.
fn student_t(freedom: f64) -> f64 {
    [Z, 2.372_271, 2.822_499, 2.555_850, 1.589_534].iter().rev().fold(0.0, |sum, term| term + sum / freedom)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rounded(estimate: Option<Estimate>) -> String {
        let (low, high) = estimate.unwrap().interval.unwrap();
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
            assert_eq!(Estimate::mean(vec![0.1; cards]), Some(Estimate { value: 0.1, interval: Some((0.1, 0.1)) }));
        }
    }

    #[test]
    fn with_many_values_the_interval_is_that_of_the_normal_theory() {
        let n = 50_000;
        let (low, high) = Estimate::mean((0..n).map(|i| f64::from(i % 2)).collect()).unwrap().interval.unwrap();
        let expected = 2.0 * Z * 0.5 / f64::from(n).sqrt();
        assert!(low < 0.5 && 0.5 < high && ((high - low) / expected - 1.0).abs() < 0.1, "{low} to {high}");
    }
}
