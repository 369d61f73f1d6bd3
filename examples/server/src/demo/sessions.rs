//! Made-up people at their terminals. Each has one habit that costs money, so that every finding shows.

use anyhow::Result;
use fastrand::Rng;
use loupe_runs::{
    record::{Lane, Request, TokenCounts},
    report::{ImportedRun, StateReport},
    value::{ExitCode, Labels, Output, State, Subject, SubjectId, Timestamp},
};

use super::{
    cast::{self, LARGE, MEDIUM, Model, SMALL},
    job::TOPICS,
    script::{DAY, HOUR, MINUTE, Script, Step},
};

/// Enough for two digests, and for a usual day.
const DAYS: i64 = 35;
/// The day, counted back from today, on which one session runs away.
const DEAR_DAY: i64 = 8;
const PROMPTS: [&str; 6] = ["Look into", "Write tests for", "Simplify", "Find the bug in", "Document", "Speed up"];

#[derive(Clone, Copy, PartialEq)]
enum Habit {
    TakesBreaks,
    NeverCompacts,
    SwitchesModels,
    Hurries,
}

const PEOPLE: [(&str, &str, &str, Habit); 4] = [
    ("demo-user-1", "demo/shop", "claude-code", Habit::TakesBreaks),
    ("demo-user-2", "demo/billing", "claude-code", Habit::NeverCompacts),
    ("demo-user-3", "demo/docs", "claude-code", Habit::SwitchesModels),
    ("demo-user-4", "demo/shop", "codex", Habit::Hurries),
];

/// A session as it goes on.
struct Session {
    id: SubjectId,
    labels: Labels,
    harness: &'static str,
    topic: &'static str,
    habit: Habit,
    model: &'static Model,
    now: Timestamp,
    /// The tokens of the main conversation.
    context: u64,
    /// Whether the next request finds no cache.
    is_cold: bool,
    /// Those of the present prompt.
    requests: Vec<Request>,
    rng: Rng,
}

pub(super) fn write(script: &mut Script) -> Result<()> {
    let today = script.now.unix_seconds().div_euclid(DAY);
    for day in today - DAYS..=today {
        // 1970 began on a Thursday.
        let is_weekend = matches!(day.rem_euclid(7), 2 | 3);
        for (user, repo, harness, habit) in PEOPLE {
            let runs_away = today - day == DEAR_DAY && habit == Habit::NeverCompacts;
            if !runs_away && script.rng.u8(..10) >= if is_weekend { 1 } else { 8 } {
                continue;
            }
            let mut rng = script.rng.fork();
            let mut labels = Labels::new();
            let branch = if rng.bool() { "main".to_owned() } else { format!("feature-{}", rng.u8(1..30)) };
            for (key, value) in [("user", user), ("repo", repo), ("branch", &branch), ("source", "import")] {
                labels.insert(key.parse()?, value.parse()?)?;
            }
            let prompts = if runs_away { 14 } else { rng.usize(2..6) };
            let session = Session {
                id: cast::id(&mut rng),
                labels,
                harness,
                topic: TOPICS[rng.usize(..TOPICS.len())],
                habit,
                model: if habit == Habit::SwitchesModels { &MEDIUM } else { &LARGE },
                now: Timestamp::from_unix_seconds(day * DAY + rng.i64(8 * HOUR..15 * HOUR)),
                context: 18_000,
                is_cold: true,
                requests: Vec::new(),
                rng,
            };
            session.play(script, prompts)?;
        }
    }
    Ok(())
}

impl Session {
    fn play(mut self, script: &mut Script, prompts: usize) -> Result<()> {
        for _ in 0..prompts {
            let started_at = self.now;
            self.work()?;
            if self.now > script.now {
                break;
            }
            let run = self.run(started_at)?;
            script.add(self.now, Step::Import(Box::new(run)));
            self.between_prompts();
        }
        Ok(())
    }

    /// The requests of one prompt.
    fn work(&mut self) -> Result<()> {
        let compacts_at = if self.habit == Habit::NeverCompacts { 700_000 } else { 160_000 };
        for _ in 0..self.rng.usize(8..40) {
            if self.context > compacts_at {
                self.pay(Lane::Compaction, self.model, TokenCounts::new(300, 6000).cache_read(self.context))?;
                self.context = 24_000;
                self.is_cold = true;
            }
            let read = if self.is_cold { 0 } else { self.context };
            self.context += self.rng.u64(400..4000);
            // Now and then a tool changes the start of the prompt.
            self.is_cold = self.rng.u8(..200) == 0;
            let tokens = TokenCounts::new(self.rng.u64(2..40), self.rng.u64(80..900));
            self.pay(Lane::Main, self.model, tokens.cache_read(read).cache_write(self.context - read))?;

            if self.rng.u8(..40) == 0 {
                for step in 0..self.rng.u64(4..12) {
                    let tokens = TokenCounts::new(10, self.rng.u64(80..600)).cache_read(step * 9000).cache_write(9000);
                    self.pay(Lane::Subagent, &SMALL, tokens)?;
                }
            }
        }
        Ok(())
    }

    fn pay(&mut self, lane: Lane, model: &Model, tokens: TokenCounts) -> Result<()> {
        self.now = self.now.plus_seconds(self.rng.i64(3..20));
        let mut request =
            Request::new((self.requests.len() as i64 + 1).try_into()?, self.now, model.name.parse()?, tokens);
        request.lane = lane;
        if self.habit == Habit::Hurries && lane == Lane::Main {
            request.tier = Some("priority".parse()?);
        }
        self.requests.push(request);
        Ok(())
    }

    fn between_prompts(&mut self) {
        let takes_a_break = self.rng.u8(..10) < if self.habit == Habit::TakesBreaks { 8 } else { 2 };
        let pause = if takes_a_break { self.rng.i64(8 * MINUTE..50 * MINUTE) } else { self.rng.i64(10..3 * MINUTE) };
        self.now = self.now.plus_seconds(pause);
        self.is_cold |= takes_a_break;
        if self.habit == Habit::SwitchesModels && self.rng.u8(..3) > 0 {
            self.model = if self.model.name == LARGE.name { &MEDIUM } else { &LARGE };
            self.is_cold = true;
        }
    }

    fn run(&mut self, started_at: Timestamp) -> Result<ImportedRun> {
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
        Ok(ImportedRun::new(cast::id(&mut self.rng), report.build()?)?
            .with_requests(std::mem::take(&mut self.requests)))
    }
}
