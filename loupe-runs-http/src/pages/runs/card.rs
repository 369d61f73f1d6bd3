//! The runs of one card, what they cost, and the pause of its agents.

use askama::Template;
use axum::response::Response;
use loupe_runs::{
    insight::{SpendQuery, Sums},
    query::{Cursor, RunFilter},
    record::Hold,
    value::SubjectId,
};

use super::{row::Row, wording};
use crate::pages::{failure::Failure, format, tone::Tone, visit::Visit};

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

pub(crate) async fn page(visit: Visit) -> Result<Response, Failure> {
    let card = visit.path_value("card")?;
    let mut params = visit.params();
    let request = params.page();
    params.check()?;

    let moment = visit.api.runs.questions().for_one_page();
    let runs = moment.list(&visit.project, &RunFilter::new().subject(card), request).await?;
    let rows = Row::read_all(&visit, runs.items).await?;
    let title = match rows.first() {
        Some(row) => wording::subject(&row.run),
        None => format!("Card {}", format::short_id(card)),
    };

    let hold = visit.api.runs.controls().card_hold(&visit.project, card).await?;
    let spent = moment.spend(&visit.project, &SpendQuery::default().of_subject(card)).await?.total;
    visit.render(&CardPage { visit: &visit, card, title, hold, spent, rows, next: runs.next })
}
