//! The digest, which compares a week with the week before.

use askama::Template;
use axum::response::Response;
use loupe_runs::{
    insight::{Digest, DigestSection},
    value::Timestamp,
};

use crate::{
    pages::{failure::Failure, format, visit::Visit},
    request::Zone,
};

const WEEK_SECONDS: i64 = 7 * 86_400;
const HALF_DAY_SECONDS: i64 = 12 * 3600;

#[derive(Template)]
#[template(path = "digest.html")]
struct DigestPage<'a> {
    visit: &'a Visit,
    zone: Zone,
    digest: Digest,
}

pub(crate) async fn page(visit: Visit) -> Result<Response, Failure> {
    let mut params = visit.params();
    let zone = params.zone();
    let at = params.time("at", &zone).unwrap_or(visit.now);
    params.check()?;

    let digest = visit.api.runs.questions().digest(&visit.project, at, &zone.time_zone).await?;
    visit.render(&DigestPage { visit: &visit, zone, digest })
}

impl DigestPage<'_> {
    /// A link to the savings of this week.
    fn savings_link(&self) -> String {
        self.visit.cost_page("savings", &self.week_fields())
    }

    /// A link to this week's sessions of one row, in the table of `section`. A row without a `key` stands for the runs
    /// that have no such value.
    fn sessions_link(&self, section: &DigestSection<'_>, key: &Option<String>) -> String {
        let filter = match (section.label, key) {
            (Some(label), Some(value)) => ("label", format!("{label}:{value}")),
            (Some(label), None) => ("without", format!("label:{label}")),
            (None, Some(model)) => ("model", model.clone()),
            (None, None) => ("without", "model".to_owned()),
        };

        let mut fields = self.week_fields();
        fields.push(filter);
        self.visit.cost_page("sessions", &fields)
    }

    fn previous_week_link(&self) -> String {
        self.digest_link(self.digest.week_start)
    }

    /// A link to the next week's digest, once that week is over.
    fn next_week_link(&self) -> Option<String> {
        let next_week_end = self.digest.week_end.plus_seconds(WEEK_SECONDS);
        if next_week_end > self.visit.now {
            return None;
        }
        // Half a day more gets past any change of the clocks.
        Some(self.digest_link(next_week_end.plus_seconds(HALF_DAY_SECONDS)))
    }

    /// A link to the digest of the last whole week before `at`.
    fn digest_link(&self, at: Timestamp) -> String {
        self.visit.link_with("at", self.zone.day_of(at))
    }

    /// The fields that limit another page about cost to this week.
    fn week_fields(&self) -> Vec<(&'static str, String)> {
        vec![
            ("from", self.zone.day_of(self.digest.week_start).to_string()),
            ("to", self.zone.day_of(self.digest.week_end).to_string()),
            ("timeZone", self.zone.name().to_owned()),
        ]
    }
}
