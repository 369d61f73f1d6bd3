//! Which state and cause a job's end stands for.

use loupe_runs::value::{Cause, State};
use nix::sys::signal::Signal;

use super::{Exit, process::signal_name, signals::ENDING};
use crate::agents::Transcript;

/// How a job ended, as the wrapper saw it.
#[derive(Debug, Clone)]
pub(super) enum End {
    NotStarted(String),
    /// The wrapper stopped it, or never started it since it was asked not to. With no cause, a person asked.
    Stopped(Option<Cause>),
    /// A budget was exceeded before it could start.
    Skipped(Cause),
    /// With the signal that the wrapper had just passed on.
    Exited(Exit, Option<Signal>),
    /// Its wrapper was killed.
    Unseen,
    /// Its last report may be among the damaged lines of the spool.
    Unreadable,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Verdict {
    pub(super) state: State,
    pub(super) cause: Option<Cause>,
    /// A signal is negative.
    pub(super) exit_code: Option<i32>,
}

impl End {
    /// `transcript` is an agent's.
    pub(super) fn verdict(&self, transcript: Option<&Transcript>) -> Verdict {
        let closed = |state, cause, exit_code| Verdict { state, cause, exit_code };
        let (exit, signal) = match self {
            Self::NotStarted(_) => return closed(State::NotStarted, None, None),
            Self::Stopped(cause) => {
                let asked = || Cause::killed().with_message("Someone asked for it to be stopped");
                return closed(State::Stopped, Some(cause.clone().unwrap_or_else(asked)), None);
            }
            Self::Skipped(cause) => return closed(State::Skipped, Some(cause.clone()), None),
            Self::Unseen => {
                let why = "The wrapper left no last report: it was killed, or its machine went down";
                return closed(State::Failed, Some(Cause::killed().with_message(why)), Some(-1));
            }
            Self::Unreadable => {
                let why = "How it ended is unknown: its reports were damaged in the spool";
                let cause = "unknown".parse().ok().map(|kind| Cause::new(kind).with_message(why));
                return closed(State::Failed, cause, Some(-1));
            }
            Self::Exited(exit, signal) => (*exit, *signal),
        };
        let is_left_by_a_person = |transcript: &&Transcript| transcript.is_interactive && exit == Exit::SUCCESS;
        let unattended = transcript.filter(|it| !is_left_by_a_person(it));
        let mut failure = unattended.and_then(|it| it.failure.clone());
        if failure.is_none() && exit == Exit::SUCCESS && unattended.is_some_and(|it| it.breaks_off) {
            failure = Some(Cause::killed().with_message("The agent ended before its last answer"));
        }
        if let Some(signal) = signal.filter(|_| exit != Exit::SUCCESS || failure.is_some()) {
            return closed(State::Stopped, Some(stopped_by(signal)), None);
        }
        match exit {
            Exit::SUCCESS if failure.is_some() => closed(State::NoResult, failure, Some(0)),
            Exit::SUCCESS => closed(State::Succeeded, None, Some(0)),
            Exit::Signal(signal) => closed(State::Failed, Some(killed_by(signal)), Some(-signal)),
            Exit::Code(code) => {
                // An agent ends as a shell would say, but for another program the number may mean anything.
                let mut signals = ENDING.into_iter().chain([Signal::SIGKILL]).map(|signal| signal as i32);
                let signal = signals.find(|signal| transcript.is_some() && 128 + signal == i32::from(code));
                closed(State::Failed, signal.map(killed_by).or(failure), Some(code.into()))
            }
        }
    }
}

/// The cause of a stop by a signal to the wrapper. Keys and a closed terminal are a person's doing, and need no attention.
pub(super) fn stopped_by(signal: Signal) -> Cause {
    match signal {
        Signal::SIGINT | Signal::SIGQUIT | Signal::SIGHUP => killed_by(signal as i32),
        _ => Cause::terminated().with_message(&format!("Ended by {}", signal_name(signal as i32))),
    }
}

fn killed_by(signal: i32) -> Cause {
    Cause::killed().with_message(&format!("Ended by {}", signal_name(signal)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stop_always_has_a_cause() {
        let kind = |cause| End::Stopped(cause).verdict(None).cause.unwrap().kind.to_string();
        assert_eq!([kind(None), kind(Some(Cause::timeout()))], ["killed", "timeout"]);
    }

    #[test]
    fn each_end_has_its_state_cause_and_code() {
        let fine = Transcript::default();
        let failed = Transcript { failure: Some(Cause::auth()), ..Transcript::default() };
        let seen_by_a_person = Transcript { is_interactive: true, ..failed.clone() };
        let cut_short = Transcript { breaks_off: true, ..Transcript::default() };
        let term = Some(Signal::SIGTERM);
        for (exit, signal, transcript, expected) in [
            (Exit::Code(0), None, None, "succeeded - 0"),
            (Exit::Code(0), term, Some(&fine), "succeeded - 0"),
            (Exit::Code(0), None, Some(&failed), "no-result auth 0"),
            (Exit::Code(0), None, Some(&seen_by_a_person), "succeeded - 0"),
            (Exit::Code(1), None, Some(&seen_by_a_person), "failed auth 1"),
            (Exit::Code(0), None, Some(&cut_short), "no-result killed 0"),
            (Exit::Code(1), None, Some(&cut_short), "failed - 1"),
            (Exit::Code(143), None, None, "failed - 143"),
            (Exit::Code(143), None, Some(&failed), "failed killed 143"),
            (Exit::Signal(9), None, None, "failed killed -9"),
            (Exit::Signal(15), term, None, "stopped terminated -"),
            (Exit::Code(0), term, Some(&failed), "stopped terminated -"),
            (Exit::Signal(2), Some(Signal::SIGINT), None, "stopped killed -"),
        ] {
            let Verdict { state, cause, exit_code } = End::Exited(exit, signal).verdict(transcript);
            let (cause, code) = (cause.map(|cause| cause.kind.to_string()), exit_code.map(|code| code.to_string()));
            assert_eq!(format!("{state} {} {}", cause.unwrap_or("-".into()), code.unwrap_or("-".into())), expected);
        }
    }
}
