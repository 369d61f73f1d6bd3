//! The arithmetic that the charts share.

/// The top of a scale whose values are all zero.
const TOP_OF_EMPTY_SCALE: u64 = 20_000;

/// `part` as a percentage of `whole`. A whole of 0 counts as 1.
pub(crate) fn percent(part: u64, whole: u64) -> f64 {
    part as f64 * 100.0 / whole.max(1) as f64
}

/// The top of a scale that must reach `highest`: the next round amount whose half is round too.
pub(crate) fn top_for(highest: u64) -> u64 {
    if highest == 0 {
        return TOP_OF_EMPTY_SCALE;
    }
    for power in 0..19 {
        for factor in [2, 4, 6, 8, 10] {
            let top = 10_u64.pow(power).saturating_mul(factor);
            if top >= highest {
                return top;
            }
        }
    }
    highest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scale_ends_at_a_round_amount_above_the_dearest_day() {
        let tops = [0, 450, 20_001, 7_100_000, 10_000_000, 123_000_000].map(top_for);
        assert_eq!(tops, [20_000, 600, 40_000, 8_000_000, 10_000_000, 200_000_000]);
        assert!(top_for(i64::MAX as u64) >= i64::MAX as u64);
    }
}
