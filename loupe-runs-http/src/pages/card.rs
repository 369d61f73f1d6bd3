//! The runs of one card, what they cost, and the pause of its agents.

use askama::Template;
use axum::response::Response;
use loupe_runs::{
    insight::{SpendQuery, Sums},
    query::{Cursor, RunFilter},
    record::Hold,
    value::SubjectId,
};

use super::{
    Failure, Visit, format,
    row::{self, Row},
};
use crate::params::Params;

#[derive(Template)]
#[template(path = "card.html")]
struct CardPage<'a> {
    visit: &'a Visit,
    card: SubjectId,
    title: String,
    hold: Option<Hold>,
    spent: Sums,
    rows: Vec<Row>,
    next: Option<Cursor>,
}

pub(super) async fn page(visit: Visit) -> Result<Response, Failure> {
    let (runs, project, card) = (&visit.api.runs, &visit.project, visit.segment("card")?);
    let mut params = Params::of_query(Some(&visit.query));
    let request = params.page();
    params.check().map_err(|mistakes| Failure::BadQuery(mistakes.to_string()))?;

    let moment = runs.questions().at_a_glance();
    let page = moment.list(project, &RunFilter::new().subject(card), request).await?;
    let rows = Row::read_all(&visit, page.items).await?;
    let title = rows.first().map_or_else(|| format!("Card {}", format::short(card)), Row::subject);
    let hold = runs.controls().card_hold(project, card).await?;
    let spent = moment.spend(project, &SpendQuery::default().of_subject(card)).await?.total;
    visit.show(&CardPage { visit: &visit, card, title, hold, spent, rows, next: page.next })
}
