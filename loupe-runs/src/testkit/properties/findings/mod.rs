//! Savings and sessions against a plain computation from the raw requests, which arrive late, twice and out of order.

mod history;
mod plain;

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use fastrand::Rng;
use history::{MadeRequest, MadeRun};
use plain::{Figures, Question};
use serde_json::{Value, json};

use super::{
    step::{DAY, START},
    trial::{Verdict, empty, ensure, same},
};
use crate::{
    Project, Runs,
    insight::{GroupBy, SavingsQuery, SessionQuery, SpendQuery},
    query::RunFilter,
    report::{RequestBatch, StateReport},
    store::Table,
    testkit::{Fixture, ManualClock},
    value::{AccountId, BridgeId, ProjectId, RunKey, SubjectId, TimeZone, Timestamp},
};

pub(super) async fn compare(fixture: &Fixture, seed: u64) -> Verdict {
    empty(&*fixture.store, Table::ALL).await?;
    let mut rng = Rng::with_seed(seed);
    let clock = ManualClock::new(Timestamp::from_unix_seconds(START));
    let runs =
        Runs::new(Arc::clone(&fixture.store)).with_tiny_sizes().with_clock(clock.clone()).with_prices(history::Table);
    let project = Project::new(ProjectId::random(), AccountId::random(), "Findings");
    let may_interleave = seed % 2 == 1;
    let made = history::make(&mut rng, may_interleave);

    send(&runs, &project, &made, &mut rng).await?;
    ask(&runs, &project, &made, &mut rng).await?;
    runs.fold_now().await?;
    ask(&runs, &project, &made, &mut rng).await?;
    // Which request of a swept run came right before one of another run in its midst is not kept.
    if !may_interleave {
        clock.advance_seconds(181 * DAY);
        ensure(runs.purge_expired(|_| ()).await? == made.len() as u64, || "the sweep has left runs".into())?;
        ask(&runs, &project, &made, &mut rng).await?;
    }
    Ok(())
}

async fn send(runs: &Runs, project: &Project, made: &[MadeRun], rng: &mut Rng) -> Verdict {
    let mut keyed: Vec<_> = made.iter().map(|run| (RunKey::random(), BridgeId::random(), run)).collect();
    rng.shuffle(&mut keyed);
    let mut first_batches = Vec::new();
    let mut batches = Vec::new();
    for &(key, bridge, run) in &keyed {
        runs.report_state(project, key, &StateReport::from_json(report(run, bridge).to_string().as_bytes())?).await?;
        let mut requests = run.requests.clone();
        rng.shuffle(&mut requests);
        for some in requests.chunks(rng.usize(1..20)) {
            let batch = json!({ "bridgeId": bridge, "requests": some.iter().map(request).collect::<Value>() });
            batches.extend(vec![(key, batch); rng.usize(1..=2)]);
        }
        // Counts grow while an answer streams.
        if let Some(whole) = requests.first() {
            let begun = request(&MadeRequest { output: 0, read: 0, ..whole.clone() });
            first_batches.push((key, json!({ "bridgeId": bridge, "requests": [begun] })));
        }
    }
    rng.shuffle(&mut batches);
    for (key, batch) in first_batches.into_iter().chain(batches) {
        runs.reports().requests(project, key, &RequestBatch::from_json(batch.to_string().as_bytes())?).await?;
        if rng.u8(..60) == 0 {
            runs.fold_now().await?;
        }
    }
    Ok(())
}

fn report(run: &MadeRun, bridge: BridgeId) -> Value {
    let end = Timestamp::from_unix_seconds(run.end);
    let mut report = json!({
        "bridgeId": bridge, "state": if run.has_failed { "failed" } else { "succeeded" }, "at": end, "endedAt": end,
        "exitCode": u8::from(run.has_failed), "output": "", "subjectType": "job", "subjectId": SubjectId::random(),
        "harnessSessionId": run.session, "labels": { "repo": run.repo },
    });
    if let Some(rest) = run.rest {
        let mut models = BTreeMap::from([("large", [0, 0, 0, 0, rest])]);
        for it in &run.requests {
            let cost = plain::cost_of(it, it.model, it.prompt(), it.is_fast);
            let sums = models.entry(it.model).or_default();
            for (sum, more) in sums.iter_mut().zip([it.input, it.output, it.read, it.written, cost]) {
                *sum += more;
            }
        }
        let share = |(model, [input, output, read, written, cost]): (&'static str, [u64; 5])| {
            let share = json!({
                "inputTokens": input, "outputTokens": output, "cacheReadTokens": read, "cacheWriteTokens": written,
                "costUsd": (model != "unpriced").then_some(cost as f64 / 1e6),
            });
            (model, share)
        };
        report["usage"] = json!({ "source": "reported", "models": models.into_iter().map(share).collect::<Value>() });
    }
    report
}

fn request(made: &MadeRequest) -> Value {
    let at = jiff::Timestamp::from_millisecond(made.at).unwrap_or_default().to_string();
    json!({
        "seq": made.seq, "at": at, "model": made.model, "lane": made.lane, "thread": made.thread,
        "tier": made.is_fast.then_some("fast"), "inputTokens": made.input, "outputTokens": made.output,
        "cacheReadTokens": made.read, "cacheWriteTokens": made.written,
        "cacheWrite1hTokens": if made.is_for_an_hour { made.written } else { 0 },
    })
}

async fn ask(runs: &Runs, project: &Project, made: &[MadeRun], rng: &mut Rng) -> Verdict {
    let everything = Question { period: 0..START, repo: None, model: None };
    for (name, expected) in plain::figures(made, &everything) {
        let Some(name) = name else { continue };
        let detail = runs.questions().session(project, &name, &TimeZone::default()).await?;
        same(flat(&json!(detail)), without_repricing(expected), &name)?;
    }
    ask_about(runs, project, made, &everything).await?;
    for _ in 0..4 {
        let from = (START - 20 * DAY + rng.i64(0..DAY)) / 900 * 900;
        let question = Question {
            period: from..from + rng.i64(1..96) * 900,
            repo: [None, None, Some("shop")][rng.usize(..3)],
            model: [None, None, Some("large"), Some("small")][rng.usize(..4)],
        };
        ask_about(runs, project, made, &question).await?;
    }
    Ok(())
}

async fn ask_about(runs: &Runs, project: &Project, made: &[MadeRun], question: &Question) -> Verdict {
    let [from, before] = [question.period.start, question.period.end].map(Timestamp::from_unix_seconds);
    let mut filter = RunFilter::new().dated_from(from).dated_before(before);
    filter.used_model = question.model.map(String::from);
    if let Some(repo) = question.repo {
        filter = filter.label("repo".parse()?, repo.parse()?);
    }
    let sessions = plain::figures(made, question);
    let mut total = Figures::new();
    for (name, amount) in sessions.values().flatten() {
        *total.entry(name.clone()).or_default() += amount;
    }
    let of = |figures: &Figures, name: &str| figures.get(name).copied().unwrap_or(0);
    let dearest_first = |name: &str| {
        let named = sessions.iter().filter_map(|(id, figures)| Some((id.clone()?, of(figures, name))));
        let mut named: Vec<_> = named.filter(|&(_, amount)| amount > 0).collect();
        named.sort_by_key(|&(_, amount)| Reverse(amount));
        named
    };

    let mut query = SavingsQuery::new(filter.clone());
    query.as_model = Some("small:large".parse()?);
    let savings = runs.questions().savings(project, &query).await?;
    let repriced = of(&total, "cost") - of(&total, "replaced") + of(&total, "instead");
    same(savings.repriced.map(|it| it.get()), Some(repriced), question)?;
    same(flat(&json!(savings)), without_repricing(total), question)?;
    same(
        savings.cost,
        runs.spend(project, &SpendQuery::new(GroupBy::Model).matching(filter.clone())).await?.total.cost,
        question,
    )?;
    for finding in &savings.findings {
        let found: Vec<_> = finding.sessions.iter().map(|it| (it.id.clone(), it.cost.get())).collect();
        same(found, dearest_first(finding.kind.as_str()).into_iter().take(10).collect(), question)?;
    }

    let mut query = SessionQuery::new(filter);
    query.limit = Some(5);
    let mut listed = Vec::new();
    loop {
        let page = runs.questions().sessions(project, &query).await?;
        listed.extend(page.sessions.into_iter().map(|it| (it.id, it.cost.get())).filter(|&(_, cost)| cost > 0));
        query.cursor = page.next;
        if query.cursor.is_none() {
            return same(listed, dearest_first("cost"), question);
        }
    }
}

/// The figures of an answer, under the names that the plain computation gives them.
fn flat(answer: &Value) -> Figures {
    let mut named = vec![("cost".to_owned(), &answer["costMicroUsd"]), ("requests".to_owned(), &answer["requests"])];
    for split in ["parts", "lanes"] {
        named.extend(answer[split].as_object().into_iter().flatten().map(|(name, it)| (format!("{split}.{name}"), it)));
    }
    for finding in answer["findings"].as_array().into_iter().flatten() {
        named.push((finding["kind"].as_str().unwrap_or_default().to_owned(), &finding["costMicroUsd"]));
    }
    named.into_iter().filter_map(|(name, amount)| Some((name, amount.as_u64().filter(|&it| it > 0)?))).collect()
}

fn without_repricing(mut figures: Figures) -> Figures {
    figures.retain(|name, _| name != "replaced" && name != "instead");
    figures
}
