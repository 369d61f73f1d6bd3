//! Who has done what in a project.

use askama::Template;
use axum::response::Response;
use loupe_runs::{
    query::Cursor,
    record::{AuditAction, AuditEntry},
};

use super::{
    failure::Failure,
    format::{self, Time},
    visit::Visit,
};

#[derive(Template)]
#[template(path = "audit.html")]
struct AuditPage<'a> {
    visit: &'a Visit,
    entries: Vec<AuditEntry>,
    next: Option<Cursor>,
}

pub(crate) async fn page(visit: Visit) -> Result<Response, Failure> {
    let mut params = visit.params();
    let request = params.page();
    params.check()?;

    let page = visit.api.runs.questions().audit(&visit.project, request).await?;
    visit.render(&AuditPage { visit: &visit, entries: page.entries, next: page.next })
}

/// What the entry's actor did. The name of the [`Target`] completes the phrase.
fn verb(entry: &AuditEntry) -> &'static str {
    match entry.action {
        AuditAction::Stop => "Asked to stop",
        AuditAction::Resume => "Asked to resume",
        AuditAction::Rerun => "Asked to rerun",
        AuditAction::CancelCommand => "Cancelled the command for",
        AuditAction::Dismiss => "Dismissed",
        AuditAction::Close => "Closed",
        AuditAction::DeleteRun => "Deleted",
        AuditAction::SetBudget | AuditAction::SetJob => "Set",
        AuditAction::RemoveBudget | AuditAction::RemoveJob => "Removed",
        AuditAction::HoldCard | AuditAction::PauseBridge => "Paused",
        AuditAction::ReleaseCard | AuditAction::UnpauseBridge => "Unpaused",
        other => other.as_str(),
    }
}

/// What an entry is about.
struct Target {
    name: String,
    /// The target's page, below the project's pages. What was deleted has none.
    page: Option<String>,
}

fn target(entry: &AuditEntry) -> Target {
    let subject = &entry.subject;
    let short_id = format::short_id(subject);
    match entry.action {
        AuditAction::SetBudget => Target { name: format!("the budget {subject}"), page: Some("budgets".to_owned()) },
        AuditAction::RemoveBudget => Target { name: format!("the budget {subject}"), page: None },
        AuditAction::SetJob | AuditAction::RemoveJob => {
            Target { name: format!("the schedule of {subject}"), page: Some("jobs".to_owned()) }
        }
        AuditAction::HoldCard | AuditAction::ReleaseCard => {
            Target { name: format!("card {short_id}"), page: Some(format!("worker-runs/card/{subject}")) }
        }
        AuditAction::PauseBridge | AuditAction::UnpauseBridge => {
            Target { name: format!("bridge {short_id}"), page: Some(format!("agents#agent-connection-{subject}")) }
        }
        AuditAction::DeleteRun => Target { name: format!("run {short_id}"), page: None },
        _ => Target { name: format!("run {short_id}"), page: Some(format!("worker-runs/{subject}")) },
    }
}
