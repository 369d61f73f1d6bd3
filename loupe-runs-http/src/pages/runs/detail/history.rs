//! The history on a run's page: its states and the commands about it, in the order of time.

use loupe_runs::{
    answer::CommandStatus,
    record::{CommandState, HistoryEntry},
    value::{State, Timestamp},
};

use crate::pages::{format, runs::wording, tone::Tone};

pub(super) struct Event {
    pub(super) at: Timestamp,
    pub(super) title: String,
    pub(super) tone: Tone,
    pub(super) note: Option<String>,
}

/// The events of a run that is now in `run_state`.
pub(super) fn events(states: &[HistoryEntry], commands: &[CommandStatus], run_state: State) -> Vec<Event> {
    let mut events = Vec::new();
    for (index, entry) in states.iter().enumerate() {
        events.push(state_event(entry, states.get(index + 1)));
    }
    for command in commands {
        events.push(command_event(command, run_state));
    }
    events.sort_by_key(|event| event.at);
    events
}

fn state_event(entry: &HistoryEntry, next: Option<&HistoryEntry>) -> Event {
    // The server has set these two states itself, and the next entry has overruled it.
    if matches!(entry.state, State::TimedOut | State::Lost)
        && let Some(next) = next
    {
        return Event {
            at: entry.at.min(next.at),
            title: "Its bridge went quiet".to_owned(),
            tone: Tone::Quiet,
            note: Some("The server took the run for ended, until a later report said more".to_owned()),
        };
    }

    // Reports can arrive in any order, so a state that came late says so.
    let delay = entry.received_at.since(entry.at);
    let note = if delay.as_secs() >= 60 { Some(format!("Reported {} later", format::minutes(delay))) } else { None };
    Event { at: entry.at, title: format::words(entry.state.as_str()), tone: Tone::of_state(entry.state), note }
}

fn command_event(command: &CommandStatus, run_state: State) -> Event {
    let title = format!("{} requested", wording::command_name(command));
    let tone = match command.state {
        CommandState::Pending => Tone::Accent,
        CommandState::Refused | CommandState::Expired => Tone::Warn,
        _ => Tone::Quiet,
    };
    let note = if wording::is_overtaken(command, run_state) {
        "The run ended first".to_owned()
    } else {
        wording::command_outcome(command)
    };
    Event { at: command.requested_at, title, tone, note: Some(note) }
}
