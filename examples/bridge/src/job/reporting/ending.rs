//! Which state and cause a job's end stands for.

use loupe_runs::value::{Cause, State};
use nix::sys::signal::Signal;

use crate::{agents::Transcript, exit::Exit, job::process::signals::TERMINATING};

/// The exit code that is reported where the real one is unknown.
const UNKNOWN_EXIT_CODE: i32 = -1;

/// How a job ended, as the wrapper saw it.
#[derive(Debug, Clone)]
pub(in crate::job) enum Ending {
    /// It could not be started, for this reason.
    NotStarted(String),
    /// The wrapper stopped it, or never started it since it was asked not to. With no cause, a person asked.
    Stopped(Option<Cause>),
    /// A budget was exceeded before it could start.
    Skipped(Cause),
    Exited {
        exit: Exit,
        /// The signal that the wrapper had just passed on, if any.
        after_signal: Option<Signal>,
    },
    /// Its wrapper was killed, so nobody saw it end.
    WrapperKilled,
    /// Its last report may be among the damaged lines of the spool.
    JournalDamaged,
}

/// What the closing report says of a job's end.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Verdict {
    pub(super) state: State,
    pub(super) cause: Option<Cause>,
    /// The exit code, or for a signal its number as a negative code.
    pub(super) exit_code: Option<i32>,
}

impl Ending {
    /// Judges the end. There is a `transcript` if the job is an agent.
    pub(super) fn verdict(&self, transcript: Option<&Transcript>) -> Verdict {
        match self {
            Self::NotStarted(_) => Verdict { state: State::NotStarted, cause: None, exit_code: None },
            Self::Stopped(Some(cause)) => Verdict::stopped(cause.clone()),
            Self::Stopped(None) => Verdict::stopped(Cause::killed().with_message("Someone asked for it to be stopped")),
            Self::Skipped(cause) => Verdict { state: State::Skipped, cause: Some(cause.clone()), exit_code: None },
            Self::Exited { exit, after_signal } => verdict_of_exit(*exit, *after_signal, transcript),
            Self::WrapperKilled => {
                let why = "The wrapper left no last report: it was killed, or its machine went down";
                Verdict::failed(Some(Cause::killed().with_message(why)), UNKNOWN_EXIT_CODE)
            }
            Self::JournalDamaged => {
                let why = "How it ended is unknown: its reports were damaged in the spool";
                let cause = "unknown".parse().ok().map(|kind| Cause::new(kind).with_message(why));
                Verdict::failed(cause, UNKNOWN_EXIT_CODE)
            }
        }
    }
}

impl Verdict {
    fn stopped(cause: Cause) -> Self {
        Self { state: State::Stopped, cause: Some(cause), exit_code: None }
    }

    fn failed(cause: Option<Cause>, exit_code: i32) -> Self {
        Self { state: State::Failed, cause, exit_code: Some(exit_code) }
    }
}

/// The cause of a stop by a signal to the wrapper.
pub(in crate::job) fn cause_of_stop_by(signal: Signal) -> Cause {
    match signal {
        // Keys and a closed terminal are a person's doing, and need no attention.
        Signal::SIGINT | Signal::SIGQUIT | Signal::SIGHUP => killed_by(signal as i32),
        _ => Cause::terminated().with_message(&format!("Ended by {signal}")),
    }
}

fn verdict_of_exit(exit: Exit, after_signal: Option<Signal>, transcript: Option<&Transcript>) -> Verdict {
    let failure = transcript.and_then(|transcript| failure_of_agent(transcript, exit));
    if exit == Exit::SUCCESS && failure.is_none() {
        return Verdict { state: State::Succeeded, cause: None, exit_code: Some(0) };
    }
    if let Some(signal) = after_signal {
        return Verdict::stopped(cause_of_stop_by(signal));
    }

    match exit {
        Exit::SUCCESS => Verdict { state: State::NoResult, cause: failure, exit_code: Some(0) },
        Exit::Signal(signal) => Verdict::failed(Some(killed_by(signal)), -signal),
        Exit::Code(code) => match signal_of_code(code) {
            // An agent ends as a shell would say, but for another program the number may mean anything.
            Some(signal) if transcript.is_some() => Verdict::failed(Some(killed_by(signal)), code.into()),
            _ => Verdict::failed(failure, code.into()),
        },
    }
}

/// The failure that an agent's transcript shows, given how the agent has exited.
fn failure_of_agent(transcript: &Transcript, exit: Exit) -> Option<Cause> {
    let is_success = exit == Exit::SUCCESS;
    // A person who leaves an agent in good order has seen whatever failed in it.
    if is_success && transcript.is_interactive {
        return None;
    }
    if is_success && transcript.failure.is_none() && transcript.breaks_off {
        return Some(Cause::killed().with_message("The agent ended before its last answer"));
    }
    transcript.failure.clone()
}

/// The signal that a shell shows as `code`, if it is one that is sent to end a program.
fn signal_of_code(code: u8) -> Option<i32> {
    let mut signals = TERMINATING.into_iter().chain([Signal::SIGKILL]).map(|signal| signal as i32);
    signals.find(|signal| 128 + signal == i32::from(code))
}

fn killed_by(signal: i32) -> Cause {
    let message = match Signal::try_from(signal) {
        Ok(name) => format!("Ended by {name}"),
        Err(_) => format!("Ended by signal {signal}"),
    };
    Cause::killed().with_message(&message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stop_always_has_a_cause() {
        let kind = |cause| Ending::Stopped(cause).verdict(None).cause.unwrap().kind.to_string();
        assert_eq!([kind(None), kind(Some(Cause::timeout()))], ["killed", "timeout"]);
    }

    #[test]
    fn each_end_has_its_state_cause_and_code() {
        let fine = Transcript::default();
        let failed = Transcript { failure: Some(Cause::auth()), ..Transcript::default() };
        let seen_by_a_person = Transcript { is_interactive: true, ..failed.clone() };
        let cut_short = Transcript { breaks_off: true, ..Transcript::default() };
        let term = Some(Signal::SIGTERM);
        for (exit, after_signal, transcript, expected) in [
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
            let Verdict { state, cause, exit_code } = Ending::Exited { exit, after_signal }.verdict(transcript);
            let cause = cause.map_or("-".to_owned(), |cause| cause.kind.to_string());
            let code = exit_code.map_or("-".to_owned(), |code| code.to_string());
            assert_eq!(format!("{state} {cause} {code}"), expected);
        }
    }
}
