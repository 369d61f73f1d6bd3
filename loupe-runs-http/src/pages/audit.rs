//! Who has done what in a project.

use askama::Template;
use axum::response::Response;
use loupe_runs::{
    query::Cursor,
    record::{AuditAction, AuditEntry},
};

use super::{
    Failure, Visit,
    format::{self, Time},
};
use crate::params::Params;

#[derive(Template)]
#[template(path = "audit.html")]
struct AuditPage<'a> {
    visit: &'a Visit,
    entries: Vec<AuditEntry>,
    next: Option<Cursor>,
}

pub(super) async fn page(visit: Visit) -> Result<Response, Failure> {
    let mut params = Params::of_query(Some(&visit.query));
    let request = params.page();
    params.check().map_err(|mistakes| Failure::BadQuery(mistakes.to_string()))?;
    let page = visit.api.runs.questions().audit(&visit.project, request).await?;
    visit.show(&AuditPage { visit: &visit, entries: page.entries, next: page.next })
}

/// What an entry says of its actor.
fn deed(entry: &AuditEntry) -> &'static str {
    match entry.action {
        AuditAction::Stop => "Asked to stop",
        AuditAction::Resume => "Asked to resume",
        AuditAction::Rerun => "Asked to run again",
        AuditAction::CancelCommand => "Cancelled the request about",
        AuditAction::Dismiss => "Dismissed",
        AuditAction::Close => "Closed",
        AuditAction::DeleteRun => "Deleted",
        AuditAction::SetBudget | AuditAction::SetJob => "Set",
        AuditAction::RemoveBudget | AuditAction::RemoveJob => "Removed",
        AuditAction::HoldCard | AuditAction::PauseBridge => "Paused",
        AuditAction::ReleaseCard | AuditAction::UnpauseBridge => "Ended the pause of",
        other => other.as_str(),
    }
}

/// What an entry is about.
struct Target {
    name: String,
    /// Below the project's pages. What was deleted has none.
    page: Option<String>,
}

fn target(AuditEntry { action, subject, .. }: &AuditEntry) -> Target {
    let named = |kind: &str| format!("{kind} {}", format::short(subject));
    let (name, page) = match action {
        AuditAction::SetBudget => (format!("the budget {subject}"), Some("budgets".to_owned())),
        AuditAction::SetJob | AuditAction::RemoveJob => (format!("the schedule of {subject}"), Some("jobs".to_owned())),
        AuditAction::RemoveBudget => (format!("the budget {subject}"), None),
        AuditAction::HoldCard | AuditAction::ReleaseCard => {
            (named("card"), Some(format!("worker-runs/card/{subject}")))
        }
        AuditAction::PauseBridge | AuditAction::UnpauseBridge => {
            (named("machine"), Some(format!("agents#agent-connection-{subject}")))
        }
        AuditAction::DeleteRun => (named("run"), None),
        _ => (named("run"), Some(format!("worker-runs/{subject}"))),
    };
    Target { name, page }
}
