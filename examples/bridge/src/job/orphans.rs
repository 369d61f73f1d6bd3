//! Closing the run of a wrapper that was killed.

use nix::{sys::signal::kill, unistd::Pid};

use super::{Setting, about::About, capture::Capture, ending::End, record::Record};
use crate::{
    agents::{Launch, Watch},
    client::spool::Journal,
    notice, now,
};

/// Adds the last report to a journal that has none, with the usage that the agent's sessions hold.
pub(crate) async fn close(journal: &mut Journal, setting: &Setting) {
    let Some((will, is_original)) = journal.open_will() else { return };
    let Ok(about) = serde_json::from_value::<About>(will.run) else {
        return notice::warn(format_args!(
            "the run {} cannot be closed: its note in the spool is damaged",
            journal.key
        ));
    };
    // The lock of a copy says nothing of the wrapper, which may be at work here or on another machine.
    let has_died_here = || {
        about.bridge == setting.state.bridge() && kill(Pid::from_raw(about.wrapper_pid.cast_signed()), None).is_err()
    };
    if !is_original && !has_died_here() {
        return;
    }
    let last_alive_at = journal.touched_at().unwrap_or_else(now);
    let end = match about.started_at {
        _ if journal.is_damaged => End::Unreadable,
        Some(_) => End::Unseen,
        None => End::NotStarted("Its wrapper was killed before it could start".into()),
    };
    let harness = about.harness.as_deref().or(about.found_agent.as_deref());
    let agent = (setting.agents)().into_iter().find(|agent| Some(agent.spec().harness) == harness);
    let reading = agent.zip(about.started_at).map(|(agent, started_at)| {
        let sessions = about.sessions.clone();
        let mut launch = Launch::new(started_at);
        launch.last_alive_at = Some(last_alive_at);
        let mut watch = Watch::new(agent.into(), launch, setting.prices.clone());
        if about.harness.is_none() {
            watch = watch.with_only_prompts();
        }
        tokio::task::spawn_blocking(move || Capture::new(Some(watch), sessions).read(true))
    });
    let mut record = Record::new(about, will.to, setting);
    if let Some(reading) = reading
        && let Ok(Some(reading)) = reading.await
    {
        record.learn_late(reading);
    }
    record.close(journal, &end, last_alive_at, "");
}
