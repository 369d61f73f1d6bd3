//! Sessions, savings and the digest.

use loupe_runs::{Price, PriceTable, Rates, record::Request, report::RequestBatch};

use super::*;

/// A million tokens of any model but `local` cost $10, and a tenth of that from the cache.
struct TenDollars;

impl PriceTable for TenDollars {
    fn price(&self, request: &Request) -> Option<Price> {
        Some(Price::listed(self.rates(request)?.dollars(request.tokens, request.cache_write_1h)))
    }

    fn rates(&self, request: &Request) -> Option<Rates> {
        let mut rates = Rates::new(1e-5, 1e-5);
        rates.cache_read = 1e-6;
        (request.model.as_str() != "local").then_some(rates)
    }
}

/// A run of the session `name` whose second request rebuilds a cache of 100,000 tokens, for $1.10 in all.
async fn session_with_a_switch(site: &Site, name: &str) {
    drop(site.runs.clone().with_prices(TenDollars));
    let mut labels = Labels::new();
    labels.insert("repo".parse().unwrap(), MARKUP.parse().unwrap()).unwrap();
    let report = site.report(State::Stopped).harness_session(name.parse().unwrap()).labels(&labels);
    let (_, key) = site.run(report).await;
    let request = |seq, model, read, written| {
        json!({
            "seq": seq, "at": site.runs.now(), "model": model, "inputTokens": 0, "outputTokens": 0,
            "cacheReadTokens": read, "cacheWriteTokens": written,
        })
    };
    let batch =
        json!({ "bridgeId": site.bridge, "requests": [request(1, "a", 100_000, 0), request(2, MARKUP, 0, 100_000)] });
    let batch = RequestBatch::from_json(batch.to_string().as_bytes()).unwrap();
    site.runs.reports().requests(&site.project, key, &batch).await.unwrap();
}

/// The first link of `page` that holds `part`, as a path below the project.
fn link(site: &Site, page: &Answer, part: &str) -> String {
    let link = page.attributes("href").into_iter().find(|link| link.contains(part)).unwrap();
    link.replace("&#38;", "&").strip_prefix(&site.base).unwrap().to_owned()
}

#[tokio::test]
async fn the_sum_of_sessions_is_a_lower_bound_where_one_has_no_usage() {
    let site = Site::new().await;
    session_with_a_switch(&site, "priced").await;
    assert!(site.page("/sessions").await.body.contains("1 session, for $1.10"));

    site.run(site.report(State::Stopped).harness_session("silent".parse().unwrap())).await;
    assert!(site.page("/sessions").await.body.contains(", for ≥\u{a0}$1.10"));
}

#[tokio::test]
async fn a_bar_of_spend_leads_to_its_sessions_and_those_to_the_cause() {
    let site = Site::new().await;
    for (day, sessions) in [(1, 1), (2, 1), (3, 1), (4, 3)] {
        site.clock.advance_seconds(86_400);
        for index in 0..sessions {
            session_with_a_switch(&site, &format!("s{day}-{index}")).await;
        }
    }
    let spend = site.page("/spend?state=stopped").await;
    assert!(spend.body.contains("That is 3.0 times the $1.10 of a usual working day."));

    let day = link(&site, &spend, "sessions?state=stopped&#38;from=2026-09-17&#38;to=2026-09-18");
    let sessions = site.page(&day).await;
    assert!(sessions.body.contains("3 sessions, for $3.30") && sessions.body.contains("Most above the usual"));
    let session = site.page(&link(&site, &sessions, "/sessions/s4-")).await;
    assert!(session.body.contains("$1.10: 82% rebuilt the cache after 1 change of model."));
    assert_eq!(session.attributes("data-mark"), ["model-switch"]);

    site.clock.advance_seconds(7 * 86_400);
    let digest = site.page("/digest").await;
    assert!(digest.body.contains("The week from 14 Sep 2026 cost $6.60"));
    assert!(site.page(&link(&site, &digest, "label=repo")).await.body.contains("6 sessions"));
    for page in
        [spend, sessions, session, digest, site.page("/savings").await, site.page("/spend?groupBy=session").await]
    {
        assert!(!page.body.contains("<script>"));
    }
}

#[tokio::test]
async fn savings_reprice_by_their_form_and_name_a_model_with_no_prices() {
    let site = Site::new().await;
    assert!(site.page("/savings").await.body.contains("No spend here"));
    session_with_a_switch(&site, "s").await;
    let page = site.page("/savings?fromModel=a&toModel=b").await.body;
    assert!(page.contains("Cache rebuilt after a model switch") && page.contains("would cost $0.10 in place of $0.10"));
    assert!(site.page("/savings?asModel=a:local").await.body.contains("no prices for local"));
    assert_eq!(site.get("owner", "/savings?asModel=a", &[]).await.status, StatusCode::UNPROCESSABLE_ENTITY);
    assert_eq!(site.get("owner", "/sessions/other", &[]).await.status, StatusCode::NOT_FOUND);
    assert!(site.page("/savings?format=csv").await.body.contains("finding,model-switch,0.900000,1,"));
    assert_eq!(site.page("/sessions?format=csv").await.body.lines().count(), 2);
}

#[tokio::test]
async fn the_main_conversation_has_one_colour_on_every_page() {
    let site = Site::new().await;
    session_with_a_switch(&site, "s").await;
    let run = link(&site, &site.page("/sessions/s").await, "/worker-runs/");
    for path in [run.trim_end_matches("#requests"), "/sessions/s", "/savings"] {
        assert!(site.page(path).await.body.contains("tone-accent\">Main conversation"), "{path}");
    }
}

#[tokio::test]
async fn a_budget_for_each_value_shows_each_and_its_forecast() {
    let site = Site::new().await;
    session_with_a_switch(&site, "s").await;
    let form = "_csrf_token=csrf-owner&name=each&limitUsd=2&period=month&action=alert&per=Repo";
    assert_eq!(site.post("owner", "/budgets", form).await.status, StatusCode::SEE_OTHER);
    let page = site.page("/budgets").await.body;
    assert!(page.contains("holds for each repo") && !page.contains("<script>"));
    assert!(
        page.contains("comes to about $2.66 this month") && page.contains("meets its limit around 23 Sep"),
        "{page}"
    );
}

#[tokio::test]
async fn a_silent_person_is_marked_and_leads_to_their_sessions() {
    let site = Site::new().await;
    assert!(site.page("/people").await.body.contains("No people yet"));
    let mut labels = Labels::new();
    labels.insert("user".parse().unwrap(), MARKUP.parse().unwrap()).unwrap();
    site.run(site.report(State::Stopped).harness_session("s1".parse().unwrap()).labels(&labels)).await;
    assert!(!site.page("/people").await.body.contains(">Silent<"));

    site.clock.advance_seconds(8 * 86_400);
    let people = site.page("/people").await;
    let digest = site.page("/digest").await;
    assert!(people.body.contains(">Silent<") && digest.body.contains("Not heard for a week"));
    assert!(!people.body.contains("<script>") && !digest.body.contains("<script>"));
    assert!(site.page(&link(&site, &people, "label=user")).await.body.contains("1 session"));
}
