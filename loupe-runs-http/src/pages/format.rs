//! Numbers, times and states as people read them. Each function takes a value or a reference, as templates pass both.

use std::fmt::Display;
use std::{borrow::Borrow, time::Duration};

use askama::{Template, filters::HtmlSafe};
use loupe_runs::{
    insight::Sums,
    value::{CardNumber, Count, MicroUsd, State, Timestamp},
};

/// Stands where there is no value.
pub(super) const NONE: &str = "–";

/// `$1,234.50`, or `$0.00125`.
pub(super) fn money(amount: impl Borrow<MicroUsd>) -> String {
    amount.borrow().readable()
}

/// The cost of some runs: `≥ $1.20` for a lower bound, and `Unknown` where that bound is nothing.
pub(super) fn cost(sums: &Sums) -> String {
    at_least(sums.is_lower_bound(), sums.cost.get(), money(sums.cost))
}

/// Likewise, of the failed ones. Which of the runs are unknown is not, so any makes it a lower bound.
pub(super) fn failed_cost(sums: &Sums) -> String {
    at_least(sums.is_lower_bound(), sums.failed_cost.get(), money(sums.failed_cost))
}

/// Likewise, of one of their sums of tokens.
pub(super) fn tokens(sums: &Sums, sum: impl Borrow<Count>) -> String {
    at_least(sums.unknown_runs > 0, sum.borrow().get(), count(sum))
}

pub(super) fn at_least(is_lower_bound: bool, amount: u64, text: String) -> String {
    match (is_lower_bound, amount) {
        (true, 0) => "Unknown".to_owned(),
        (true, _) => format!("≥\u{a0}{text}"),
        (false, _) => text,
    }
}

/// `1,234,567`.
pub(super) fn count(count: impl Borrow<Count>) -> String {
    grouped(count.borrow().get())
}

/// `1,234,567`.
pub(super) fn grouped(number: u64) -> String {
    Count::new(number).readable()
}

/// Tokens at a glance: `850`, `12k`, `1.2M`.
pub(super) fn rough(count: impl Borrow<Count>) -> String {
    count.borrow().rough()
}

/// `62%`, and `<1%` for a part that is not nothing.
pub(super) fn share(part: impl Borrow<MicroUsd>, whole: impl Borrow<MicroUsd>) -> String {
    part.borrow().share_of(*whole.borrow())
}

pub(super) fn percent(part: MicroUsd, whole: MicroUsd) -> f64 {
    part.get() as f64 * 100.0 / whole.get().max(1) as f64
}

/// The next amount that reads well on a scale, and whose half does too.
pub(super) fn round_up(amount: u64) -> u64 {
    let steps = (0..19).flat_map(|power| [2, 4, 6, 8, 10].map(|digit| 10_u64.pow(power).saturating_mul(digit)));
    steps.into_iter().find(|&step| step >= amount && (amount > 0 || step > 10_000)).unwrap_or(amount)
}

/// `1 run`, `2 runs`.
pub(super) fn plural(number: u64, noun: &str) -> String {
    Count::new(number).of(noun)
}

/// Milliseconds in their two largest units: `850ms`, `4.2s`, `3m 05s`, `2h 10m`, `3d 4h`.
pub(super) fn millis(span: impl Borrow<Count>) -> String {
    let ms = span.borrow().get();
    let seconds = ms / 1000;
    match seconds {
        0 if ms > 0 => format!("{ms}ms"),
        1..10 if ms % 1000 >= 100 => format!("{seconds}.{}s", ms % 1000 / 100),
        0..60 => format!("{seconds}s"),
        60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        3600..86_400 => format!("{}h {:02}m", seconds / 3600, seconds % 3600 / 60),
        _ => format!("{}d {}h", seconds / 86_400, seconds % 86_400 / 3600),
    }
}

/// A span that is still growing, to the minute: a page that shows it changes once a minute, not with each refresh.
pub(super) fn so_far(span: Duration) -> String {
    match span.as_secs() / 60 {
        0 => "<1m".to_owned(),
        minutes @ 1..60 => format!("{minutes}m"),
        minutes => millis(Count::new(minutes.saturating_mul(60_000))),
    }
}

pub(super) fn bytes(size: Count) -> String {
    match size.get() as f64 / f64::from(1 << 20) {
        mib @ ..1024.0 => format!("{mib:.0} MiB"),
        mib => format!("{:.1} GiB", mib / 1024.0),
    }
}

/// A name of the API as words: `waiting-on-forge` is `Waiting on forge`.
pub(super) fn words(name: &str) -> String {
    let mut letters = name.chars().map(|letter| if letter == '-' { ' ' } else { letter });
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}

/// The last eight digits of a uuid. Its first ones are often a time, which many ids share.
pub(super) fn short(id: impl ToString) -> String {
    id.to_string().chars().skip(28).collect()
}

/// `Card #42`; or the name that the label of its type gives it, as `job` does a job; or its type and the end of its id.
pub(super) fn subject(kind: &str, id: impl Display, card: Option<CardNumber>, label: Option<&str>) -> String {
    match (card, label) {
        (Some(number), _) => format!("{} #{number}", words(kind)),
        (None, Some(name)) => name.to_owned(),
        (None, None) => format!("{} {}", words(kind), short(id)),
    }
}

/// The class that gives a state its colour.
pub(super) fn tone(state: impl Borrow<State>) -> &'static str {
    use State::*;
    match state.borrow() {
        Preparing | Running | Stopping => "tone-busy",
        Queued | Resumed | WaitingOnForge => "tone-accent",
        Succeeded => "tone-good",
        Failed | NotStarted | GaveUp | Lost => "tone-bad",
        NoResult | Unfinished | Blocked | WaitingForPerson | TimedOut => "tone-warn",
        _ => "tone-quiet",
    }
}

/// A `<time>` element. The script puts an exact one, and the tooltip of both kinds, into the reader's zone.
#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<time datetime="{{ at }}" title="{{ self.utc() }}"
    {%- if let Some(text) = relative %}>{{ text }}{% else %} data-exact>{{ self.utc() }}{% endif %}</time>"#
)]
pub(super) struct Time {
    at: Timestamp,
    relative: Option<String>,
}

impl HtmlSafe for Time {}

impl Time {
    pub(super) fn exact(at: impl Borrow<Timestamp>) -> Self {
        Self { at: *at.borrow(), relative: None }
    }

    pub(super) fn relative(at: Timestamp, now: Timestamp) -> Self {
        let text = match now.since(at).as_secs() / 60 {
            0 => "just now".to_owned(),
            minutes @ 1..60 => format!("{minutes} min ago"),
            minutes @ 60..1440 => format!("{} ago", plural(minutes / 60, "hour")),
            minutes => format!("{} ago", plural(minutes / 1440, "day")),
        };
        Self { at, relative: Some(text) }
    }

    fn utc(&self) -> String {
        format!("{:.19} UTC", self.at.to_string().replace('T', " "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn money_is_rounded_to_the_cent_unless_it_is_small() {
        let small = [0, 1, 1_254, 50_000, 43_216, 99_999].map(|micros| money(MicroUsd::new(micros)));
        assert_eq!(small, ["$0.00", "$0.000001", "$0.00125", "$0.05", "$0.0432", "$0.10"]);
        let large = [1_234_495_000, u64::MAX].map(|micros| money(MicroUsd::new(micros)));
        assert_eq!(large, ["$1,234.50", "$9,223,372,036,854.78"]);
    }

    #[test]
    fn the_scale_ends_at_a_round_amount_above_the_dearest_day() {
        let tops = [0, 450, 20_001, 7_100_000, 10_000_000, 123_000_000].map(round_up);
        assert_eq!(tops, [20_000, 600, 40_000, 8_000_000, 10_000_000, 200_000_000]);
        assert!(round_up(i64::MAX as u64) >= i64::MAX as u64);
    }

    #[test]
    fn a_span_shows_its_two_largest_units() {
        let shown = [0, 850, 4_000, 4_250, 59_999, 185_000, 7_800_000, 273_600_000].map(|ms| millis(Count::new(ms)));
        assert_eq!(shown, ["0s", "850ms", "4s", "4.2s", "59s", "3m 05s", "2h 10m", "3d 4h"]);
    }

    #[test]
    fn a_time_reads_without_the_script() {
        let at = Timestamp::from_unix_millis(1_789_293_600_250);
        assert!(Time::exact(at).to_string().ends_with(">2026-09-13 10:00:00 UTC</time>"));
        for (seconds, text) in [(-5, "just now"), (60, "1 min ago"), (3600, "1 hour ago"), (200_000, "2 days ago")] {
            assert!(Time::relative(at, at.plus_seconds(seconds)).to_string().contains(text), "{text}");
        }
    }
}
