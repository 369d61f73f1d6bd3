//! The home page, which lists a person's projects.

use std::sync::Arc;

use askama::Template;
use axum::{
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Redirect, Response},
};
use loupe_runs::answer::Summary;
use loupe_runs_http::{ApiError, Role};

use super::{render, sign_in};
use crate::{
    access::sessions::Session,
    app::App,
    config::{Config, Project},
};

#[derive(Template)]
#[template(path = "home.html")]
struct Page<'a> {
    root: &'a str,
    session: Session,
    projects: Vec<ProjectRow<'a>>,
}

struct ProjectRow<'a> {
    project: &'a Project,
    role: &'static str,
    summary: Summary,
}

/// Leads a person who has one project straight to its runs, and anybody else to the list of projects.
pub(super) async fn redirect_from_root(State(app): State<Arc<App>>, headers: HeaderMap) -> Result<Response, ApiError> {
    let Some(session) = app.sessions.find(&headers).await? else { return Ok(sign_in::redirect(&app, "/")) };
    let config = app.config();
    let target = match visible_projects(&app, &config, &session).await?[..] {
        [(only, _)] => format!("{}/projects/{}/worker-runs", app.root, only.id),
        _ => format!("{}/projects", app.root),
    };
    Ok(Redirect::to(&target).into_response())
}

pub(super) async fn show(State(app): State<Arc<App>>, headers: HeaderMap) -> Result<Response, ApiError> {
    let Some(session) = app.sessions.find(&headers).await? else { return Ok(sign_in::redirect(&app, "/projects")) };
    let config = app.config();
    let mut projects = Vec::new();
    for (project, role) in visible_projects(&app, &config, &session).await? {
        // The summary counts only the runs that this person may read.
        let as_seen_by_person = app.api.project(&session.grant, &project.id.to_string(), role).await?;
        let summary = app.runs.questions().summary(&as_seen_by_person).await?;
        projects.push(ProjectRow { project, role: title_of(role), summary });
    }
    render(StatusCode::OK, &Page { root: &app.root, session, projects })
}

/// The projects that the session's token reaches and in which its person has a role, without those that are deleted.
async fn visible_projects<'a>(
    app: &App,
    config: &'a Config,
    session: &Session,
) -> Result<Vec<(&'a Project, Role)>, ApiError> {
    let mut projects = Vec::new();
    for project in &config.projects {
        if session.person.reaches(project.id)
            && let Some(role) = project.role_of(session.person.account())
            && !app.runs.upkeep().is_project_deleted(&project.into()).await?
        {
            projects.push((project, role));
        }
    }
    Ok(projects)
}

fn title_of(role: Role) -> &'static str {
    match role {
        Role::Owner => "Owner",
        Role::Manager => "Manager",
        Role::Viewer => "Viewer",
        _ => "Member",
    }
}
