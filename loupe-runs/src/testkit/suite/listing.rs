//! Filters, the search and paging.

use serde_json::json;

use super::{Checked, world::*};
use crate::{
    query::{PageRequest, RunFilter},
    value::{State::*, *},
};

pub(super) async fn every_filter_narrows_the_list_and_all_combine(w: World) -> Checked {
    let (_, earlier) = w.job_in(Queued).await?;
    w.clock.advance_seconds(10);
    let (job, other_bridge) = (Job::new(), w.other_bridge());
    let marks = json!({
        "cardNumber": 42, "workKind": "fix", "workerPool": "gpu", "harness": "codex", "account": "work", "model": "gpt",
        "experiment": "impl-model", "variant": "b",
    });
    let marked = other_bridge.ran(job, (0, 9), marks.clone()).await?;
    other_bridge.other_project().ran(job, (0, 9), marks).await?;
    w.clock.advance_seconds(10);
    let later = w.report_with(Job::new(), Running, json!({ "kind": "command" })).await?.id;

    let some = |text: &str| Some(text.to_owned());
    let only_the_marked: [&dyn Fn(&mut RunFilter); 13] = [
        &|filter| filter.states = vec![Succeeded, Lost],
        &|filter| filter.subject = Some(job.card),
        &|filter| filter.card_number = 42.try_into().ok(),
        &|filter| filter.session = Some(job.session),
        &|filter| filter.bridge = Some(other_bridge.bridge),
        &|filter| filter.work_kind = some("fix"),
        &|filter| filter.pool = some("gpu"),
        &|filter| filter.harness = some("codex"),
        &|filter| filter.account = some("work"),
        &|filter| filter.model = some("gpt"),
        &|filter| filter.experiment = some("impl-model"),
        &|filter| filter.variant = some("b"),
        &|filter| (filter.received_after, filter.received_before) = (Some(at(10)), Some(at(10))),
    ];
    for (place, narrow) in only_the_marked.iter().enumerate() {
        assert_eq!(w.listed(narrow).await?, [marked], "filter {place}");
        let with_a_miss = |filter: &mut RunFilter| {
            narrow(filter);
            filter.kind = Some(RunKind::Command);
        };
        assert_eq!(w.listed(with_a_miss).await?, [], "filter {place}");
    }
    assert_eq!(w.listed(|filter| only_the_marked.iter().for_each(|narrow| narrow(filter))).await?, [marked]);
    assert_eq!(w.listed(|_| ()).await?, [later, marked, earlier]);
    assert_eq!(w.listed(|filter| filter.states = vec![Queued, Succeeded]).await?, [marked, earlier]);
    assert_eq!(w.listed(|filter| filter.kind = Some(RunKind::Command)).await?, [later]);
    Ok(())
}

pub(super) async fn a_search_finds_ids_numbers_and_text_in_any_letter_case(w: World) -> Checked {
    let job = Job::new();
    let output = "Stra\u{1b}[1mße\u{1b}[0m ΟΔΟΣ 100%_done \0";
    let printed = w.ran(job, (0, 9), json!({ "cardNumber": 42, "output": output })).await?;
    let refused = w.report_with(Job::new(), NotStarted, json!({ "workKind": "review", "cardNumber": 421 })).await?.id;

    let (session, end) = (job.session.to_string(), refused.to_string()[28..].to_owned());
    let (id, key) = (refused.to_string().to_uppercase(), job.key.to_string());
    for (expected, texts) in [
        (
            &[printed][..],
            &[&key, &session, "42", "#42", " Card #42 ", "done STRASSE", "“straße  οδος”", "οδος", "%_", "\0"][..],
        ),
        (&[refused], &[&id, &end, "VIEW", "Such Program"]),
        (&[], &[&key[..18], &end[1..], "\"done strasse\"", "#4", "[1m", "1%e", "d_ne", "' OR 1=1 --"]),
    ] {
        for &text in texts {
            assert_eq!(w.listed(|filter| filter.search = Some(text.to_owned())).await?, expected, "{text:?}");
        }
    }
    Ok(())
}

pub(super) async fn a_run_needs_attention_until_a_later_one_takes_its_subject_over(w: World) -> Checked {
    let needy = || w.listed(|filter| filter.needs_attention = true);
    let (job, failed) = w.job_in(Failed).await?;
    let (_, lost) = w.job_in(Running).await?;
    w.inventory(&[]).await?;
    w.job_in(Unfinished).await?;

    w.report(job.again(), Replaced).await?;
    for never_started in [Skipped, Dropped, Stopped] {
        w.report(job.again(), never_started).await?;
    }
    w.report_with(job.again(), Queued, json!({ "subjectType": "release", "cardNumber": null })).await?;
    w.other_project().report(job, Queued).await?;
    assert_eq!(needy().await?, [lost, failed]);

    w.launch(job, json!({})).await?;
    assert_eq!(needy().await?, [lost]);
    Ok(())
}

pub(super) async fn a_walk_meets_each_run_once_whatever_is_written_meanwhile(w: World) -> Checked {
    // The clock stands still, so only the order of creation tells these apart.
    let mut jobs = Vec::new();
    for state in [Queued, Running, Failed].repeat(3) {
        jobs.insert(0, w.job_in(state).await?);
    }
    let filter = RunFilter { states: vec![Queued, Running, Failed], ..RunFilter::default() };
    let (mut met, mut next) = (Vec::new(), PageRequest::new(2).ok());
    while let Some(request) = next {
        let page = w.list(&w.project, &filter, request).await?;
        met.extend(page.items.iter().map(|row| row.id));
        next = page.next.map(|cursor| cursor.to_string().parse()).transpose()?.map(|cursor| request.at(Some(cursor)));

        w.job_in(Queued).await?;
        for (job, _) in [jobs[met.len() - 1], jobs[met.len() % jobs.len()]] {
            w.report(job, Failed).await?;
        }
    }
    assert_eq!(met, jobs.iter().map(|&(_, id)| id).collect::<Vec<_>>());
    Ok(())
}
