//! A week against the week before.

use askama::Template;
use axum::response::Response;
use loupe_runs::{insight::Digest, value::Timestamp};

use crate::{
    pages::{Failure, Visit, format},
    zone::Zone,
};

#[derive(Template)]
#[template(path = "digest.html")]
struct DigestPage<'a> {
    visit: &'a Visit,
    zone: Zone,
    digest: Digest,
}

pub(in crate::pages) async fn page(visit: Visit) -> Result<Response, Failure> {
    let mut params = visit.params();
    let zone = params.zone();
    let at = params.time("at", &zone).unwrap_or(visit.now);
    params.check().map_err(|mistakes| Failure::BadQuery(mistakes.to_string()))?;
    let digest = visit.api.runs.questions().digest(&visit.project, at, &zone.0).await?;
    visit.show(&DigestPage { visit: &visit, zone, digest })
}

impl DigestPage<'_> {
    /// Another page about cost, for this week.
    fn of_the_week(&self, section: &str, filter: &str, value: &str) -> String {
        let [from, to] = [self.digest.week_start, self.digest.week_end].map(|at| self.zone.day_of(at).to_string());
        let zone = self.zone.name().to_owned();
        self.visit.cost_page(section, &[("from", from), ("to", to), ("timeZone", zone), (filter, value.to_owned())])
    }

    /// The sessions of one row of a table.
    fn sessions_of(&self, heading: &str, key: &Option<String>) -> String {
        let (label, filter) = match heading {
            "Person" => ("user:", "label"),
            "Repo" => ("repo:", "label"),
            _ => ("", "model"),
        };
        match key {
            Some(key) => self.of_the_week("sessions", filter, &format!("{label}{key}")),
            None if label.is_empty() => self.of_the_week("sessions", "without", filter),
            None => self.of_the_week("sessions", "without", &format!("label:{}", label.trim_end_matches(':'))),
        }
    }

    fn week_before(&self) -> String {
        self.digest_at(self.digest.week_start)
    }

    /// `None` where the next week is not over.
    fn week_after(&self) -> Option<String> {
        let next_end = self.digest.week_end.plus_seconds(7 * 86_400);
        // Half a day more gets past any change of the clocks.
        (next_end <= self.visit.now).then(|| self.digest_at(next_end.plus_seconds(12 * 3600)))
    }

    fn digest_at(&self, at: Timestamp) -> String {
        self.visit.link_with("at", self.zone.day_of(at))
    }
}
