//! Made-up people at their terminals. Each has one habit that costs money, so that every finding shows.

use anyhow::Result;
use fastrand::Rng;
use loupe_runs::{
    record::{Lane, Request, TokenCounts},
    report::{ImportedRun, StateReport},
    value::{ExitCode, Labels, Output, State, Subject, SubjectId, Timestamp},
};

use super::{
    DAY, HOUR, MINUTE,
    models::{LARGE, MEDIUM, Model, SMALL},
    random::{self, chance},
    run::TOPICS,
    script::{Script, Step},
};

/// So many days are enough for two digests, and to tell what a usual day costs.
const DAYS: i64 = 35;
/// The day, counted back from today, on which one session runs away.
const RUNAWAY_DAY: i64 = 8;
const PROMPTS: [&str; 6] = ["Look into", "Write tests for", "Simplify", "Find the bug in", "Document", "Speed up"];

#[derive(Clone, Copy, PartialEq)]
enum Habit {
    TakesBreaks,
    NeverCompacts,
    SwitchesModels,
    Hurries,
}

struct Person {
    user: &'static str,
    repo: &'static str,
    harness: &'static str,
    habit: Habit,
}

const PEOPLE: [Person; 4] = [
    Person { user: "demo-user-1", repo: "demo/shop", harness: "claude-code", habit: Habit::TakesBreaks },
    Person { user: "demo-user-2", repo: "demo/billing", harness: "claude-code", habit: Habit::NeverCompacts },
    Person { user: "demo-user-3", repo: "demo/docs", harness: "claude-code", habit: Habit::SwitchesModels },
    Person { user: "demo-user-4", repo: "demo/shop", harness: "codex", habit: Habit::Hurries },
];

pub(super) fn write(script: &mut Script) -> Result<()> {
    let today = script.now.unix_seconds().div_euclid(DAY);
    for day in today - DAYS..=today {
        // 1970 began on a Thursday.
        let is_weekend = matches!(day.rem_euclid(7), 2 | 3);
        let working_days_in_ten = if is_weekend { 1 } else { 8 };
        for person in &PEOPLE {
            let runs_away = today - day == RUNAWAY_DAY && person.habit == Habit::NeverCompacts;
            if runs_away || chance(&mut script.rng, working_days_in_ten, 10) {
                let mut rng = script.rng.fork();
                let labels = labels_of(person, &mut rng)?;
                let prompts = if runs_away { 14 } else { rng.usize(2..6) };
                AgentSession::new(person, labels, day, rng).play(script, prompts)?;
            }
        }
    }
    Ok(())
}

fn labels_of(person: &Person, rng: &mut Rng) -> Result<Labels> {
    let branch = if rng.bool() { "main".to_owned() } else { format!("feature-{}", rng.u8(1..30)) };
    let mut labels = Labels::new();
    for (key, value) in [("user", person.user), ("repo", person.repo), ("branch", &branch), ("source", "import")] {
        labels.insert(key.parse()?, value.parse()?)?;
    }
    Ok(labels)
}

/// A person's session with an agent, as it goes on.
struct AgentSession {
    id: SubjectId,
    labels: Labels,
    harness: &'static str,
    topic: &'static str,
    habit: Habit,
    model: &'static Model,
    now: Timestamp,
    /// The length of the main conversation.
    context_tokens: u64,
    /// Whether the next request finds no cache.
    is_cache_cold: bool,
    /// The requests of the present prompt.
    requests: Vec<Request>,
    rng: Rng,
}

impl AgentSession {
    /// A session that begins in the working hours of `day`, which is counted from 1970.
    fn new(person: &Person, labels: Labels, day: i64, mut rng: Rng) -> Self {
        Self {
            id: random::id(&mut rng),
            labels,
            harness: person.harness,
            topic: TOPICS[rng.usize(..TOPICS.len())].name,
            habit: person.habit,
            model: if person.habit == Habit::SwitchesModels { &MEDIUM } else { &LARGE },
            now: Timestamp::from_unix_seconds(day * DAY + rng.i64(8 * HOUR..15 * HOUR)),
            context_tokens: 18_000,
            is_cache_cold: true,
            requests: Vec::new(),
            rng,
        }
    }

    /// Adds one imported run to `script` for each of so many prompts, as far as they end in the past.
    fn play(mut self, script: &mut Script, prompts: usize) -> Result<()> {
        for _ in 0..prompts {
            let started_at = self.now;
            self.answer_prompt()?;
            if self.now > script.now {
                break;
            }
            let run = self.take_run(started_at)?;
            script.add(self.now, Step::Import(Box::new(run)));
            self.wait_for_next_prompt();
        }
        Ok(())
    }

    /// Makes the requests of one prompt.
    fn answer_prompt(&mut self) -> Result<()> {
        let compacts_at = if self.habit == Habit::NeverCompacts { 700_000 } else { 160_000 };
        for _ in 0..self.rng.usize(8..40) {
            if self.context_tokens > compacts_at {
                self.compact()?;
            }
            self.continue_conversation()?;
            if chance(&mut self.rng, 1, 40) {
                self.run_subagent()?;
            }
        }
        Ok(())
    }

    fn compact(&mut self) -> Result<()> {
        self.request(Lane::Compaction, self.model, TokenCounts::new(300, 6000).cache_read(self.context_tokens))?;
        self.context_tokens = 24_000;
        self.is_cache_cold = true;
        Ok(())
    }

    fn continue_conversation(&mut self) -> Result<()> {
        let cached = if self.is_cache_cold { 0 } else { self.context_tokens };
        self.context_tokens += self.rng.u64(400..4000);
        // Now and then a tool changes the start of the prompt.
        self.is_cache_cold = chance(&mut self.rng, 1, 200);
        let tokens = TokenCounts::new(self.rng.u64(2..40), self.rng.u64(80..900));
        self.request(Lane::Main, self.model, tokens.cache_read(cached).cache_write(self.context_tokens - cached))
    }

    fn run_subagent(&mut self) -> Result<()> {
        for step in 0..self.rng.u64(4..12) {
            let tokens = TokenCounts::new(10, self.rng.u64(80..600)).cache_read(step * 9000).cache_write(9000);
            self.request(Lane::Subagent, &SMALL, tokens)?;
        }
        Ok(())
    }

    /// Makes one request, a few seconds after the last.
    fn request(&mut self, lane: Lane, model: &Model, tokens: TokenCounts) -> Result<()> {
        self.now = self.now.plus_seconds(self.rng.i64(3..20));
        let number = self.requests.len() as i64 + 1;
        let mut request = Request::new(number.try_into()?, self.now, model.name.parse()?, tokens);
        request.lane = lane;
        if self.habit == Habit::Hurries && lane == Lane::Main {
            request.tier = Some("priority".parse()?);
        }
        self.requests.push(request);
        Ok(())
    }

    fn wait_for_next_prompt(&mut self) {
        let breaks_in_ten = if self.habit == Habit::TakesBreaks { 8 } else { 2 };
        if chance(&mut self.rng, breaks_in_ten, 10) {
            self.now = self.now.plus_seconds(self.rng.i64(8 * MINUTE..50 * MINUTE));
            self.is_cache_cold = true;
        } else {
            self.now = self.now.plus_seconds(self.rng.i64(10..3 * MINUTE));
        }

        let keeps_model = self.habit != Habit::SwitchesModels || chance(&mut self.rng, 1, 3);
        if !keeps_model {
            self.model = if self.model.name == LARGE.name { &MEDIUM } else { &LARGE };
            self.is_cache_cold = true;
        }
    }

    /// The run of the prompt that has just been answered. It takes the prompt's requests out of the session.
    fn take_run(&mut self, started_at: Timestamp) -> Result<ImportedRun> {
        let subject = Subject::new("session".parse()?, self.id, None)?;
        let title = format!("{} the {}", PROMPTS[self.rng.usize(..PROMPTS.len())], self.topic);
        let report = StateReport::builder(ImportedRun::BRIDGE, subject, State::Succeeded, self.now)
            .title(title.parse()?)
            .labels(&self.labels)
            .work_kind("agent".parse()?)
            .harness(self.harness.parse()?)
            .harness_session(self.id.to_string().parse()?)
            .model(self.model.name.parse()?)
            .started_at(started_at)
            .ended_at(self.now)
            .exit_code(ExitCode::SUCCESS)
            .output(Output::default());
        let run = ImportedRun::new(random::id(&mut self.rng), report.build()?)?;
        Ok(run.with_requests(std::mem::take(&mut self.requests)))
    }
}
