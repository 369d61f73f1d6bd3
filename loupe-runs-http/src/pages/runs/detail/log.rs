//! The log on a run's page. The page has the end of the log, and the script asks for what follows.

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use loupe_runs::{answer::OutputPage, value::RunId};

use crate::pages::{failure::Failure, visit::Visit};

/// How much of the end of a log a page shows at first.
const TAIL_BYTES: u64 = 64 * 1024;

pub(super) struct Log {
    /// The offset at which the text begins.
    pub(super) start: u64,
    pub(super) page: OutputPage,
}

impl Log {
    /// The log from the offset `from`, or else its last lines. It is `None` if the run has no log.
    pub(super) async fn read(visit: &Visit, run: RunId, from: Option<u64>) -> Result<Option<Self>, Failure> {
        // A read beyond the end gives no text, but tells the length.
        let end = visit.api.runs.output(&visit.project, run, u64::MAX).await?;
        if end.length == 0 {
            return Ok(None);
        }
        // A refresh needs no text: the script has it already, or fetches it from the start.
        if visit.is_refresh {
            return Ok(Some(Self { start: 0, page: end }));
        }

        let start = from.unwrap_or(end.length.saturating_sub(TAIL_BYTES));
        let mut page = visit.api.runs.output(&visit.project, run, start).await?;
        let may_start_mid_line = from.is_none() && start > 0;
        if may_start_mid_line && let Some(line_end) = page.text.find('\n') {
            page.text.drain(..=line_end);
        }
        Ok(Some(Self { start, page }))
    }

    pub(super) fn text(&self) -> String {
        printable(&self.page.text)
    }
}

/// Gives the script the log from `offset` on, as JSON.
pub(crate) async fn text_from_offset(visit: Visit) -> Result<Response, Failure> {
    let mut params = visit.params();
    let offset = params.offset("offset").unwrap_or(0);
    params.check()?;

    let run: RunId = visit.path_value("run")?;
    let mut page = visit.api.runs.output(&visit.project, run, offset).await?;
    page.text = printable(&page.text);
    Ok(Json(page).into_response())
}

/// `text` with a visible sign in place of each control character, such as `␛` for the start of an escape code.
fn printable(text: &str) -> String {
    text.replace("\r\n", "\n").chars().map(printable_char).collect()
}

fn printable_char(character: char) -> char {
    /// The start of Unicode's block with a picture for each ASCII control character.
    const CONTROL_PICTURES: u32 = 0x2400;

    match character {
        '\n' | '\t' => character,
        '\r' => '\n',
        '\0'..' ' => char::from_u32(CONTROL_PICTURES + u32::from(character)).unwrap_or(character),
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    }
}
