//! Tests of the view at its default sizes, and of when the fold sets to work. The conformance suite tests its answers.
//!
//! The *view* is a copy of the runs in columns, divided into *segments*. The *fold* writes changed runs into it.

use super::notes::NOTES_PER_STEP;
use crate::{
    Project, Runs,
    query::{PageRequest, RunFilter},
    report::StateReport,
    store::MemoryStore,
    value::*,
    view::{Flag, Part, Parts, Segment, Selection},
};

struct Fixture {
    runs: Runs,
    project: Project,
}

impl Fixture {
    fn new() -> Self {
        let runs = Runs::new(MemoryStore::new()).with_clock(Timestamp::from_unix_seconds(0));
        Self { runs, project: Project::new(ProjectId::random(), AccountId::random(), "Website") }
    }

    /// Reports a stopped run for each output.
    async fn report(&self, outputs: impl IntoIterator<Item = String>) {
        for output in outputs {
            let card = Subject::card(SubjectId::random(), 1.try_into().unwrap());
            let report = StateReport::builder(BridgeId::random(), card, State::Stopped, self.runs.now());
            let report = report.output(output.parse().unwrap()).build().unwrap();
            self.runs.report_state(&self.project, RunKey::random(), &report).await.unwrap();
        }
    }

    async fn rows_of_segments(&self) -> Vec<usize> {
        let entries = self.runs.manifest(self.project.id).await.unwrap().entries.clone();
        let mut rows = Vec::new();
        for entry in &entries {
            let mut segment = Segment::default();
            self.runs.read_parts(self.project.id, vec![(entry, &mut segment)], Parts::ALL).await.unwrap();
            rows.push(segment.row_count());
        }
        rows
    }

    async fn count_matches(&self, search: &str) -> usize {
        let filter = RunFilter { search: Some(search.into()), ..RunFilter::default() };
        self.runs.list(&self.project, &filter, PageRequest::default()).await.unwrap().items.len()
    }
}

#[tokio::test]
async fn a_few_runs_wait_until_there_are_more_or_ten_minutes_have_passed() {
    let fixture = Fixture::new();
    // It gives how many runs the fold took, and how many still wait. A fold waits for 32 runs, or for 600 seconds.
    let fold_at = async |second| {
        let runs = fixture.runs.clone().with_clock(Timestamp::from_unix_seconds(second));
        (runs.fold().await.unwrap(), runs.upkeep().fold_lag().await.unwrap())
    };
    fixture.report([String::new()]).await;
    assert!(matches!(fold_at(0).await, (1.., 0)), "the first fold after a start waits for nothing");
    fixture.report(vec![String::new(); 31]).await;
    assert_eq!(fold_at(599).await, (0, 31));
    fixture.report([String::new()]).await;
    assert_eq!(fold_at(0).await, (32, 0));
    fixture.report([String::new()]).await;
    assert_eq!(fold_at(600).await, (1, 0));
}

#[tokio::test]
async fn a_part_that_takes_several_records_reads_back() {
    let fixture = Fixture::new();
    let mut random = fastrand::Rng::with_seed(1);
    let outputs: Vec<String> = (0..80).map(|_| (0..4000).map(|_| random.lowercase()).collect()).collect();
    fixture.report(outputs.clone()).await;
    fixture.runs.fold().await.unwrap();
    let entry = fixture.runs.manifest(fixture.project.id).await.unwrap().entries[0].clone();
    // 320,000 random letters hardly compress, and a record holds 127 KiB.
    assert_eq!(entry.keys(fixture.project.id, Part::Text).count(), 3);
    // It searches for the last 20 letters of three of the outputs.
    for output in outputs.iter().step_by(39) {
        assert_eq!(fixture.count_matches(&output[3980..]).await, 1);
    }
}

#[tokio::test]
async fn a_segment_fills_up_and_later_runs_begin_the_next() {
    let mut fixture = Fixture::new();
    // A full segment has sixteen rows with little text.
    fixture.runs.sizes.segment = 16 << 10;
    fixture.runs.fold().await.unwrap();
    // Each step reports `count` runs with `bytes` of output, and expects the `rows` of each segment. From 14 rows on,
    // which is seven eighths, later runs begin a new segment. The last step makes one so heavy that it splits in two.
    for (count, bytes, rows) in
        [(13, 0, &[13][..]), (1, 0, &[14]), (2, 0, &[14, 2]), (1, 0, &[14, 3]), (8, 4000, &[14, 7, 4])]
    {
        fixture.report(vec!["a".repeat(bytes); count]).await;
        fixture.runs.fold_now().await.unwrap();
        assert_eq!(fixture.rows_of_segments().await, rows);
    }
}

#[tokio::test]
async fn a_segment_of_other_dates_or_of_swept_runs_is_not_read() {
    let fixture = Fixture::new();
    fixture.report([String::new()]).await;
    fixture.runs.fold().await.unwrap();
    let is_read = async |selection: Selection| {
        selection.may_match(&fixture.runs.manifest(fixture.project.id).await.unwrap().entries[0])
    };
    let since = |second| RunFilter { dated_from: Some(Timestamp::from_unix_seconds(second)), ..RunFilter::default() };
    let live = || Selection::default().with(Flag::Unswept);
    assert!(is_read(Selection::of(&since(0))).await && !is_read(Selection::of(&since(1))).await);
    assert!(is_read(live()).await);
    // After 400 days the retention sweep leaves only the run's facts.
    fixture.runs.clone().with_clock(Timestamp::from_unix_seconds(400 * 86_400)).purge_expired(|_| ()).await.unwrap();
    assert!(is_read(Selection::default()).await && !is_read(live()).await);
}

#[tokio::test]
async fn words_are_found_apart_and_never_run_together() {
    let fixture = Fixture::new();
    fixture.report(["the \t tests passed".to_owned()]).await;
    assert_eq!([fixture.count_matches("\"the tests\"").await, fixture.count_matches("thetests").await], [1, 0]);
}

#[tokio::test]
async fn a_fold_takes_more_runs_than_fit_in_a_step_and_a_label_is_found_among_few_of_them() {
    let fixture = Fixture::new();
    fixture.report(vec![String::new(); NOTES_PER_STEP + 1]).await;
    // Only one run has both the card 2 and the repo `shop`. The card leaves three rows among some 200 labels, which are
    // so few that each row's labels are looked up.
    for (number, repo) in [(2, "shop"), (2, "site"), (2, "site")].into_iter().chain([(1, "shop"); 200]) {
        let card = Subject::card(SubjectId::random(), number.try_into().unwrap());
        let labels = serde_json::from_value(serde_json::json!({ "repo": repo })).unwrap();
        let report = StateReport::builder(BridgeId::random(), card, State::Queued, fixture.runs.now()).labels(&labels);
        fixture.runs.report_state(&fixture.project, RunKey::random(), &report.build().unwrap()).await.unwrap();
    }
    fixture.runs.fold().await.unwrap();
    assert_eq!(fixture.runs.upkeep().fold_lag().await.unwrap(), 0);

    let labels = vec![("repo".parse().unwrap(), "shop".parse().unwrap())];
    let filter = RunFilter { card_number: 2.try_into().ok(), labels, ..RunFilter::default() };
    assert_eq!(fixture.runs.list(&fixture.project, &filter, PageRequest::default()).await.unwrap().items.len(), 1);
}
