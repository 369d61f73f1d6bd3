//! Filters, the search and paging.

use serde_json::json;

use super::{CaseResult, world::*};
use crate::{
    query::{PageRequest, RunFilter},
    value::{State::*, *},
};

pub(super) async fn every_filter_narrows_the_list_and_all_combine(w: World) -> CaseResult {
    let (_, earlier) = w.new_run(Queued).await?;
    w.clock.advance_seconds(10);
    let run = TestRun::new();
    let other_bridge = w.other_bridge();
    let marks = json!({
        "cardNumber": 42, "workKind": "fix", "workerPool": "gpu", "harness": "codex", "account": "work", "model": "gpt",
        "experiment": "impl-model", "variant": "b",
    });
    let marked = other_bridge.report_success(run, (0, 9), marks.clone()).await?;
    other_bridge.other_project().report_success(run, (0, 9), marks).await?;
    w.clock.advance_seconds(10);
    let later = w.report_with(TestRun::new(), Running, json!({ "kind": "command" })).await?.id;

    // Only the marked run meets any of these.
    let some = |text: &str| Some(text.to_owned());
    let conditions: [&dyn Fn(&mut RunFilter); 13] = [
        &|filter| filter.states = vec![Succeeded, Lost],
        &|filter| filter.subject = Some(run.card),
        &|filter| filter.card_number = 42.try_into().ok(),
        &|filter| filter.session = Some(run.session),
        &|filter| filter.bridge = Some(other_bridge.bridge),
        &|filter| filter.work_kind = some("fix"),
        &|filter| filter.pool = some("gpu"),
        &|filter| filter.harness = some("codex"),
        &|filter| filter.account = some("work"),
        &|filter| filter.model = some("gpt"),
        &|filter| filter.experiment = some("impl-model"),
        &|filter| filter.variant = some("b"),
        &|filter| {
            filter.received_after = Some(at(10));
            filter.received_before = Some(at(10));
        },
    ];
    for (index, add_condition) in conditions.iter().enumerate() {
        assert_eq!(w.list_ids(add_condition).await?, [marked], "filter {index}");
        let and_of_another_kind = |filter: &mut RunFilter| {
            add_condition(filter);
            filter.kind = Some(RunKind::Command);
        };
        assert_eq!(w.list_ids(and_of_another_kind).await?, [], "filter {index}");
    }

    let all_conditions = |filter: &mut RunFilter| {
        for add_condition in conditions {
            add_condition(filter);
        }
    };
    assert_eq!(w.list_ids(all_conditions).await?, [marked]);
    assert_eq!(w.all_runs().await?, [later, marked, earlier]);
    assert_eq!(w.list_ids(|filter| filter.states = vec![Queued, Succeeded]).await?, [marked, earlier]);
    assert_eq!(w.list_ids(|filter| filter.kind = Some(RunKind::Command)).await?, [later]);
    Ok(())
}

pub(super) async fn a_search_finds_ids_numbers_and_text_in_any_letter_case(w: World) -> CaseResult {
    let run = TestRun::new();
    let output = "Stra\u{1b}[1mße\u{1b}[0m ΟΔΟΣ 100%_done \0";
    let printed = w.report_success(run, (0, 9), json!({ "cardNumber": 42, "output": output })).await?;
    let not_started =
        w.report_with(TestRun::new(), NotStarted, json!({ "workKind": "review", "cardNumber": 421 })).await?.id;

    // A run is found by its key, its session, its card, and its output without the escape codes. Words match in any
    // order, and a quoted phrase matches across any white space.
    let key = run.key.to_string();
    let session = run.session.to_string();
    for text in
        [key.as_str(), &session, "42", "#42", " Card #42 ", "done STRASSE", "“straße  οδος”", "οδος", "%_", "\0"]
    {
        assert_eq!(w.search(text).await?, [printed], "{text:?}");
    }

    // Eight characters from the end of an id are enough. The work kind and the failure's reason, "no such program", are
    // searched too.
    let id = not_started.to_string();
    let last_eight = &id[28..];
    for text in [id.to_uppercase().as_str(), last_eight, "VIEW", "Such Program"] {
        assert_eq!(w.search(text).await?, [not_started], "{text:?}");
    }

    // A part of a key or of a card's number finds nothing, nor do seven characters of an id. No character is a
    // wildcard.
    for text in [&key[..18], &last_eight[1..], "\"done strasse\"", "#4", "[1m", "1%e", "d_ne", "' OR 1=1 --"] {
        assert_eq!(w.search(text).await?, [], "{text:?}");
    }
    Ok(())
}

pub(super) async fn a_walk_meets_each_run_once_whatever_is_written_meanwhile(w: World) -> CaseResult {
    // The clock stands still, so only the order of creation tells these apart.
    let mut newest_first = Vec::new();
    for state in [Queued, Running, Failed].repeat(3) {
        newest_first.insert(0, w.new_run(state).await?);
    }
    let (runs, ids): (Vec<_>, Vec<_>) = newest_first.into_iter().unzip();

    let filter = RunFilter { states: vec![Queued, Running, Failed], ..RunFilter::default() };
    let mut met = Vec::new();
    let mut request = PageRequest::new(2)?;
    loop {
        let page = w.list(&w.project, &filter, request).await?;
        met.extend(page.items.iter().map(|run| run.id));

        // Between two pages a run is added, and the runs on both sides of the cursor fail.
        w.new_run(Queued).await?;
        w.report(runs[met.len() - 1], Failed).await?;
        w.report(runs[met.len() % runs.len()], Failed).await?;

        // The cursor goes through its text form, as it does for a client.
        let Some(cursor) = page.next else { break };
        request = request.at(Some(cursor.to_string().parse()?));
    }
    assert_eq!(met, ids);
    Ok(())
}
