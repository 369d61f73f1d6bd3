//! What each case starts from: a service on an empty store, one project, one bridge, and a clock that stands still.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    future::ready,
    ops::Deref,
    sync::{Arc, Mutex},
};

use futures_util::TryStreamExt;
use serde_json::{Value, json};

use super::{
    Checked, Start,
    rig::{Before, Rig},
};
use crate::{
    BucketRule, Caller, ExportPart, Project, Result, Role, Runs,
    answer::{HeartbeatAnswer, PinnedVariant, ProgressAnswer, Receipt, RequestsReceipt, UsageReceipt},
    insight::{GroupBy, SpendQuery},
    query::{PageRequest, RunFilter},
    record::{Actor, BridgeCommand, Budget, Control, EventType, HoldRequest, Record},
    report::{
        Heartbeat, InteractiveReport, Inventory, OutputReport, PinRequest, ProgressReport, ReportError, RequestBatch,
        SessionUsage, StateReport, ToolCallBatch,
    },
    store::{self, Key, Scan, Store, Stored, Table},
    testkit::{Fixture, ManualClock},
    value::*,
};

pub(super) const DAY: i64 = 86_400;

/// So many seconds after the moment at which every case begins.
pub(super) fn at(seconds: i64) -> Timestamp {
    Timestamp::from_unix_seconds(1_789_293_600 + seconds)
}

/// It dereferences to its service.
#[derive(Clone)]
pub(super) struct World {
    runs: Runs,
    pub(super) project: Project,
    /// Every project of its owner.
    owned: Arc<Mutex<Vec<ProjectId>>>,
    pub(super) bridge: BridgeId,
    pub(super) clock: ManualClock,
    /// The store under test, as the service reaches it.
    pub(super) store: Arc<Rig>,
    pub(super) replica: Arc<dyn Store>,
}

/// The ids that a bridge uses for one run.
#[derive(Debug, Clone, Copy)]
pub(super) struct Job {
    pub(super) key: RunKey,
    pub(super) card: SubjectId,
    pub(super) session: SessionId,
}

impl Job {
    pub(super) fn new() -> Self {
        Self { key: RunKey::random(), card: SubjectId::random(), session: SessionId::random() }
    }

    /// Another run on the same card and session.
    pub(super) fn again(self) -> Self {
        Self { key: RunKey::random(), ..self }
    }
}

impl Deref for World {
    type Target = Runs;

    fn deref(&self) -> &Runs {
        &self.runs
    }
}

impl Start for World {
    async fn on(fixture: &Fixture) -> Checked<Self> {
        let (clock, store) = (ManualClock::new(at(0)), Arc::new(Rig::new(Arc::clone(&fixture.store))));
        let mut project = Project::new(ProjectId::random(), AccountId::random(), "Website");
        project.buckets = vec![BucketRule::new("git *", "git"), BucketRule::new("* test", "tests")];
        let runs = service(Arc::clone(&store), &clock);
        let owned = Arc::new(Mutex::new(vec![project.id]));
        // So that no case meets the reads and the commit of a service's first use.
        runs.upkeep().migrate(|_| ()).await?;
        store.traffic();
        let replica = Arc::clone(&fixture.replica);
        Ok(Self { runs, project, owned, bridge: BridgeId::random(), clock, store, replica })
    }
}

impl World {
    /// The same project and bridge, served from `store`.
    pub(super) fn on(&self, store: impl Store) -> Self {
        Self { runs: service(store, &self.clock), ..self.clone() }
    }

    /// Another replica, which passes no rig.
    pub(super) fn rival(&self) -> Self {
        self.on(Arc::clone(&self.replica))
    }

    /// Another service on the same store, which writes alerts.
    pub(super) fn alerting(&self, receivers: &[&str]) -> Self {
        let runs = service(Arc::clone(&self.runs.store), &self.clock).with_alerts(receivers);
        Self { runs, ..self.clone() }
    }

    pub(super) fn other_bridge(&self) -> Self {
        Self { bridge: BridgeId::random(), ..self.clone() }
    }

    pub(super) fn other_project(&self) -> Self {
        let id = ProjectId::random();
        self.owned.lock().unwrap().push(id);
        Self { project: Project { id, ..self.project.clone() }, ..self.clone() }
    }

    /// A project of another account, whose bridge has chosen the same id.
    pub(super) fn other_account(&self) -> Self {
        let project = Project { id: ProjectId::random(), owner: AccountId::random(), ..self.project.clone() };
        Self { owned: Arc::new(Mutex::new(vec![project.id])), project, ..self.clone() }
    }

    /// The same project, after its owner has handed it to another account.
    pub(super) fn handed_on(&self) -> Self {
        self.owned.lock().unwrap().retain(|&id| id != self.project.id);
        let project = Project { owner: AccountId::random(), ..self.project.clone() };
        Self { owned: Arc::new(Mutex::new(vec![project.id])), project, ..self.clone() }
    }

    /// The same project and bridge id, for a caller whose token stamps `user`, unless that is empty.
    pub(super) fn acting_as(&self, account: AccountId, role: Role, user: &str) -> Self {
        let mut project = self.project.clone();
        project.caller = Some(Caller::new(account, role).named(role.to_string()));
        project.stamp = Labels::new();
        project.stamp.insert_what_fits(Labels::USER.parse().ok().zip(user.parse().ok()));
        Self { project, ..self.clone() }
    }

    /// Runs all of `rival` between the reads of `slow` and its first commit.
    pub(super) async fn race<A, B>(&self, slow: impl Future<Output = A>, rival: impl Future<Output = B>) -> (A, B) {
        self.store.overtake(Before::Commit, slow, rival).await
    }

    /// Reports `state` with the least that it needs. The run starts at second 0 and ends at second 60.
    pub(super) async fn report(&self, job: Job, state: State) -> Result<Receipt> {
        self.report_with(job, state, json!({})).await
    }

    pub(super) async fn report_with(&self, job: Job, state: State, fields: Value) -> Result<Receipt> {
        let ended = |more| with(json!({ "endedAt": at(60), "output": "" }), more);
        let needed = match state {
            State::Running => json!({ "sessionId": job.session, "startedAt": at(0) }),
            State::NotStarted => ended(json!({ "failureReason": "no such program" })),
            State::Failed | State::GaveUp => ended(json!({ "exitCode": 1 })),
            State::NoResult => ended(json!({ "exitCode": 0, "hasResult": false })),
            _ if state.is_outcome() => ended(json!({ "exitCode": 0 })),
            _ => json!({}),
        };
        let common = json!({
            "bridgeId": self.bridge, "state": state, "at": at(0),
            "subjectType": "card", "subjectId": job.card, "cardNumber": 7,
        });
        let report = parsed(StateReport::from_json, &with(with(common, needed), fields));
        self.report_state(&self.project, job.key, &report).await
    }

    /// A new run that has reached `state`.
    pub(super) async fn job_in(&self, state: State) -> Result<(Job, RunId)> {
        let job = Job::new();
        Ok((job, self.report(job, state).await?.id))
    }

    /// Reports in one go that `job` ran from second `start` to second `end`, and succeeded.
    pub(super) async fn ran(&self, job: Job, (start, end): (i64, i64), fields: Value) -> Result<RunId> {
        let span = json!({ "sessionId": job.session, "startedAt": at(start), "endedAt": at(end) });
        Ok(self.report_with(job, State::Succeeded, with(span, fields)).await?.id)
    }

    /// The heartbeat of a bridge that can do everything.
    pub(super) async fn beat(&self) -> Result<HeartbeatAnswer> {
        self.beat_with(json!({ "capabilities": ["commands", "rerun-command", "session-usage"] })).await
    }

    pub(super) async fn beat_with(&self, fields: Value) -> Result<HeartbeatAnswer> {
        let beat = with(json!({ "projects": [self.project.id], "cliVersion": "1.4.0" }), fields);
        let owned = Vec::from_iter(self.owned.lock().unwrap().iter().copied().filter(|&id| id == self.project.id));
        self.bridges().heartbeat(self.project.person(), self.bridge, &parsed(Heartbeat::from_json, &beat), &owned).await
    }

    pub(super) async fn progress(&self, job: Job, seq: u32, fields: Value) -> Result<ProgressAnswer> {
        let report = with(json!({ "bridgeId": self.bridge, "seq": seq }), fields);
        self.report_progress(&self.project, job.key, &parsed(ProgressReport::from_json, &report)).await
    }

    /// Returns the stored length, and whether that is the cap.
    pub(super) async fn print(&self, job: Job, offset: usize, text: &str) -> Result<(usize, bool)> {
        let receipt =
            self.report_output(&self.project, job.key, &OutputReport::new(self.bridge, offset as u64, text)).await?;
        Ok((receipt.length as usize, receipt.is_capped))
    }

    /// Sets a daily budget of so many dollars.
    pub(super) async fn budget(&self, name: &str, dollars: f64, fields: Value) -> Result<Value> {
        let budget = parsed(Budget::from_json, &with(json!({ "limitUsd": dollars, "period": "day" }), fields));
        Ok(json!(self.set_budget(&self.project, name.parse().unwrap(), budget).await?))
    }

    /// The sums over all of the project's runs.
    pub(super) async fn spent(&self) -> Result<Value> {
        Ok(json!(self.spend(&self.project, &SpendQuery::new(GroupBy::Model)).await?.total))
    }

    pub(super) async fn inventory(&self, held: &[(Job, State)]) -> Result<u64> {
        let add = |list: Inventory, &(job, state): &(Job, State)| list.with_run(self.project.id, job.key, state);
        let inventory = held.iter().try_fold(Inventory::new(), add).unwrap();
        let owned = self.owned.lock().unwrap().clone();
        self.bridges().inventory(self.project.person(), self.bridge, &inventory, &owned).await
    }

    pub(super) async fn send_calls(&self, job: Job, batch: Value) -> Result<usize> {
        Ok(self.reports().tool_calls(&self.project, job.key, parsed(ToolCallBatch::from_json, &batch)).await?.stored)
    }

    pub(super) async fn send_requests(&self, job: Job, requests: &[Value]) -> Result<RequestsReceipt> {
        let batch = json!({ "bridgeId": self.bridge, "requests": requests });
        self.reports().requests(&self.project, job.key, &parsed(RequestBatch::from_json, &batch)).await
    }

    pub(super) async fn send_usage(&self, job: Job, report: Value) -> Result<UsageReceipt> {
        self.reports().session_usage(&self.project, job.session, &parsed(SessionUsage::from_json, &report)).await
    }

    pub(super) async fn send_samples(&self, samples: impl IntoIterator<Item = Value>) -> Result<HeartbeatAnswer> {
        self.beat_with(json!({ "hostSamples": samples.into_iter().collect::<Value>() })).await
    }

    pub(super) async fn ask(&self, run: RunId, control: Control) -> Result<BridgeCommand> {
        self.control(&self.project, run, control).await
    }

    pub(super) async fn hold(&self, card: SubjectId) -> Result<bool> {
        self.hold_card(&self.project, card, HoldRequest::new(self.project.owner, Actor::Human)).await
    }

    pub(super) async fn purge(&self) -> Result<u64> {
        self.purge_expired(|_| ()).await
    }

    pub(super) async fn pin(&self, card: SubjectId, request: Value) -> Result<PinnedVariant> {
        let request = parsed(PinRequest::from_json, &request);
        self.reports().resolve_pin(&self.project, &"impl-model".parse().unwrap(), card, &request).await
    }

    pub(super) async fn launch(&self, job: Job, fields: Value) -> Result<Receipt> {
        let launch = json!({
            "bridgeId": self.bridge, "state": "running", "at": at(0), "workKind": "Pair on it",
            "subjectType": "card", "subjectId": job.card, "cardNumber": 7,
        });
        let report = parsed(InteractiveReport::from_json, &with(launch, fields));
        self.reports().interactive(&self.project, job.session, &report).await
    }

    /// The run as the API shows it.
    pub(super) async fn shown(&self, id: RunId) -> Result<Value> {
        Ok(json!(self.run_detail(&self.project, id).await?))
    }

    pub(super) async fn state(&self, id: RunId) -> Result<State> {
        Ok(self.run(&self.project, id).await?.state)
    }

    pub(super) async fn history(&self, id: RunId) -> Result<Vec<State>> {
        Ok(self.run(&self.project, id).await?.detail.history.iter().map(|row| row.state).collect())
    }

    /// The runs that a filter keeps, read in pages of three.
    pub(super) async fn listed(&self, narrow: impl FnOnce(&mut RunFilter)) -> Result<Vec<RunId>> {
        let (mut filter, mut ids) = (RunFilter::default(), Vec::new());
        narrow(&mut filter);
        let mut next = PageRequest::new(3).ok();
        while let Some(request) = next {
            let page = self.list(&self.project, &filter, request).await?;
            ids.extend(page.items.iter().map(|row| row.id));
            next = page.next.map(|cursor| request.at(Some(cursor)));
        }
        Ok(ids)
    }

    /// Takes every event that is due, as a webhook would receive it.
    pub(super) async fn events(&self) -> Result<Vec<Value>> {
        let taken = Mutex::new(Vec::new());
        self.deliver_events(|event| {
            taken.lock().unwrap().push(event.to_json());
            ready(Ok::<_, Infallible>(()))
        })
        .await?;
        Ok(taken.into_inner().unwrap())
    }

    /// The owner's export of this project, as an object of files.
    pub(super) async fn exported(&self) -> Checked<Value> {
        let mut export = self.export(self.project.owner, vec![self.project.clone()]);
        let (mut files, mut name) = (BTreeMap::<_, String>::new(), "");
        while let Some(part) = export.next_part().await? {
            match part {
                ExportPart::File(next) => name = next,
                ExportPart::Text(text) => files.entry(name).or_default().push_str(&text),
            }
        }
        files.into_iter().map(|(name, text)| Ok((name, text.parse::<Value>()?))).collect()
    }

    /// Every record in the store, but for the note of its migration.
    pub(super) async fn contents(&self) -> Checked<Vec<Stored>> {
        let mut all = Vec::new();
        for table in Table::ALL {
            let whole = store::walk::<Record>(&*self.runs.store as &dyn Store, Scan::new(table.key(), []));
            all.append(&mut whole.try_collect().await?);
        }
        all.retain(|stored: &Stored| stored.record.key() != Key::migration());
        Ok(all)
    }
}

fn service(store: impl Store, clock: &ManualClock) -> Runs {
    Runs::new(store).with_tiny_sizes().with_clock(clock.clone()).with_events(EventType::ALL.iter().copied())
}

pub(super) fn parsed<T>(from_json: fn(&[u8]) -> Result<T, ReportError>, body: &Value) -> T {
    from_json(body.to_string().as_bytes()).unwrap()
}

/// The object `base` with the keys of `more`.
pub(super) fn with(mut base: Value, mut more: Value) -> Value {
    base.as_object_mut().unwrap().append(more.as_object_mut().unwrap());
    base
}

/// The usage of one model.
pub(super) fn usage(source: &str, dollars: f64) -> Value {
    let opus = json!({
        "inputTokens": 1200, "outputTokens": 340, "cacheReadTokens": 56_000, "cacheWriteTokens": 7800,
        "costUsd": dollars,
    });
    json!({ "source": source, "models": { "opus": opus } })
}

/// A shell call that starts at the second `seq` and takes 100 ms.
pub(super) fn call(seq: i64, fields: Value) -> Value {
    let call = json!({
        "seq": seq, "tool": "Bash", "kind": "shell", "startedAt": at(seq), "durationMs": 100, "isError": false,
        "inSubagent": false, "signatures": ["git status"],
    });
    with(call, fields)
}

/// A request for 100 tokens of input and 10 of output, `second` seconds after the world's first moment.
pub(super) fn request(seq: i64, second: i64, fields: Value) -> Value {
    let request = json!({
        "seq": seq, "at": at(second), "model": "opus",
        "inputTokens": 100, "outputTokens": 10, "cacheReadTokens": 0, "cacheWriteTokens": 0,
    });
    with(request, fields)
}

pub(super) fn calls(seqs: impl IntoIterator<Item = i64>) -> Value {
    json!({ "calls": seqs.into_iter().map(|seq| call(seq, json!({}))).collect::<Value>() })
}

/// The request for a pin, by a rule that offers `a` and `b`.
pub(super) fn offer(candidate: &str) -> Value {
    json!({ "candidate": candidate, "variants": ["a", "b"] })
}

/// A host sample of one idle core.
pub(super) fn sample(second: i64, fields: Value) -> Value {
    with(json!({ "sampledAt": at(second), "cpuPct": [0], "memUsed": 1, "memTotal": 64, "swapUsed": 0 }), fields)
}

/// Asserts that JSON matches a pattern, in which an object may leave keys out.
macro_rules! assert_like {
    ($actual:expr, $($pattern:tt)+) => {{
        let pattern = serde_json::json!($($pattern)+);
        assert_eq!(super::world::cut_to(&serde_json::json!($actual), &pattern), pattern);
    }};
}
pub(super) use assert_like;

/// `actual` without the keys that `pattern` lacks.
pub(super) fn cut_to(actual: &Value, pattern: &Value) -> Value {
    match (actual, pattern) {
        (Value::Object(fields), Value::Object(wanted)) if !wanted.is_empty() => {
            wanted.iter().filter_map(|(key, pattern)| Some((key, cut_to(fields.get(key)?, pattern)))).collect()
        }
        (Value::Array(items), Value::Array(wanted)) if items.len() == wanted.len() => {
            items.iter().zip(wanted).map(|(item, pattern)| cut_to(item, pattern)).collect()
        }
        _ => actual.clone(),
    }
}

/// Asserts that a call failed with an error that matches a pattern.
macro_rules! assert_fails {
    ($result:expr, $error:pat) => {
        match $result {
            Err($error) => {}
            other => panic!("expected {}, got {other:?}", stringify!($error)),
        }
    };
}
pub(super) use assert_fails;
