//! Telemetry: each prompt is a run, and each request counts once whoever reports it.
//!
//! A prompt's run is open until the next prompt comes, or until its session falls silent. It *gives way* to an import
//! or a bridge's run that has recorded the same work, and then counts no more. The stretch of a session that such a run
//! has recorded is its *claim*.
//!
//! The times of events are milliseconds. Requests mostly have 1, 10, 100 or 1000 tokens, so that a sum shows which of
//! them have counted. An import often has one token more, which shows whose count holds.

use serde_json::{Value, json};

use super::{CaseResult, world::*};
use crate::{
    Result, Role,
    query::{PageRequest, RunFilter},
    record::{Request, TokenCounts},
    report::{CoverReport, ImportBatch, TelemetryEvent, TelemetryKind},
    value::{AccountId, Cause, RunKey, SessionId, State, Timestamp},
};

const SESSION: &str = "0199a0e2-0000-7000-8000-00000000000a";
const SUBAGENT: &str = "0199a0e2-0000-7000-8000-00000000000b";

/// How long a prompt's run stays open with no new event.
const IDLE_SECONDS: i64 = 300;

/// The moment that is `millis` milliseconds after the case's start.
fn ms(millis: i64) -> Timestamp {
    Timestamp::from_unix_millis(at(0).unix_millis() + millis)
}

fn event(millis: i64, kind: TelemetryKind) -> TelemetryEvent {
    TelemetryEvent::new("codex".parse().unwrap(), SESSION.parse().unwrap(), ms(millis), kind)
}

fn prompt(millis: i64) -> TelemetryEvent {
    event(millis, TelemetryKind::Prompt { import_key: None })
}

/// The event of a paid request with this many tokens of input.
fn paid(millis: i64, tokens: u64) -> TelemetryEvent {
    let request = Request::new(1.try_into().unwrap(), ms(millis), "opus".parse().unwrap(), TokenCounts::new(tokens, 0));
    event(millis, TelemetryKind::Request(request))
}

/// The event, with the id that the agent gives its prompt.
fn of_prompt(id: &str, event: TelemetryEvent) -> TelemetryEvent {
    TelemetryEvent { prompt: Some(id.to_owned()), ..event }
}

/// The event, as one of the subagent's own session.
fn of_subagent(event: TelemetryEvent) -> TelemetryEvent {
    TelemetryEvent { session: SUBAGENT.parse().unwrap(), ..event }
}

/// The import of a turn that began at the millisecond `start`. Each request is its millisecond and its tokens of input.
fn turn(key: &str, start: i64, requests: &[(i64, u64)]) -> Value {
    let end = ms(requests.last().map_or(start, |&(millis, _)| millis));
    let mut listed = Vec::new();
    for (&(millis, tokens), seq) in requests.iter().zip(1..) {
        listed.push(Request::new(
            seq.try_into().unwrap(),
            ms(millis),
            "opus".parse().unwrap(),
            TokenCounts::new(tokens, 0),
        ));
    }
    json!({
        "runId": RunKey::named(key), "state": "succeeded", "exitCode": 0, "output": "", "at": end, "endedAt": end,
        "startedAt": ms(start), "subjectType": "session", "subjectId": SESSION, "harnessSessionId": SESSION,
        "requests": listed,
    })
}

/// One thing that the server is sent about a session.
#[derive(Debug, Clone)]
#[expect(clippy::large_enum_variant, reason = "a case has a handful")]
enum Source {
    Telemetry(TelemetryEvent),
    Import(Value),
}

impl World {
    /// Posts events of telemetry, and returns how many were refused.
    async fn post_events(&self, events: impl IntoIterator<Item = TelemetryEvent>) -> Result<usize> {
        Ok(self.reports().telemetry(&self.project, events.into_iter().collect()).await?.refused)
    }

    async fn import(&self, turn: &Value) -> Result<()> {
        self.send_import_batch(std::slice::from_ref(turn)).await?;
        Ok(())
    }

    /// The state and the tokens of input of each run, in the order of their starts. It checks that spend has their sum.
    async fn prompts(&self) -> CaseResult<Vec<(State, u64)>> {
        let mut runs = self.list(&self.project, &RunFilter::new(), PageRequest::default()).await?.items;
        runs.sort_by_key(|run| (run.started_at, run.metrics.tokens_in));
        let prompts: Vec<_> =
            runs.iter().map(|run| (run.state, run.metrics.tokens_in.unwrap_or_default().get())).collect();
        assert_eq!(self.total_spend().await?["tokensIn"], prompts.iter().map(|&(_, tokens)| tokens).sum::<u64>());
        Ok(prompts)
    }

    /// Sends each of `sources` twice, in several seeded orders, each to a project of its own.
    async fn in_any_order(&self, sources: &[Source], expected: &[(State, u64)]) -> CaseResult {
        for seed in 0..12 {
            let mut order = [sources, sources].concat();
            fastrand::Rng::with_seed(seed).shuffle(&mut order);
            let w = self.other_project();
            for source in &order {
                match source {
                    Source::Telemetry(event) => {
                        w.post_events([event.clone()]).await?;
                    }
                    Source::Import(turn) => w.import(turn).await?,
                }
            }
            assert_eq!(w.prompts().await?, expected, "with the seed {seed}");
        }
        Ok(())
    }
}

/// Two prompts that touch within a second. The first has a subagent, and the second two equal requests.
fn session_by_times() -> Vec<Source> {
    let spawn = of_subagent(event(1500, TelemetryKind::SubagentOf(SESSION.parse().unwrap())));
    let first = [prompt(100), paid(1000, 1), spawn, of_subagent(paid(2000, 10)), paid(3100, 100)];
    first.into_iter().chain([prompt(3400), paid(4000, 1000), paid(5000, 1000)]).map(Source::Telemetry).collect()
}

pub(super) async fn requests_find_their_prompts_by_time_in_any_order(w: World) -> CaseResult {
    w.in_any_order(&session_by_times(), &[(State::Succeeded, 111), (State::Running, 2000)]).await
}

pub(super) async fn requests_find_their_prompts_by_id_in_any_order(w: World) -> CaseResult {
    // A continuation, such as `/compact`, is no run of its own. Its requests count for the prompt before it.
    let events = [
        of_prompt("a", prompt(0)),
        of_prompt("a", paid(1000, 1)),
        of_prompt("compact", event(2000, TelemetryKind::Continuation)),
        of_prompt("compact", paid(3000, 10)),
        of_prompt("b", prompt(4000)),
        // A subagent of the first prompt works on in the background.
        of_prompt("a", paid(5000, 100)),
        of_prompt("b", paid(6000, 1000)),
        of_prompt("exit", event(7000, TelemetryKind::Continuation)),
    ];
    let mut sources = events.map(Source::Telemetry).to_vec();
    w.in_any_order(&sources, &[(State::Succeeded, 111), (State::Running, 1000)]).await?;

    sources.push(Source::Import(turn("a", 0, &[(1000, 1), (1001, 110)])));
    w.in_any_order(&sources, &[(State::Succeeded, 111), (State::Running, 1000)]).await
}

pub(super) async fn each_prompt_gives_way_to_its_own_import_in_any_order(w: World) -> CaseResult {
    // The files know of one more token in each turn.
    let first = Source::Import(turn("a", 50, &[(1010, 2), (2010, 10), (3110, 100)]));
    let second = Source::Import(turn("b", 3300, &[(4010, 1001), (5010, 1000)]));
    let sources = [session_by_times(), vec![first, second]].concat();
    w.in_any_order(&sources, &[(State::Succeeded, 112), (State::Succeeded, 2001)]).await
}

pub(super) async fn a_prompt_in_the_last_second_of_an_import_stays(w: World) -> CaseResult {
    // The import ends at 3.11 seconds, and the next prompt begins at 3.4.
    let first = turn("a", 50, &[(3110, 2)]);
    let events = [prompt(100), paid(3100, 1), prompt(3400), paid(4000, 1000)];

    // In `w` the import comes before the telemetry too, and in `later` only after it.
    let later = w.other_project();
    w.import(&first).await?;
    for w in [&w, &later] {
        w.post_events(events.clone()).await?;
        w.import(&first).await?;
        assert_eq!(w.prompts().await?, [(State::Succeeded, 2), (State::Running, 1000)]);
    }

    // The next prompt's own event is lost.
    let lost = w.other_project();
    lost.import(&first).await?;
    lost.post_events([prompt(100), paid(3100, 1), paid(9000, 1000)]).await?;
    assert_eq!(lost.prompts().await?, [(State::Succeeded, 2), (State::Running, 1000)]);
    Ok(())
}

pub(super) async fn an_import_takes_its_prompt_by_key_its_subagents_by_thread_and_what_is_swept(
    w: World,
) -> CaseResult {
    // The prompt is earlier than its import's start, so only the key ties the two. No event names the subagent's
    // parent, so its request is a run of its own.
    let early = event(-500, TelemetryKind::Prompt { import_key: Some(RunKey::named("a")) });
    w.post_events([of_prompt("a", early), of_prompt("a", paid(1000, 1)), of_subagent(paid(2000, 10))]).await?;

    // Both runs close, and are old enough for the sweep to remove their detail.
    w.clock.advance_seconds(200 * DAY);
    w.time_out_runs().await?;
    assert_eq!(w.sweep().await?, 2);
    assert_like!(w.total_spend().await?, { "runs": 2, "tokensIn": 11 });

    // The import names the subagent as the thread of a request, and so replaces both runs.
    let mut both = turn("a", 0, &[(1000, 2), (2000, 10)]);
    both["requests"][1]["thread"] = json!(SUBAGENT);
    w.import(&both).await?;
    assert_like!(w.total_spend().await?, { "runs": 1, "tokensIn": 12 });
    Ok(())
}

/// A `/compact` at a second, which costs 10 tokens.
fn compaction(second: i64) -> [TelemetryEvent; 2] {
    [event(second * 1000, TelemetryKind::Continuation), paid(second * 1000 + 500, 10)]
        .map(|event| of_prompt("compact", event))
}

pub(super) async fn a_compaction_after_the_last_import_counts_until_an_import_has_it(w: World) -> CaseResult {
    let first = turn("a", 0, &[(1000, 1)]);
    // The totals of the session go to one of its turns, whose times they do not change.
    let with_totals = turn("a", 0, &[(1000, 11)]);
    let mut now_in_seconds = 0;
    for (later_import, is_swept) in
        [(&with_totals, false), (&turn("b", 5000, &[(6000, 10)]), false), (&with_totals, true)]
    {
        let w = w.other_project();
        w.import(&first).await?;
        w.clock.advance_seconds(200 * DAY);
        now_in_seconds += 200 * DAY;
        if is_swept {
            w.sweep().await?;
        }

        // The request comes first, and the events have waited for a minute.
        for event in compaction(now_in_seconds - 60).into_iter().rev() {
            w.post_events([event]).await?;
        }

        // The compaction is a run of its own, which a repeat of the first import leaves alone.
        w.import(&first).await?;
        assert_like!(w.total_spend().await?, { "runs": 2, "tokensIn": 11 });

        // Any new import of the session may have its 10 tokens, so it gives way.
        w.import(later_import).await?;
        w.post_events(compaction(now_in_seconds - 60)).await?;
        assert_like!(w.total_spend().await?, { "tokensIn": 11 });
    }
    Ok(())
}

/// A compaction counts by itself only if it began over five minutes after the session's last import arrived.
pub(super) async fn a_compaction_gives_way_to_an_import_that_may_have_it(w: World) -> CaseResult {
    let with_totals = turn("a", 0, &[(1000, 11)]);
    w.clock.advance_seconds(DAY);
    w.import(&with_totals).await?;
    let ahead = w.other_project();
    ahead.import(&with_totals).await?;

    // This agent's clock is an hour ahead.
    ahead.post_events(compaction(DAY + HOUR)).await?;
    assert_eq!(ahead.prompts().await?, [(State::Succeeded, 11)]);

    // These events have waited for a day.
    w.clock.advance_seconds(DAY);
    w.post_events(compaction(DAY - 1)).await?;
    assert_eq!(w.prompts().await?, [(State::Succeeded, 11)]);
    Ok(())
}

pub(super) async fn a_long_session_keeps_all_of_its_imports_in_few_claims(w: World) -> CaseResult {
    // A session keeps 32 claims apart, and merges older ones.
    for nth in 0..40 {
        w.import(&turn(&nth.to_string(), nth * 10_000, &[(nth * 10_000 + 900, 1)])).await?;
    }

    // Only the 41st prompt has no import, so the tokens are 40 * 1 + 1000.
    w.post_events((0..41).flat_map(|nth| [prompt(nth * 10_000 + 10), paid(nth * 10_000 + 890, 1000)])).await?;
    assert_like!(w.total_spend().await?, { "runs": 41, "tokensIn": 1040 });
    Ok(())
}

pub(super) async fn a_bridges_run_takes_over_once_it_knows_a_cost(w: World) -> CaseResult {
    let job = TestRun { session: SESSION.parse()?, ..TestRun::new() };
    w.report(job, State::Running).await?;
    w.post_events([prompt(1000), paid(2000, 7)]).await?;
    assert_like!(w.total_spend().await?, { "tokensIn": 7 });

    // The run's usage has 1200 tokens, which replace the 7.
    w.report_with(job, State::Succeeded, json!({ "usage": usage("reported", 1.0) })).await?;
    assert_eq!(w.prompts().await?, [(State::Succeeded, 1200)]);

    // A run of a session that has no telemetry leaves no record for it.
    let before = w.all_records().await?.len();
    w.report_success(TestRun::new(), (0, 60), json!({ "usage": usage("reported", 1.0) })).await?;
    assert_eq!(w.all_records().await?.len(), before + 3, "the run, its note for the view and its event");
    Ok(())
}

pub(super) async fn a_wrapped_run_holds_its_sessions_only_while_it_lives(w: World) -> CaseResult {
    let job = TestRun { session: SessionId::random(), ..TestRun::new() };
    w.report(job, State::Running).await?;
    w.post_events([prompt(500), paid(900, 1)]).await?;

    // Once the wrapper names the session, both of its prompts give way, and only the wrapper's run is left.
    let mut covers = CoverReport::new(w.bridge, Vec::new());
    covers.sessions.push(SESSION.parse()?);
    w.reports().covers(&w.project, job.key, &covers).await?;
    w.post_events([prompt(100_000), paid(101_000, 10)]).await?;
    assert_eq!(w.prompts().await?, [(State::Running, 0)]);

    // The wrapper's run times out, which ends its claim. So a later prompt counts.
    w.clock.advance_seconds(600);
    assert_eq!(w.time_out_runs().await?, 1);
    w.post_events([prompt(600_000), paid(601_000, 100)]).await?;
    assert_eq!(w.prompts().await?, [(State::TimedOut, 0), (State::Running, 100)]);
    Ok(())
}

pub(super) async fn telemetry_and_an_import_that_race_count_once(w: World) -> CaseResult {
    let events = [prompt(100), paid(1000, 1)];
    let turn = turn("a", 0, &[(1010, 2)]);

    // The import, on a second replica, overtakes the telemetry. In another project it is the other way round.
    let (posted, imported) = w.race(w.post_events(events.clone()), w.rival().import(&turn)).await;
    posted.and(imported)?;

    let other = w.other_project();
    let (imported, posted) = other.race(other.import(&turn), other.rival().post_events(events)).await;
    posted.and(imported)?;
    assert_eq!([w.prompts().await?, other.prompts().await?], [[(State::Succeeded, 2)]; 2]);
    Ok(())
}

pub(super) async fn silence_closes_a_prompt_and_a_later_request_opens_it_again(w: World) -> CaseResult {
    let failure = |millis| event(millis, TelemetryKind::Failure(Cause::usage_limit()));
    w.post_events([prompt(0), failure(500), paid(1000, 1)]).await?;

    // The run is open to the end of the idle time. A repeated event does not begin that time anew.
    w.clock.advance_seconds(IDLE_SECONDS);
    w.post_events([paid(1000, 1)]).await?;
    w.time_out_runs().await?;
    assert_eq!(w.prompts().await?, [(State::Running, 1)]);

    // The pass closes it with an outcome, so it counts no time-out. The request after the failure has undone that.
    w.clock.advance_seconds(1);
    assert_eq!(w.time_out_runs().await?, 0);
    assert_eq!(w.prompts().await?, [(State::Succeeded, 1)]);

    // The fold copies the closed run into the view, which must not hide that it opens again.
    w.fold_now().await?;

    // The same events again write nothing.
    w.store.reset_traffic();
    w.post_events([prompt(0), failure(500), paid(1000, 1)]).await?;
    assert_eq!(w.store.take_traffic().commits, 0);

    // A new request opens the run again. The next prompt closes it, as failed since its last event is a failure.
    w.post_events([paid(400_000, 10), failure(401_000)]).await?;
    assert_eq!(w.prompts().await?, [(State::Running, 11)]);
    w.post_events([prompt(500_000)]).await?;
    assert_eq!(w.prompts().await?, [(State::Failed, 11), (State::Running, 0)]);
    let failed = w.all_runs().await?[1];
    assert_like!(w.run_json(failed).await?, { "endedAt": at(401), "cause": { "kind": "usage-limit" } });
    Ok(())
}

/// `w` has a shared token, which stamps no user. A person's token stamps one, which replaces the event's own.
pub(super) async fn a_shared_tokens_telemetry_gives_way_to_anyone_and_a_persons_to_no_other(w: World) -> CaseResult {
    let by_email = |mut event: TelemetryEvent| {
        event.labels.insert("user".parse().unwrap(), "a@example.com".parse().unwrap()).unwrap();
        event
    };
    let events = [prompt(100), paid(1000, 1)].map(by_email);
    let import = turn("a", 0, &[(1010, 2)]);
    let user = async |w: &World| CaseResult::Ok(w.run_json(w.all_runs().await?[0]).await?["labels"]["user"].take());
    w.post_events(events.clone()).await?;
    assert_eq!(user(&w).await?, "a@example.com");
    w.acting_as(AccountId::random(), Role::Member, "one").import(&import).await?;
    assert_eq!(w.prompts().await?, [(State::Succeeded, 2)]);

    let w = w.other_project();
    let [one, other] = ["one", "other"].map(|name| w.acting_as(AccountId::random(), Role::Member, name));
    one.post_events(events).await?;
    assert_eq!(user(&w).await?, "one");

    // The other person's event is refused. Their import counts beside the telemetry: 1 + 2 tokens.
    assert_eq!(other.post_events([paid(2000, 10)]).await?, 1);
    other.import(&import).await?;
    assert_like!(w.total_spend().await?, { "tokensIn": 3 });
    Ok(())
}

/// A session takes events only from its first sender. `post_events` returns how many it has refused.
pub(super) async fn a_shared_token_and_a_person_cannot_post_to_each_others_sessions(shared: World) -> CaseResult {
    let member = shared.acting_as(AccountId::random(), Role::Member, "one");
    member.post_events([prompt(100), paid(1000, 1)]).await?;
    assert_eq!(shared.post_events([paid(2000, 10), prompt(3000)]).await?, 2);
    let spawn = of_subagent(event(1500, TelemetryKind::SubagentOf(SESSION.parse()?)));
    assert_eq!(shared.post_events([spawn, of_subagent(paid(2000, 10))]).await?, 2);
    assert_eq!(shared.prompts().await?, [(State::Running, 1)]);

    let shared = shared.other_project();
    let member = shared.acting_as(AccountId::random(), Role::Member, "one");
    shared.post_events([prompt(100), paid(1000, 1)]).await?;
    assert_eq!(member.post_events([paid(2000, 10)]).await?, 1);
    assert_eq!(shared.post_events([paid(3000, 100)]).await?, 0);
    assert_eq!(shared.prompts().await?, [(State::Running, 101)]);
    Ok(())
}

pub(super) async fn a_session_that_is_its_own_subagent_is_refused(w: World) -> CaseResult {
    let subagent_of = |parent: &str| event(0, TelemetryKind::SubagentOf(parent.parse().unwrap()));
    assert_eq!(w.post_events([of_subagent(subagent_of(SESSION))]).await?, 0);

    // The second event would close a circle, so it is refused.
    assert_eq!(w.post_events([subagent_of(SUBAGENT)]).await?, 1);
    w.post_events([of_subagent(paid(0, 1))]).await?;
    assert_eq!(w.prompts().await?, [(State::Running, 1)]);
    Ok(())
}

pub(super) async fn a_request_counts_once_where_the_event_of_its_prompt_is_lost(w: World) -> CaseResult {
    // The event of the second prompt, at 60 seconds, is lost. Either import takes only the request of its own turn.
    let events = [prompt(0), paid(2000, 100), paid(62_000, 1000)].map(Source::Telemetry).to_vec();
    let first = turn("a", 0, &[(2000, 101)]);
    let second = turn("b", 60_000, &[(62_000, 1001)]);
    let with = |turn: Value| [events.clone(), vec![Source::Import(turn)]].concat();
    w.in_any_order(&with(first), &[(State::Succeeded, 101), (State::Running, 1000)]).await?;
    w.in_any_order(&with(second), &[(State::Running, 100), (State::Succeeded, 1001)]).await
}

pub(super) async fn one_import_takes_two_lost_prompts_from_the_same_run(w: World) -> CaseResult {
    // The events of the prompts at 60 and 120 seconds are lost, so all three requests begin in the first prompt's run.
    w.post_events([prompt(0), paid(2000, 10), paid(62_000, 100), paid(122_000, 1000)]).await?;
    let turns = [turn("b", 60_000, &[(62_000, 101)]), turn("c", 120_000, &[(122_000, 1001)])];
    w.reports().import(&w.project, &parsed(ImportBatch::from_json, &json!({ "runs": turns }))).await?;
    assert_eq!(w.prompts().await?, [(State::Running, 10), (State::Succeeded, 101), (State::Succeeded, 1001)]);
    Ok(())
}

pub(super) async fn late_telemetry_gives_way_to_a_bridges_run(w: World) -> CaseResult {
    let job = TestRun { session: SESSION.parse()?, ..TestRun::new() };
    w.report_success(job, (0, 60), json!({ "usage": usage("reported", 1.0) })).await?;
    w.clock.advance_seconds(600);

    // The first prompt lies within the run's 60 seconds, and gives way to its 1200 tokens. The second adds 5.
    w.post_events([prompt(1000), paid(2000, 7), prompt(100_000), paid(101_000, 5)]).await?;
    assert_like!(w.total_spend().await?, { "tokensIn": 1205 });
    Ok(())
}
