//! The log on a run's page. The page has its end, and the script asks for what follows.

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use loupe_runs::{answer::OutputPage, value::RunId};

use super::{Failure, Visit};
use crate::params::Params;

/// How much of the end a page begins with.
const TAIL: u64 = 64 << 10;

pub(super) struct Log {
    /// The offset at which the text begins.
    pub(super) start: u64,
    pub(super) page: OutputPage,
}

impl Log {
    /// `None` where the run has no log. It begins at `from`, else with the last lines.
    pub(super) async fn read(visit: &Visit, run: RunId, from: Option<u64>) -> Result<Option<Self>, Failure> {
        let read = |offset| visit.api.runs.output(&visit.project, run, offset);
        let end = read(u64::MAX).await?;
        if end.length == 0 {
            return Ok(None);
        }
        // The script has the text already, or gets it from the start.
        if visit.is_refresh {
            return Ok(Some(Self { start: 0, page: end }));
        }
        let start = from.unwrap_or(end.length.saturating_sub(TAIL));
        let mut page = read(start).await?;
        if let Some(end) = page.text.find('\n').filter(|_| from.is_none() && start > 0) {
            page.text.drain(..=end);
        }
        Ok(Some(Self { start, page }))
    }

    pub(super) fn text(&self) -> String {
        visible(&self.page.text)
    }
}

pub(super) async fn more(visit: Visit) -> Result<Response, Failure> {
    let mut params = Params::of_query(Some(&visit.query));
    let offset = params.offset("offset").unwrap_or(0);
    params.check().map_err(|mistakes| Failure::BadQuery(mistakes.to_string()))?;
    let mut page = visit.api.runs.output(&visit.project, visit.segment::<RunId>("run")?, offset).await?;
    page.text = visible(&page.text);
    Ok(Json(page).into_response())
}

/// With a sign in place of each control character, as `␛` for the start of an escape code.
fn visible(text: &str) -> String {
    let sign = |letter| match letter {
        '\n' | '\t' => letter,
        '\r' => '\n',
        '\0'..' ' => char::from_u32(0x2400 + u32::from(letter)).unwrap_or(letter),
        _ if letter.is_control() => char::REPLACEMENT_CHARACTER,
        _ => letter,
    };
    text.replace("\r\n", "\n").chars().map(sign).collect()
}
