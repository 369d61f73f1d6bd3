//! What a run is, and what it is called: its key, subject, title and labels.

use std::{env, ffi::OsString, os::unix::ffi::OsStrExt, path::Path};

use loupe_runs::value::{
    BridgeId, InvalidValue, LabelKey, LabelValue, Labels, RunKey, Slug, Subject, SubjectId, Timestamp, Title,
};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    agents::{Invocation, Session, signature_of_words},
    app::AppContext,
    host::{host_name, user_name},
    job::{Job, Naming},
    notice,
    repository::GitLabels,
    secrets::Secrets,
};

/// All that the reports of a run say besides what its agent tells. It holds no secret, and is kept in the spool as the
/// run's recovery note.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::job) struct RunMetadata {
    pub(in crate::job) key: RunKey,
    pub(super) bridge: BridgeId,
    pub(super) wrapper_pid: u32,
    #[serde(with = "spooled_subject")]
    pub(in crate::job) subject: Subject,
    /// The title, or else the job's name, that the user has given.
    pub(super) given_title: Option<Title>,
    /// The title where none is given: the program, or an agent's prompt where that is asked for.
    pub(super) default_title: Option<Title>,
    #[serde(default)]
    pub(super) is_titled_by_prompt: bool,
    pub(in crate::job) labels: Labels,
    /// The keys of the labels that the user has set or left out.
    #[serde(default)]
    pub(super) given_labels: Vec<String>,
    pub(super) work_kind: Slug,
    /// The agent that the job is. It is `None` for a plain command.
    pub(in crate::job) harness: Option<Slug>,
    /// The agent that a plain command has turned out to start.
    #[serde(default)]
    pub(super) found_agent: Option<String>,
    pub(in crate::job) started_at: Option<Timestamp>,
    /// The sessions that the job's agent has worked in.
    pub(super) sessions: Vec<Session>,
}

impl RunMetadata {
    /// Describes a new run of `job`.
    pub(in crate::job) fn new(job: &Job, app: &AppContext) -> Result<Self, InvalidValue> {
        let naming = &job.naming;
        let folder = env::current_dir().unwrap_or_default();
        let words = Invocation::of(&job.command).words;
        let program = words.first().and_then(|program| program.rsplit('/').next()).unwrap_or_default();

        let job_name = match &naming.job {
            Some(name) => Some(name.clone()),
            None if naming.card.is_some() => None,
            None => Some(default_job_name(program, &host_of(naming), &folder, &job.command)),
        };
        let subject = subject_of(naming, job_name.as_deref())?;
        let git = GitLabels::of_folder(&folder.join(job.agent_options().folder.unwrap_or_default()));
        let labels = labels_of(naming, job_name.as_deref(), git, &app.secrets)?;

        let harness = job.agent.as_ref().map(|agent| agent.spec().harness.parse()).transpose()?;
        let work_kind = match &naming.work_kind {
            Some(kind) => kind.clone(),
            None if harness.is_some() => "agent".parse()?,
            None => "command".parse()?,
        };

        // An agent's first argument may be its prompt, so only a plain command is titled with its subcommand.
        let signature = if harness.is_none() { signature_of_words(&words) } else { None };
        let title_from = |text: &str| Title::cut(&app.secrets.mask(text));
        Ok(Self {
            // Keys are in order of time, which is the order in which the spool is delivered.
            key: RunKey::from_uuid(Uuid::now_v7()),
            bridge: app.state.bridge(),
            wrapper_pid: std::process::id(),
            subject,
            given_title: [&naming.title, &naming.job].into_iter().flatten().find_map(|text| title_from(text)),
            default_title: title_from(signature.as_deref().unwrap_or(program)),
            is_titled_by_prompt: naming.is_titled_by_prompt,
            labels,
            given_labels: naming.labels.iter().map(|(key, _)| key.to_string()).collect(),
            work_kind,
            harness,
            found_agent: None,
            started_at: None,
            sessions: Vec::new(),
        })
    }

    /// Adds those of `sessions` that it does not have yet.
    pub(in crate::job) fn add_sessions(&mut self, sessions: &[Session]) {
        for session in sessions {
            if !self.sessions.contains(session) {
                self.sessions.push(session.clone());
            }
        }
    }

    pub(super) fn title(&self) -> Option<Title> {
        self.given_title.as_ref().or(self.default_title.as_ref()).cloned()
    }
}

/// The host that the user has given as a label, or else this machine's name.
fn host_of(naming: &Naming) -> String {
    match naming.labels.iter().rfind(|(key, _)| key.as_str() == "host") {
        Some((_, host)) if !host.is_empty() => host.clone(),
        _ => host_name().unwrap_or_default(),
    }
}

/// A name that is the same for each run of one command in one folder of one machine.
fn default_job_name(program: &str, host: &str, folder: &Path, command: &[OsString]) -> String {
    let mut parts = vec![host.as_bytes(), folder.as_os_str().as_bytes()];
    parts.extend(command.iter().map(|word| word.as_bytes()));
    format!("{program:.80}-{:.12}", hash(&parts.join(&0)).simple().to_string())
}

fn subject_of(naming: &Naming, job_name: Option<&str>) -> Result<Subject, InvalidValue> {
    if let Some(card) = naming.card {
        // The courier replaces an id that is nil.
        let id = naming.card_id.unwrap_or(SubjectId::from_uuid(Uuid::nil()));
        return Ok(Subject::card(id, card));
    }
    let id = SubjectId::from_uuid(hash(job_name.unwrap_or_default().as_bytes()));
    Subject::new("job".parse()?, id, None)
}

/// A run's labels. Where it has no room for all, the job's name comes first, then the user's own, then the automatic.
fn labels_of(
    naming: &Naming,
    job_name: Option<&str>,
    git: GitLabels,
    secrets: &Secrets,
) -> Result<Labels, InvalidValue> {
    let mut labels = Labels::new();
    if let Some(name) = job_name {
        add_given_label(&mut labels, &"job".parse()?, name, secrets);
    }
    for (key, value) in &naming.labels {
        add_given_label(&mut labels, key, value, secrets);
    }

    for (key, value) in [("repo", git.repo), ("branch", git.branch), ("host", host_name()), ("user", user_name())] {
        // An empty label of the user's says to leave it out.
        let is_given = naming.labels.iter().any(|(given, _)| given.as_str() == key);
        if !is_given
            && let Some(value) = value
            && let Some(value) = LabelValue::cut(&secrets.mask(&value))
        {
            labels.insert(key.parse()?, value).ok();
        }
    }
    Ok(labels)
}

/// Adds a label unless it is empty, and warns if there is no room for it.
fn add_given_label(labels: &mut Labels, key: &LabelKey, value: &str, secrets: &Secrets) {
    let Some(value) = LabelValue::cut(&secrets.mask(value)) else { return };
    if labels.insert(key.clone(), value).is_err() {
        notice::warn(format_args!("the label `{key}` is left out: a run has at most {}", Labels::MAX));
    }
}

fn hash(bytes: &[u8]) -> Uuid {
    Uuid::new_v5(&Uuid::NAMESPACE_OID, bytes)
}

/// A subject as the spool stores it. A spool outlives an upgrade, so this form stays.
mod spooled_subject {
    use loupe_runs::value::{CardNumber, Slug, Subject, SubjectId};
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

    #[derive(Serialize, Deserialize)]
    struct Spooled {
        r#type: Slug,
        id: SubjectId,
        #[serde(default)]
        number: Option<CardNumber>,
    }

    pub(super) fn serialize<S: Serializer>(subject: &Subject, serializer: S) -> Result<S::Ok, S::Error> {
        Spooled { r#type: subject.kind().clone(), id: subject.id(), number: subject.card_number() }
            .serialize(serializer)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Subject, D::Error> {
        let spooled = Spooled::deserialize(deserializer)?;
        Subject::new(spooled.r#type, spooled.id, spooled.number).map_err(D::Error::custom)
    }
}
