//! The groups and counts of spend. The cases of the view have more on its sums.

use serde_json::json;

use super::{CaseResult, world::*};
use crate::{
    insight::{GroupBy, SpendQuery},
    value::State::*,
};

pub(super) async fn spend_names_a_job_by_its_label_and_a_card_by_its_number_alone(w: World) -> CaseResult {
    let labelled = json!({ "labels": { "job": "nightly", "card": "other" } });
    let job = json!({ "subjectType": "job", "cardNumber": null, "usage": usage("reported", 1.0) });
    w.report_success(TestRun::new(), (0, 9), with(job, labelled.clone())).await?;
    w.report_success(TestRun::new(), (0, 9), labelled).await?;
    let groups = w.spend(&w.project, &SpendQuery::new(GroupBy::Subject)).await?.groups;
    let names: Vec<_> = groups.iter().map(|group| group.subject_name.as_deref()).collect();
    assert_eq!(names, [Some("nightly"), None]);
    Ok(())
}

pub(super) async fn an_outcome_without_usage_is_unknown_though_it_has_no_start(w: World) -> CaseResult {
    for state in [Succeeded, NotStarted, Stopped, Dropped] {
        w.new_run(state).await?;
    }

    // Only the success shows that an agent has run, and so may have cost something.
    assert_like!(w.total_spend().await?, { "runs": 4, "unknownRuns": 1 });
    Ok(())
}

/// A page has 100 groups by default, but groups by time come all at once.
pub(super) async fn spend_by_day_has_all_of_101_days_on_its_first_page(w: World) -> CaseResult {
    for day in 0..101 {
        w.report_success(TestRun::new(), (-day * DAY, -day * DAY + 1), json!({})).await?;
    }
    assert_eq!(w.spend(&w.project, &SpendQuery::new(GroupBy::Day)).await?.groups.len(), 101);
    Ok(())
}
