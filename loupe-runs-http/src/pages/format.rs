//! Numbers, times and names as people read them.
//!
//! Many of these functions take either a value or a reference, since templates pass both.

use std::{borrow::Borrow, fmt::Display, time::Duration};

use askama::{Template, filters::HtmlSafe};
use loupe_runs::{
    answer::BridgeStatus,
    insight::Sums,
    value::{CardNumber, Count, MicroUsd, Timestamp},
};

/// The dash that stands where there is no value, or none yet.
pub(crate) const NONE: &str = "–";
/// The word that stands where there is a value, and the server was not told it.
pub(crate) const UNKNOWN: &str = "Unknown";

/// `$1,234.50`, or `$0.00125`.
pub(crate) fn money(amount: impl Borrow<MicroUsd>) -> String {
    amount.borrow().readable()
}

/// An amount that may be only a lower bound: `$1.20`, `≥ $1.20`, or `Unknown` for a lower bound of nothing.
pub(crate) fn money_at_least(amount: MicroUsd, is_lower_bound: bool) -> String {
    if is_lower_bound { lower_bound(amount.get(), &money(amount)) } else { money(amount) }
}

/// The cost of some runs, which may be a lower bound.
pub(crate) fn cost(sums: &Sums) -> String {
    money_at_least(sums.cost, sums.is_lower_bound())
}

/// The note below the [`cost`] of some runs, if any of it is an estimate.
pub(crate) fn estimate_note(sums: &Sums) -> Option<&'static str> {
    if !sums.is_estimated() || sums.cost.get() == 0 {
        return None;
    }
    Some(if sums.estimated_runs < sums.runs { "partly estimated" } else { "estimated" })
}

/// The cost of the failed ones among some runs. The sums do not say which runs have an unknown cost, so any such run
/// makes this a lower bound.
pub(crate) fn failed_cost(sums: &Sums) -> String {
    money_at_least(sums.failed_cost, sums.is_lower_bound())
}

/// One of the sums of tokens in `sums`. It is a lower bound if the usage of any run is unknown.
pub(crate) fn tokens(sums: &Sums, sum: impl Borrow<Count>) -> String {
    let sum = *sum.borrow();
    if sums.unknown_runs > 0 { lower_bound(sum.get(), &count(sum)) } else { count(sum) }
}

/// `1,234,567`.
pub(crate) fn count(count: impl Borrow<Count>) -> String {
    grouped(count.borrow().get())
}

/// `1,234,567`, for a plain number.
pub(crate) fn grouped(number: u64) -> String {
    Count::new(number).readable()
}

/// Tokens at a glance: `850`, `12k`, `1.2M`.
pub(crate) fn rough(count: impl Borrow<Count>) -> String {
    count.borrow().rough()
}

/// `62%`, and `<1%` for a part that is not nothing.
pub(crate) fn share(part: impl Borrow<MicroUsd>, whole: impl Borrow<MicroUsd>) -> String {
    part.borrow().share_of(*whole.borrow())
}

/// `1 run`, `2 runs`.
pub(crate) fn plural(number: u64, noun: &str) -> String {
    Count::new(number).of(noun)
}

/// Milliseconds in their two largest units: `850ms`, `4.2s`, `3m 05s`, `2h 10m`, `3d 4h`.
pub(crate) fn millis(span: impl Borrow<Count>) -> String {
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

/// A span to the minute: `<1m`, `12m`, `2h 10m`. A page that shows a growing span this way changes once a minute, and
/// not with each refresh.
pub(crate) fn minutes(span: Duration) -> String {
    match span.as_secs() / 60 {
        0 => "<1m".to_owned(),
        minutes @ 1..60 => format!("{minutes}m"),
        minutes => millis(Count::new(minutes.saturating_mul(60_000))),
    }
}

/// `512 MiB`, or `1.5 GiB`.
pub(crate) fn bytes(size: Count) -> String {
    let mib = size.get() as f64 / f64::from(1 << 20);
    if mib < 1024.0 { format!("{mib:.0} MiB") } else { format!("{:.1} GiB", mib / 1024.0) }
}

/// A name of the API as words: `waiting-on-forge` is `Waiting on forge`.
pub(crate) fn words(name: &str) -> String {
    let mut words = name.replace('-', " ");
    if let Some(first_letter) = words.get_mut(..1) {
        first_letter.make_ascii_uppercase();
    }
    words
}

/// A name in a form that is safe in a URL and as the id of an element.
pub(crate) fn encoded(name: &str) -> String {
    form_urlencoded::byte_serialize(name.as_bytes()).collect()
}

/// The last eight digits of a uuid. Its first digits are often a time, which many ids share.
pub(crate) fn short_id(id: impl ToString) -> String {
    id.to_string().chars().skip(28).collect()
}

/// The name of a run's subject. A card is `Card #42`. Another subject goes by `label`, which is the value of the label
/// that is named like its `kind`, such as `job`. Without either, the name is the kind and the end of the id.
pub(crate) fn subject(kind: &str, id: impl Display, card: Option<CardNumber>, label: Option<&str>) -> String {
    match (card, label) {
        (Some(number), _) => format!("{} #{number}", words(kind)),
        (None, Some(name)) => name.to_owned(),
        (None, None) => format!("{} {}", words(kind), short_id(id)),
    }
}

/// The name that a bridge gave itself, or else the end of its id.
pub(crate) fn bridge_name(bridge: &BridgeStatus) -> String {
    match bridge.name.as_deref() {
        Some(name) => name.to_owned(),
        None => format!("Bridge {}", short_id(bridge.id)),
    }
}

/// A `<time>` element, either exact or relative. It is rendered in UTC. The script converts the text of an exact time,
/// and the tooltip of both kinds, to the reader's zone.
#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<time datetime="{{ at }}" title="{{ self.utc() }}"
    {%- if let Some(text) = relative %}>{{ text }}{% else %} data-exact>{{ self.utc() }}{% endif %}</time>"#
)]
pub(crate) struct Time {
    at: Timestamp,
    /// The text of a relative time, such as `2 days ago`.
    relative: Option<String>,
}

impl HtmlSafe for Time {}

impl Time {
    pub(crate) fn exact(at: impl Borrow<Timestamp>) -> Self {
        Self { at: *at.borrow(), relative: None }
    }

    pub(crate) fn relative(at: Timestamp, now: Timestamp) -> Self {
        let text = match now.since(at).as_secs() / 60 {
            0 => "just now".to_owned(),
            minutes @ 1..60 => format!("{minutes} min ago"),
            minutes @ 60..1440 => format!("{} ago", plural(minutes / 60, "hour")),
            minutes => format!("{} ago", plural(minutes / 1440, "day")),
        };
        Self { at, relative: Some(text) }
    }

    /// `2026-09-13 10:00:00 UTC`.
    fn utc(&self) -> String {
        format!("{:.19} UTC", self.at.to_string().replace('T', " "))
    }
}

/// Marks `text`, which shows `amount`, as a lower bound.
fn lower_bound(amount: u64, text: &str) -> String {
    if amount == 0 { UNKNOWN.to_owned() } else { format!("≥\u{a0}{text}") }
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
