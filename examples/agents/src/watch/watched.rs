//! One session of a wrapped run: what its files have gained, together with what was printed about it.
//!
//! A session's *fold* is all that its events have said so far. Its *past* is what it held before the run.

use std::{path::Path, sync::Arc};

use loupe_runs::{
    record::CallKind,
    value::{Cause, Timestamp},
};

use super::{
    activity::{Activity, Source},
    window::Window,
};
use crate::{
    Agent, Asked, Charge, Event, Request, SessionReader, Spend, Tokens, Totals, Turn, TurnStart, TurnState,
    fold::{CurrentTurn, Fold},
    model::event::UNKNOWN_MODEL,
    prices::Prices,
    session::Observer,
};

/// The values of `is_new` for an event that is added to a fold.
const OF_THE_RUN: bool = true;
const OF_THE_PAST: bool = false;

/// A session that a [`Watch`](super::Watch) reads.
#[derive(Debug)]
pub(super) struct WatchedSession {
    pub(super) reader: SessionReader,
    /// Whether the run works in this session. Otherwise it is read only for its past, which the run continues from.
    pub(super) belongs_to_run: bool,
    pub(super) printed: PrintedOutput,
    /// The threads of the subagents that the run has started, whose files are looked for.
    subagents: Vec<String>,
    /// A second reader of the same files, which reads their past too, as an import does. It is made on first use.
    import_reader: Option<SessionReader>,
}

/// What the agent has printed about one session.
#[derive(Debug, Default)]
pub(super) struct PrintedOutput {
    /// When the output first named the session.
    pub(super) first_at: Option<Timestamp>,
    requests: Vec<Request>,
    totals: Option<Totals>,
    running_total: Option<Tokens>,
    model: Option<String>,
    has_subagents: bool,
    pub(super) failure: Option<Cause>,
    pub(super) has_succeeded: bool,
}

/// What the run did in one session.
pub(super) struct Work<'a> {
    pub(super) session: &'a WatchedSession,
    /// The run's turns. Their charges have been moved to `spend`.
    pub(super) turns: Vec<Turn>,
    /// The ids that an import would give those turns.
    pub(super) turn_ids: Vec<String>,
    /// Whether the session's files have any of the work. Otherwise it was only printed.
    pub(super) is_stored: bool,
    pub(super) model: Option<String>,
    /// What the run spent, or `None` if that is unknown.
    pub(super) spend: Option<Spend>,
}

/// What the conversation had done before the run.
#[derive(Clone, Copy)]
enum Past<'a> {
    /// No earlier work was found.
    Empty,
    /// The earlier work is in this fold.
    Stored(&'a Fold),
    /// The run resumes a session of which no file was found, so its printed totals include an unknown amount.
    Unknown,
}

impl WatchedSession {
    pub(super) fn new(reader: SessionReader) -> Self {
        Self {
            reader,
            belongs_to_run: false,
            printed: PrintedOutput::default(),
            subagents: Vec::new(),
            import_reader: None,
        }
    }

    pub(super) fn id(&self) -> &str {
        &self.reader.fold.session
    }

    /// Reads what the files of the session and of its subagents have gained.
    pub(super) fn read(&mut self, window: &mut Window, activity: &mut Activity, is_last: bool) {
        self.reader.find_files();
        // Reading a subagent may reveal another.
        loop {
            let subagent_count = self.subagents.len();
            for thread in &self.subagents {
                self.reader.find_files_of(thread);
            }

            let activity = if self.belongs_to_run { Some(&mut *activity) } else { None };
            let mut observer = RunObserver { window, activity, subagents: &mut self.subagents };
            self.reader.read_with(&mut observer, is_last);
            if self.subagents.len() == subagent_count {
                break;
            }
        }
    }

    /// See [`Watch::take_prompts`](super::Watch::take_prompts).
    pub(super) fn take_prompts(&mut self, agent: &Arc<dyn Agent>, prices: &Prices, is_last: bool) -> Vec<Turn> {
        let new_reader = || SessionReader::new(Arc::clone(agent), self.reader.home(), &self.reader.fold.session);
        let reader = self.import_reader.get_or_insert_with(new_reader);
        for file in self.reader.files() {
            reader.add_file(file);
        }

        // No more lines are expected after the last read.
        let is_silent = is_last;
        let mut history = if is_last {
            reader.read_to_the_end();
            reader.history(prices, is_silent)
        } else {
            reader.read();
            reader.changes(prices, is_silent)
        };

        let own_ids = self.reader.fold.new_turn_ids();
        history.turns.retain(|turn| own_ids.contains(&turn.id.as_str()));
        history.turns
    }

    /// What the run did in this session, or `None` if it did nothing. `resumed` is the session that the command line
    /// names.
    pub(super) fn work(&self, asked: &Asked, resumed: Option<&Fold>, prices: &Prices) -> Option<Work<'_>> {
        let stored = &self.reader.fold;
        let turn_ids: Vec<_> = stored.new_turn_ids().into_iter().map(str::to_owned).collect();
        let is_stored = !turn_ids.is_empty() || stored.has_new_requests();
        if !is_stored && self.printed.first_at.is_none() {
            return None;
        }

        let past = match resumed {
            _ if stored.has_past() => Past::Stored(stored),
            Some(resumed) if resumed.has_past() => Past::Stored(resumed),
            _ if asked.goes_on && !is_stored => Past::Unknown,
            _ => Past::Empty,
        };
        let fold = self.fold_with_printed(is_stored, past);

        let mut spend = Spend { charges: Vec::new(), is_exact: true };
        let mut turns = Vec::new();
        // The work is summed up as if no more lines came. An earlier turn counts too if it has new charges.
        let is_silent = true;
        for mut turn in fold.history(&self.reader.inheritance(), prices, is_silent).turns {
            let is_own = turn.is_new && (!is_stored || turn_ids.contains(&turn.id));
            if is_own || !turn.spend.charges.is_empty() {
                spend.is_exact &= turn.spend.is_exact;
                spend.charges.append(&mut turn.spend.charges);
                turns.push(turn);
            }
        }
        let model = turns.iter().rev().find_map(|turn| turn.model.clone());
        let model = model.or_else(|| self.printed.model.clone()).or_else(|| asked.model.clone());

        // Without a charge, the spend is zero only if that is certain. A run that stored nothing may have printed a
        // running total.
        let is_counted = !spend.charges.is_empty() || (spend.is_exact && self.printed.totals.is_some());
        let spend = if is_counted || (is_stored && self.has_spent_nothing(&turns)) {
            Some(spend)
        } else if is_stored {
            None
        } else {
            self.spend_by_running_total(past, model.as_deref())
        };
        Some(Work { session: self, turns, turn_ids, is_stored, model, spend })
    }

    /// Whether stored turns that have no charge really cost nothing. That is unknown if a line was skipped, or if a
    /// turn succeeded with an answer, whose request must then be missing.
    fn has_spent_nothing(&self, turns: &[Turn]) -> bool {
        let has_succeeded_with_answer =
            |turn: &Turn| turn.has_answer && !turn.has_stated_failure && turn.has_ended && turn.failure.is_none();
        self.reader.problems().skipped.is_empty() && !turns.iter().any(has_succeeded_with_answer)
    }

    /// A copy of the session's fold, with what was printed added. The file may lag behind the output, or never be
    /// written.
    fn fold_with_printed(&self, is_stored: bool, past: Past<'_>) -> Fold {
        let mut fold = self.reader.fold.clone();
        let mut current = fold.last_turn_if_new().unwrap_or_default();
        if !is_stored && let Some(at) = self.printed.first_at {
            // No file has the run's turn, so one is made up to hold the printed requests.
            add_baseline(&mut fold, &mut current, past);
            fold.apply(&mut current, Event::TurnStart(TurnStart::new("printed".to_owned(), at)), OF_THE_RUN);
            fold.apply(&mut current, Event::Prompt(String::new()), OF_THE_RUN);
        }

        for request in &self.printed.requests {
            fold.apply(&mut current, Event::Request(request.clone()), OF_THE_RUN);
        }
        if let Some(totals) = &self.printed.totals {
            // If the file has the run's totals already, the printed ones only correct them.
            if fold.has_final_totals() {
                copy_doubts_about_costs(totals, &mut fold);
            } else {
                fold.apply(&mut current, Event::Totals(totals.clone()), OF_THE_RUN);
            }
        }
        fold
    }

    /// What the printed running total has grown by during the run.
    fn spend_by_running_total(&self, past: Past<'_>, model: Option<&str>) -> Option<Spend> {
        let total_before = match past {
            Past::Empty => Tokens::default(),
            Past::Stored(fold) => fold.past_total(),
            Past::Unknown => return None,
        };
        let tokens = self.printed.running_total?.checked_sub(total_before)?;
        let charge = Charge::sum(model.unwrap_or(UNKNOWN_MODEL).to_owned(), tokens);
        // A running total leaves subagents out.
        Some(Spend { charges: vec![charge], is_exact: !self.printed.has_subagents })
    }
}

impl PrintedOutput {
    pub(super) fn apply(&mut self, event: Event) {
        match event {
            Event::Request(request) => {
                // A repeat of the last request replaces it, unless it has less output.
                self.requests.pop_if(|last| last.key == request.key && last.tokens.output <= request.tokens.output);
                self.requests.push(request);
            }
            Event::Totals(totals) => self.totals = Some(totals),
            Event::RunningTotal(tokens) => self.running_total = Some(tokens),
            Event::Model(model) => self.model = Some(model),
            Event::ToolStart(_, call) => self.has_subagents |= call.kind == CallKind::Subagent,
            Event::TurnState(_, TurnState::Failed(cause)) => self.failure = Some(cause),
            Event::TurnState(_, state) => {
                self.failure = None;
                self.has_succeeded = state == TurnState::Succeeded;
            }
            _ => {}
        }
    }
}

/// Tells the fold of a run that has stored nothing which totals its printed totals continue from.
fn add_baseline(fold: &mut Fold, current: &mut CurrentTurn, past: Past<'_>) {
    match past {
        Past::Empty => {}
        Past::Stored(past) => {
            if fold.statements().is_empty()
                && let Some(baseline) = past.statements().iter().rfind(|statement| !statement.is_new)
            {
                // Totals that follow a missing start pay for no turn, and serve only as a baseline.
                fold.apply(&mut CurrentTurn::default(), Event::StartMissing, OF_THE_PAST);
                fold.apply(&mut CurrentTurn::default(), Event::Totals(baseline.totals.clone()), OF_THE_PAST);
            }
        }
        Past::Unknown => fold.apply(current, Event::StartMissing, OF_THE_RUN),
    }
}

/// Corrects the run's stored totals by the `printed` ones, which say for each model whether its cost is made up.
fn copy_doubts_about_costs(printed: &Totals, fold: &mut Fold) {
    for statement in fold.statements_mut().iter_mut().filter(|statement| statement.is_new) {
        for (name, model) in &mut statement.totals.models {
            if let Some(printed_model) = printed.models.get(name) {
                model.is_cost_in_doubt = printed_model.is_cost_in_doubt;
            }
        }
    }
}

/// Picks out the run's events as a session is read, and notes their messages, tool calls and subagents.
struct RunObserver<'a> {
    window: &'a mut Window,
    /// It is `None` for a session that is not known to be the run's.
    activity: Option<&'a mut Activity>,
    subagents: &'a mut Vec<String>,
}

impl Observer for RunObserver<'_> {
    fn past_length(&self, file: &Path) -> u64 {
        self.window.past_length(file)
    }

    fn observe(&mut self, file: &Path, event: &Event) -> bool {
        if !self.window.admit(file, event) {
            return false;
        }
        if let Some(activity) = &mut self.activity {
            activity.apply(Source::Stored, event);
        }
        if let Event::SubagentStarted { thread, .. } = event
            && !self.subagents.contains(thread)
        {
            self.subagents.push(thread.clone());
        }
        true
    }
}
