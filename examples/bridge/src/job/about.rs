//! What a run is called: its subject, title and labels.

use std::{env, ffi::OsString, os::unix::ffi::OsStrExt, path::Path};

use loupe_runs::value::{
    BridgeId, InvalidValue, LabelValue, Labels, RunKey, Slug, Subject, SubjectId, Timestamp, Title,
};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Job, Naming, Setting};
use crate::{
    agents::{Invocation, Session, signature_of_words},
    notice,
    repository::Repository,
    state::{host_name, user_name},
};

/// All that the reports of a run say besides what its agent tells. It holds no secret, and is kept in the spool.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct About {
    pub(super) key: RunKey,
    pub(super) bridge: BridgeId,
    pub(super) wrapper_pid: u32,
    #[serde(with = "spooled_subject")]
    pub(super) subject: Subject,
    pub(super) given_title: Option<Title>,
    /// The program, or an agent's prompt where that is asked for.
    pub(super) default_title: Option<Title>,
    #[serde(default)]
    pub(super) is_titled_by_prompt: bool,
    pub(super) labels: Labels,
    /// The keys of the labels that the user has set or left out.
    #[serde(default)]
    pub(super) given_labels: Vec<String>,
    pub(super) work_kind: Slug,
    pub(super) harness: Option<Slug>,
    /// The agent that a plain command has turned out to start.
    #[serde(default)]
    pub(super) found_agent: Option<String>,
    pub(super) started_at: Option<Timestamp>,
    pub(super) sessions: Vec<Session>,
}

impl About {
    pub(super) fn of(job: &Job, setting: &Setting) -> Result<Self, InvalidValue> {
        let Naming { card, card_id, job: given_name, title, is_titled_by_prompt, labels, work_kind } = &job.naming;
        let (folder, words) = (env::current_dir().unwrap_or_default(), Invocation::of(&job.command).words);
        let program = words.first().and_then(|program| program.rsplit('/').next()).unwrap_or_default();
        let given_host = labels.iter().rfind(|(key, _)| key.as_str() == "host").map(|(_, host)| host.clone());
        let host = given_host.filter(|host| !host.is_empty()).or_else(host_name).unwrap_or_default();
        let default = || default_name(program, &host, &folder, &job.command);
        let name = given_name.clone().or_else(|| card.is_none().then(default));
        let subject = match card {
            // The courier replaces an id that is nil.
            Some(card) => Subject::card(card_id.unwrap_or(SubjectId::from_uuid(Uuid::nil())), *card),
            None => Subject::new(
                "job".parse()?,
                SubjectId::from_uuid(hash(name.as_deref().unwrap_or_default().as_bytes())),
                None,
            )?,
        };

        let repository = Repository::around(&folder.join(job.asked().folder.unwrap_or_default()));
        let known = [
            ("repo", repository.as_ref().and_then(Repository::name)),
            ("branch", repository.as_ref().and_then(Repository::branch)),
            ("host", host_name()),
            ("user", user_name()),
        ];
        let (mask, mut all) = (|text: &str| setting.secrets.mask(text), Labels::new());
        for (key, value) in name.map(|name| "job".parse().map(|key| (key, name))).transpose()?.iter().chain(labels) {
            if LabelValue::cut(&mask(value)).is_some_and(|value| all.insert(key.clone(), value).is_err()) {
                notice::warn(format_args!("the label `{key}` is left out: a run has at most {}", Labels::MAX));
            }
        }
        for (key, value) in known {
            // An empty label of the user's says to leave it out.
            let is_given = labels.iter().any(|(given, _)| given.as_str() == key);
            if !is_given && let Some(value) = value.and_then(|value| LabelValue::cut(&mask(&value))) {
                // Where there is no room, the user's own labels come first.
                all.insert(key.parse()?, value).ok();
            }
        }
        let harness = job.agent.as_ref().map(|agent| agent.spec().harness.parse()).transpose()?;
        // An agent's first argument may be its prompt.
        let signature = signature_of_words(&words).filter(|_| harness.is_none());
        Ok(Self {
            // In order of time, as the spool is delivered.
            key: RunKey::from_uuid(Uuid::now_v7()),
            bridge: setting.state.bridge(),
            wrapper_pid: std::process::id(),
            subject,
            given_title: [title, given_name].into_iter().flatten().find_map(|title| Title::cut(&mask(title))),
            default_title: Title::cut(&mask(&signature.unwrap_or_else(|| program.to_owned()))),
            is_titled_by_prompt: *is_titled_by_prompt,
            labels: all,
            given_labels: labels.iter().map(|(key, _)| key.to_string()).collect(),
            found_agent: None,
            work_kind: work_kind
                .clone()
                .map_or_else(|| if harness.is_some() { "agent" } else { "command" }.parse(), Ok)?,
            harness,
            started_at: None,
            sessions: Vec::new(),
        })
    }
}

/// The same for each run of one command in one folder of one machine.
fn default_name(program: &str, host: &str, folder: &Path, command: &[OsString]) -> String {
    let parts: Vec<_> = [host.as_ref(), folder.as_os_str()]
        .into_iter()
        .chain(command.iter().map(AsRef::as_ref))
        .map(OsStrExt::as_bytes)
        .collect();
    format!("{program:.80}-{:.12}", hash(&parts.join(&0)).simple().to_string())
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
