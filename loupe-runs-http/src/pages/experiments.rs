//! A project's experiments, and the comparison of one.

use askama::Template;
use axum::response::Response;
use loupe_runs::{
    insight::{Arm, Comparison, ExperimentSummary, Metric, MetricComparison, Unit, Verdict},
    value::{Count, MicroUsd},
};

use super::{Failure, Visit, format};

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

pub(super) async fn list(visit: Visit) -> Result<Response, Failure> {
    let experiments = visit.api.runs.questions().experiments(&visit.project).await?;
    visit.show(&ListPage { visit: &visit, experiments })
}

pub(super) async fn comparison(visit: Visit) -> Result<Response, Failure> {
    let (name, board) = (visit.segment("name")?, visit.api.board.as_deref());
    let found = visit.api.runs.comparison(&visit.project, &name, board).await?;
    let Comparison { experiment, metrics, .. } = found.ok_or(Failure::NotFound)?;
    visit.show(&ComparisonPage { visit: &visit, experiment, plots: metrics.into_iter().map(Plot::new).collect() })
}

/// One metric's intervals on one axis, which starts at zero so that a small difference looks small.
struct Plot {
    compared: MetricComparison,
    metric: Option<Metric>,
    end: f64,
}

impl Plot {
    fn new(compared: MetricComparison) -> Self {
        let highest = compared.arms.iter().filter_map(|arm| arm.high.or(arm.value)).fold(0.0, f64::max);
        let end = if compared.unit == Some(Unit::Share) || highest == 0.0 { 1.0 } else { highest };
        Self { metric: compared.key.parse().ok(), end, compared }
    }

    fn title(&self) -> String {
        match self.metric {
            None => self.compared.key.clone(),
            Some(metric) if metric.unit() == Unit::Share || metric.needs_board() => format::words(metric.as_str()),
            Some(metric) => format!("{} per card", format::words(metric.as_str())),
        }
    }

    fn direction(&self) -> Option<&'static str> {
        self.compared.higher_is_better.map(|is_higher| if is_higher { "Higher is better" } else { "Lower is better" })
    }

    /// The verdict: its tone, its name and its reason.
    fn verdict(&self) -> (&'static str, String, String) {
        let undecided = |reason: &str| ("tone-quiet", "Not enough evidence".to_owned(), reason.to_owned());
        let missing = |name: &str, reason: &str| ("tone-warn", name.to_owned(), reason.to_owned());
        if let Some(variant) = &self.compared.winner {
            return ("tone-good", format!("{variant} is ahead"), "Its interval is clear of every other.".to_owned());
        }
        match self.compared.verdict {
            Verdict::TooFewVariants => undecided("There are not two variants to compare."),
            Verdict::TooFewCards => {
                undecided(&format!("Each variant needs {} cards whose value is known.", Comparison::MIN_CARDS))
            }
            Verdict::MissingValues => {
                missing("Too much is unknown", "Cards that lack this value could turn the result.")
            }
            Verdict::NeedsBoard => missing("Needs the board", "Runs do not tell this, and this server has no board."),
            Verdict::BoardFailed => missing("Unavailable", "The board did not answer. Try again in a moment."),
            Verdict::UnknownMetric => {
                missing("Unknown metric", "The experiment's rule asks for a key that no metric has.")
            }
            _ => undecided(&format!("The intervals{} overlap, so the difference may be chance.", self.overlapping())),
        }
    }

    /// Names the pairs, where there is more than one that it could be.
    fn overlapping(&self) -> String {
        let arms: Vec<_> = self.compared.arms.iter().filter(|arm| !arm.is_set_apart).collect();
        let mut pairs = Vec::new();
        for (place, first) in arms.iter().enumerate() {
            for second in &arms[place + 1..] {
                if first.low <= second.high && second.low <= first.high {
                    pairs.push(format!(" of {} and {}", first.variant, second.variant));
                }
            }
        }
        if arms.len() > 2 { pairs.join(", and") } else { String::new() }
    }

    fn tone(&self, arm: &Arm) -> &'static str {
        match &self.compared.winner {
            Some(variant) if *variant == arm.variant => "tone-good",
            _ if arm.is_set_apart => "tone-quiet",
            _ => "tone-accent",
        }
    }

    fn x(&self, value: &f64) -> String {
        format!("{:.2}%", value * 100.0 / self.end)
    }

    fn amount(&self, value: &f64) -> String {
        match self.compared.unit {
            Some(Unit::Usd) => format::money(MicroUsd::new((value * 1e6).round() as u64)),
            Some(Unit::Tokens) => format::grouped(value.round() as u64),
            Some(Unit::Milliseconds) => format::millis(Count::new(value.round() as u64)),
            Some(Unit::Hours) => format!("{value:.1}h"),
            Some(Unit::Share) => format!("{:.0}%", value * 100.0),
            _ => format!("{value:.1}"),
        }
    }
}
