//! A whole thread of Codex with its subagents, as turns.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::LazyLock,
};

use loupe_runs::value::Timestamp;
use regex::bytes::Regex;

use super::{
    Codex,
    format::{self, Event, SessionMeta, Stored, UsageRecord},
    one_request, thread_of,
};
use crate::agents::{Archive, Charge, History, Turn, Variables, history::id_by_time, text_of};

/// The first of these in a line says whether it matters. In a text, the quotes would be escaped.
static MARK: LazyLock<Regex> = LazyLock::new(|| {
    let matter = "session_meta|turn_context|task_started|task_complete|turn_aborted|token_usage_record|token_count";
    Regex::new(&format!(r#""({matter}|UserMessage|user_message|response_item|CommandExecution)""#))
        .expect("it is a valid pattern")
});

impl History for Codex {
    fn home(&self, variables: &Variables) -> Option<PathBuf> {
        variables.folder("CODEX_HOME", ".codex")
    }

    fn folders(&self) -> &'static [&'static str] {
        &["sessions", "archived_sessions"]
    }

    fn session_of(&self, file: &Path, archive: &mut Archive) -> String {
        let meta = meta_of(file, archive);
        meta.root().or(thread_of(file)).map_or_else(|| file.display().to_string(), str::to_owned)
    }

    fn turns(&self, files: &[PathBuf], archive: &mut Archive) -> Vec<Turn> {
        let mut rollouts: Vec<_> = files.iter().map(|file| (meta_of(file, archive), file)).collect();
        rollouts.sort_by_key(|(meta, _)| meta.is_subagent());
        let mut session = Session::default();
        for (meta, file) in rollouts {
            let (root, is_main) = (meta.root().or(thread_of(file)).unwrap_or_default().to_owned(), !meta.is_subagent());
            let mut rollout = Rollout { meta, root, ..Rollout::default() };
            archive.lines(file, |line| rollout.take(line, &mut session));
            rollout.settle_counts(&mut session);
            if is_main {
                session.main_turns = session.turns.len();
            }
        }
        session.into_turns(files.iter().all(|file| !archive.skipped.contains_key(file)))
    }
}

fn meta_of(file: &Path, archive: &mut Archive) -> SessionMeta {
    let line = archive.first_line(file).unwrap_or_default();
    let first = serde_json::from_str(&line).ok().filter(|first: &Stored<'_>| first.r#type == "session_meta");
    first.and_then(|first| serde_json::from_str(first.payload.get()).ok()).unwrap_or_default()
}

#[derive(Default)]
struct Session {
    turns: Vec<Turn>,
    /// Those after so many are known from a subagent alone, so their prompts are not.
    main_turns: usize,
    places: HashMap<String, usize>,
    responses: HashSet<String>,
    /// The turns whose requests are known only from a running count.
    estimated: HashSet<usize>,
}

impl Session {
    fn turn(&mut self, id: String, rollout: &Rollout, at: Timestamp) -> usize {
        *self.places.entry(id).or_insert_with_key(|id| {
            let mut turn = Turn::new(id.clone(), rollout.root.clone(), at);
            (turn.folder, turn.branch) =
                (rollout.meta.cwd.text().map(Into::into), rollout.meta.branch().map(Into::into));
            self.turns.push(turn);
            self.turns.len() - 1
        })
    }

    /// A turn that no prompt began, such as a compaction, is part of the one before it.
    fn into_turns(self, is_all_read: bool) -> Vec<Turn> {
        let (count, mut turns) = (self.turns.len(), Vec::<Turn>::new());
        for (place, mut turn) in self.turns.into_iter().enumerate() {
            turn.spend.is_exact = is_all_read && turn.has_ended && !self.estimated.contains(&place);
            if place + 1 < count && !std::mem::replace(&mut turn.has_ended, true) {
                turn.failure = Some(format::interrupted());
            }
            match turns.last_mut().filter(|_| turn.prompt.is_none() && place < self.main_turns) {
                Some(before) => {
                    before.note_work(turn.ended_at);
                    before.has_ended = turn.has_ended;
                    before.spend.is_exact &= turn.spend.is_exact;
                    before.spend.charges.append(&mut turn.spend.charges);
                }
                None => turns.push(turn),
            }
        }
        turns
    }
}

#[derive(Default)]
struct Rollout {
    meta: SessionMeta,
    root: String,
    /// The place of the turn that is under way.
    place: Option<usize>,
    is_inherited: bool,
    /// An old release marks no turns, and has no usage records.
    marks_turns: bool,
    has_records: bool,
    /// The thread's total at the last count, and the requests of this turn by such counts.
    total: Option<u64>,
    counts: Vec<(Timestamp, Charge)>,
    model: Option<String>,
}

impl Rollout {
    fn take(&mut self, line: &[u8], session: &mut Session) -> Option<()> {
        match MARK.find(line).map(|mark| mark.as_bytes()) {
            None | Some(br#""response_item""# | br#""CommandExecution""#) => return Some(()),
            Some(br#""token_count""#) if self.has_records => return Some(()),
            Some(_) => {}
        }
        let line = text_of(line);
        let line: Stored<'_> = serde_json::from_str(&line).ok()?;
        let (at, payload) = (line.timestamp, line.payload.get());
        match line.r#type {
            "token_usage_record" => {
                let record: UsageRecord = serde_json::from_str(payload).ok()?;
                (self.has_records, self.counts) = (true, Vec::new());
                let charge = one_request(record.model.text().or(self.model.as_deref()), record.usage.tokens());
                if !self.is_inherited && session.responses.insert(record.response_id) {
                    self.add(charge, record.root_turn_id.text(), at, session);
                }
            }
            "event_msg" | "turn_context" => self.take_event(&serde_json::from_str(payload).ok()?, at, session),
            _ => {}
        }
        Some(())
    }

    fn take_event(&mut self, event: &Event, at: Timestamp, session: &mut Session) {
        let (item, is_main) = (event.item.0.as_ref(), !self.meta.is_subagent());
        let is_prompt = event.r#type == "user_message" || item.is_some_and(|item| item.r#type == "UserMessage");
        self.marks_turns |= event.r#type == "task_started";
        if event.r#type == "task_started" || (is_prompt && !self.marks_turns) {
            self.settle_counts(session);
            let turn = event.turn_id.text();
            self.is_inherited = !is_main && format::is_inherited(turn, self.meta.id.text().unwrap_or_default());
            let id = turn.map_or_else(|| id_by_time(&self.root, at), str::to_owned);
            self.place = is_main.then(|| session.turn(id, self, at));
        }
        // A `turn_context` has no type.
        if event.r#type.is_empty() {
            self.model = event.model.text().map(str::to_owned).or(self.model.take());
        }
        if let Some(count) = event.info.0.as_ref().filter(|_| event.r#type == "token_count") {
            let total = count.total_token_usage.tokens().context();
            let before = self.total.replace(total);
            // A count is repeated, and the first of a fork is its parent's last.
            if before.map_or(self.meta.forked_from_id.0.is_none(), |before| before != total) && !self.is_inherited {
                self.counts.push((at, one_request(self.model.as_deref(), count.last_token_usage.tokens())));
            }
        }
        let Some(turn) = self.place.and_then(|place| session.turns.get_mut(place)) else { return };
        match event.r#type.as_str() {
            "task_complete" => (turn.has_ended, turn.failure) = (true, event.error.0.as_ref().map(|it| it.cause())),
            "turn_aborted" => (turn.has_ended, turn.failure) = (true, Some(format::interrupted())),
            _ if is_prompt && turn.prompt.is_none() => {
                turn.note_prompt(event.message.text().or_else(|| item?.text()).unwrap_or_default());
                turn.has_ended = !self.marks_turns;
            }
            _ => return,
        }
        turn.note_work(at);
    }

    fn settle_counts(&mut self, session: &mut Session) {
        for (at, charge) in std::mem::take(&mut self.counts) {
            // The same thread may lie in two files.
            if session.responses.insert(id_by_time(&format!("{:?}", charge.tokens), at)) {
                let place = self.add(charge, None, at, session);
                session.estimated.insert(place);
            }
        }
    }

    /// Returns the place of the turn that the request is part of.
    fn add(&self, charge: Charge, root_turn: Option<&str>, at: Timestamp, session: &mut Session) -> usize {
        let place = match (self.place, root_turn) {
            (Some(place), _) => place,
            (None, Some(id)) => session.turn(id.to_owned(), self, at),
            (None, None) => (session.turns.iter().rposition(|turn| turn.started_at <= at))
                .unwrap_or_else(|| session.turn(id_by_time(&self.root, at), self, at)),
        };
        let turn = &mut session.turns[place];
        turn.note_work(at);
        if !self.meta.is_subagent() {
            turn.model.get_or_insert_with(|| charge.model.clone());
            turn.peak_context = turn.peak_context.max(Some(charge.tokens.context()));
        }
        turn.spend.charges.push(charge);
        place
    }
}
