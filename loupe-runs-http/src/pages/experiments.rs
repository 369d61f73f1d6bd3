//! A project's experiments, and the comparison of one.

use std::fmt::Display;

use askama::Template;
use axum::response::Response;
use loupe_runs::{
    insight::{Arm, Comparison, ExperimentSummary, Metric, MetricComparison, Unit, Verdict},
    value::{Count, MicroUsd},
};

use super::{failure::Failure, format, tone::Tone, visit::Visit};

#[derive(Template)]
#[template(path = "experiments.html")]
struct ListPage<'a> {
    visit: &'a Visit,
    experiments: Vec<ExperimentSummary>,
}

#[derive(Template)]
#[template(path = "comparison.html")]
struct ComparisonPage<'a> {
    visit: &'a Visit,
    experiment: ExperimentSummary,
    plots: Vec<Plot>,
}

pub(crate) async fn list(visit: Visit) -> Result<Response, Failure> {
    let experiments = visit.api.runs.questions().experiments(&visit.project).await?;
    visit.render(&ListPage { visit: &visit, experiments })
}

pub(crate) async fn comparison(visit: Visit) -> Result<Response, Failure> {
    let name = visit.path_value("name")?;
    let comparison = visit.api.runs.comparison(&visit.project, &name, visit.api.board.as_deref()).await?;
    let Comparison { experiment, metrics, .. } = comparison.ok_or(Failure::NotFound)?;
    visit.render(&ComparisonPage { visit: &visit, experiment, plots: metrics.into_iter().map(Plot::new).collect() })
}

/// One metric's intervals on one axis, which starts at zero so that a small difference looks small.
struct Plot {
    comparison: MetricComparison,
    /// The metric, unless the experiment asks for one that does not exist.
    metric: Option<Metric>,
    /// The value at the right end of the axis.
    axis_end: f64,
}

/// A plot's verdict, as the page shows it.
struct Conclusion {
    tone: Tone,
    label: String,
    reason: String,
}

impl Plot {
    fn new(comparison: MetricComparison) -> Self {
        let highest = comparison.arms.iter().filter_map(|arm| arm.high.or(arm.value)).fold(0.0, f64::max);
        let axis_end = if comparison.unit == Some(Unit::Share) || highest == 0.0 { 1.0 } else { highest };
        Self { metric: comparison.key.parse().ok(), axis_end, comparison }
    }

    fn title(&self) -> String {
        match self.metric {
            None => self.comparison.key.clone(),
            Some(metric) if metric.unit() == Unit::Share || metric.needs_board() => format::words(metric.as_str()),
            Some(metric) => format!("{} per card", format::words(metric.as_str())),
        }
    }

    fn direction(&self) -> Option<&'static str> {
        if self.comparison.higher_is_better? { Some("Higher is better") } else { Some("Lower is better") }
    }

    fn conclusion(&self) -> Conclusion {
        if let Some(variant) = &self.comparison.winner {
            return Conclusion::winner(variant);
        }
        match self.comparison.verdict {
            Verdict::TooFewVariants => Conclusion::undecided("There are not two variants to compare."),
            Verdict::TooFewCards => Conclusion::undecided(&format!(
                "Each variant needs {} cards whose value is known.",
                Comparison::MIN_CARDS
            )),
            Verdict::MissingValues => {
                Conclusion::warning("Too much is unknown", "Cards that lack this value could turn the result.")
            }
            Verdict::NeedsBoard => {
                Conclusion::warning("Needs the board", "Runs do not tell this, and this server has no board.")
            }
            Verdict::BoardFailed => {
                Conclusion::warning("Unavailable", "The board did not answer. Try again in a moment.")
            }
            Verdict::UnknownMetric => {
                Conclusion::warning("Unknown metric", "The experiment's rule asks for a key that no metric has.")
            }
            _ => {
                let pairs = self.overlapping_pairs();
                Conclusion::undecided(&format!("The intervals{pairs} overlap, so the difference may be chance."))
            }
        }
    }

    /// Names the pairs of variants whose intervals overlap, as ` of a and b, and of b and c`. With only two variants
    /// there is just one pair, so the text is empty.
    fn overlapping_pairs(&self) -> String {
        let arms: Vec<_> = self.comparison.arms.iter().filter(|arm| !arm.is_set_apart).collect();
        if arms.len() <= 2 {
            return String::new();
        }

        let mut pairs = Vec::new();
        for (index, first) in arms.iter().enumerate() {
            for second in &arms[index + 1..] {
                if first.low <= second.high && second.low <= first.high {
                    pairs.push(format!(" of {} and {}", first.variant, second.variant));
                }
            }
        }
        pairs.join(", and")
    }

    fn tone(&self, arm: &Arm) -> Tone {
        if self.comparison.winner.as_ref() == Some(&arm.variant) {
            Tone::Good
        } else if arm.is_set_apart {
            Tone::Quiet
        } else {
            Tone::Accent
        }
    }

    /// Where `value` is on the axis, as an SVG length.
    fn x(&self, value: &f64) -> String {
        format!("{:.2}%", value * 100.0 / self.axis_end)
    }

    /// `value` in the unit of the metric.
    fn amount(&self, value: &f64) -> String {
        match self.comparison.unit {
            Some(Unit::Usd) => format::money(MicroUsd::new((value * 1e6).round() as u64)),
            Some(Unit::Tokens) => format::grouped(value.round() as u64),
            Some(Unit::Milliseconds) => format::millis(Count::new(value.round() as u64)),
            Some(Unit::Hours) => format!("{value:.1}h"),
            Some(Unit::Share) => format!("{:.0}%", value * 100.0),
            _ => format!("{value:.1}"),
        }
    }
}

impl Conclusion {
    fn winner(variant: impl Display) -> Self {
        let reason = "Its interval is clear of every other.".to_owned();
        Self { tone: Tone::Good, label: format!("{variant} is ahead"), reason }
    }

    fn undecided(reason: &str) -> Self {
        Self { tone: Tone::Quiet, label: "Not enough evidence".to_owned(), reason: reason.to_owned() }
    }

    fn warning(label: &str, reason: &str) -> Self {
        Self { tone: Tone::Warn, label: label.to_owned(), reason: reason.to_owned() }
    }
}
