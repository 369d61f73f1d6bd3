//! One session of a wrapped run: what its files have gained, with what was printed of it.

use std::sync::Arc;

use loupe_runs::{
    record::CallKind,
    value::{Cause, Timestamp},
};

use crate::{
    Agent, Asked, Charge, Event, Request, SessionReader, Spend, Tokens, Totals, Turn, TurnStart, TurnState,
    event::UNKNOWN_MODEL,
    fold::{Fold, Place},
    prices::Prices,
};

#[derive(Debug)]
pub(super) struct Watched {
    pub(super) reader: SessionReader,
    /// Otherwise it is read only for its past, which the run goes on from.
    pub(super) is_the_runs: bool,
    pub(super) printed: Printed,
    /// The subagents whose files are to be found.
    pub(super) subagents: Vec<String>,
    /// The same files with their past, once its prompts are asked for.
    pub(super) as_imported: Option<SessionReader>,
}

#[derive(Debug, Default)]
pub(super) struct Printed {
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
pub(super) struct Work {
    pub(super) turns: Vec<Turn>,
    /// The ids that an import would give them.
    pub(super) turn_ids: Vec<String>,
    pub(super) is_stored: bool,
    pub(super) model: Option<String>,
    /// `None` where there is nothing to go by.
    pub(super) spend: Option<Spend>,
}

impl Printed {
    pub(super) fn take(&mut self, event: Event) {
        match event {
            Event::Request(request) => {
                self.requests.pop_if(|last| last.key == request.key && last.tokens.output <= request.tokens.output);
                self.requests.push(request);
            }
            Event::Totals(totals) => self.totals = Some(totals),
            Event::RunningTotal(tokens) => self.running_total = Some(tokens),
            Event::Model(model) => self.model = Some(model),
            Event::ToolStart(_, call) => self.has_subagents |= call.kind == CallKind::Subagent,
            Event::TurnState(_, TurnState::Failed(cause)) => self.failure = Some(cause),
            Event::TurnState(_, state) => (self.failure, self.has_succeeded) = (None, state == TurnState::Succeeded),
            _ => {}
        }
    }
}

impl Watched {
    /// See [`Watch::take_prompts`](super::Watch::take_prompts).
    pub(super) fn take_prompts(&mut self, agent: &Arc<dyn Agent>, prices: &Prices, is_last: bool) -> Vec<Turn> {
        let new_reader = || SessionReader::new(Arc::clone(agent), self.reader.home(), &self.reader.fold.session);
        let reader = self.as_imported.get_or_insert_with(new_reader);
        for file in self.reader.files() {
            reader.add_file(file);
        }
        let mut history = if is_last {
            reader.read_to_the_end();
            reader.history(prices, true)
        } else {
            reader.read();
            reader.changes(prices, false)
        };
        let own = self.reader.fold.new_turn_ids();
        history.turns.retain(|turn| own.contains(&turn.id.as_str()));
        history.turns
    }

    /// `resumed` is the session that the command line names. `None` where the run has done nothing here.
    pub(super) fn work(&self, asked: &Asked, resumed: Option<&Fold>, prices: &Prices) -> Option<Work> {
        let stored = &self.reader.fold;
        let turn_ids: Vec<_> = stored.new_turn_ids().into_iter().map(str::to_owned).collect();
        let is_stored = !turn_ids.is_empty() || stored.has_new_requests();
        if !is_stored && self.printed.first_at.is_none() {
            return None;
        }
        let past = if stored.has_past() { Some(stored) } else { resumed.filter(|resumed| resumed.has_past()) };
        let has_unknown_past = asked.goes_on && past.is_none() && !is_stored;

        let mut fold = stored.clone();
        self.add_printed(&mut fold, is_stored, past, has_unknown_past);
        let mut spend = Spend { charges: Vec::new(), is_exact: true };
        let mut turns = Vec::new();
        for mut turn in fold.history(&self.reader.inheritance(), prices, true).turns {
            let is_own = turn.is_new && (!is_stored || turn_ids.contains(&turn.id));
            if is_own || !turn.spend.charges.is_empty() {
                spend.is_exact &= turn.spend.is_exact;
                spend.charges.append(&mut turn.spend.charges);
                turns.push(turn);
            }
        }
        let model = turns.iter().rev().find_map(|turn| turn.model.clone());
        let model = model.or_else(|| self.printed.model.clone()).or_else(|| asked.model.clone());

        let lacks_usage =
            |turn: &Turn| turn.has_answer && !turn.has_stated_failure && turn.has_ended && turn.failure.is_none();
        let spend = if !spend.charges.is_empty() || (spend.is_exact && self.printed.totals.is_some()) {
            Some(spend)
        } else if is_stored {
            (self.reader.problems().skipped.is_empty() && !turns.iter().any(lacks_usage)).then_some(spend)
        } else if has_unknown_past {
            None
        } else {
            self.spend_by_running_total(past, model.as_deref())
        };
        Some(Work { turns, turn_ids, is_stored, model, spend })
    }

    /// The file may lag behind the output, or not be written at all.
    fn add_printed(&self, fold: &mut Fold, is_stored: bool, past: Option<&Fold>, has_unknown_past: bool) {
        let mut place = fold.latest_new_turn().unwrap_or_default();
        if let (false, Some(at)) = (is_stored, self.printed.first_at) {
            let before = past.and_then(|past| past.stated().iter().rfind(|stated| !stated.is_new));
            if let (Some(before), []) = (before, fold.stated()) {
                fold.take(&mut Place::default(), Event::StartMissing, false);
                fold.take(&mut Place::default(), Event::Totals(before.totals.clone()), false);
            }
            if has_unknown_past {
                fold.take(&mut place, Event::StartMissing, true);
            }
            fold.take(&mut place, Event::TurnStart(TurnStart::new("printed".to_owned(), at)), true);
            fold.take(&mut place, Event::Prompt(String::new()), true);
        }
        for request in &self.printed.requests {
            fold.take(&mut place, Event::Request(request.clone()), true);
        }
        let Some(printed) = &self.printed.totals else { return };
        if !fold.has_final_totals() {
            return fold.take(&mut place, Event::Totals(printed.clone()), true);
        }
        // Printed totals say of each model whether its cost is a price.
        for stated in fold.stated_mut().iter_mut().filter(|stated| stated.is_new) {
            for (name, model) in &mut stated.totals.models {
                model.is_cost_in_doubt =
                    printed.models.get(name).map_or(model.is_cost_in_doubt, |it| it.is_cost_in_doubt);
            }
        }
    }

    fn spend_by_running_total(&self, past: Option<&Fold>, model: Option<&str>) -> Option<Spend> {
        let before = past.and_then(Fold::past_total).unwrap_or_default();
        let tokens = self.printed.running_total?.checked_sub(before)?;
        let charge =
            Charge { model: model.unwrap_or(UNKNOWN_MODEL).to_owned(), tokens, is_sum: true, ..Charge::default() };
        Some(Spend { charges: vec![charge], is_exact: !self.printed.has_subagents })
    }
}
