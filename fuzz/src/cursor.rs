//! Cursors, which come from a URL.

use loupe_runs::{
    query::{Cursor, PageRequest, RunFilter},
    value::State,
};

use crate::host::Host;

/// A cursor that parses keeps its meaning as text, and is a valid position in each list.
pub fn cursor(input: &[u8]) {
    let Ok(cursor) = String::from_utf8_lossy(input).parse::<Cursor>() else { return };
    assert_eq!(cursor.to_string().parse(), Ok(cursor));
    Host::with(async |host| {
        let run = host.report_run(State::Running).await;
        let page = PageRequest::default().at(Some(cursor));
        assert_eq!(host.runs.list(&host.project, &RunFilter::default(), page).await.unwrap().next, None);
        assert_eq!(host.runs.questions().tool_calls(&host.project, run, page).await.unwrap().items, []);
    });
}
