//! Prices of single requests, sums by model, and files of overrides.

use loupe_runs::{
    record::{TokenCounts, UsageSource},
    value::MicroUsd,
};
use serde_json::json;

use super::*;
use crate::{Service, Spend, Tokens};

/// The built-in prices with `table` over them. Its file begins with a byte order mark, which must be ignored.
fn prices(table: serde_json::Value) -> Prices {
    Prices::with_overrides(format!("\u{feff}{table}").as_bytes()).unwrap()
}

/// Prices for the model `m`, each a round number of millionths of a dollar.
fn made_up() -> Prices {
    prices(json!({ "m": {
        "input_cost_per_token": 1e-6, "output_cost_per_token": 10e-6, "cache_read_input_token_cost": 0.5e-6,
        "cache_creation_input_token_cost": 2e-6, "cache_creation_input_token_cost_above_1hr": 4e-6,
        "input_cost_per_token_above_1k_tokens": 3e-6, "cache_creation_input_token_cost_above_1hr_above_1k_tokens": 8e-6,
        "input_cost_per_token_priority": 2e-6, "output_cost_per_token_priority": 30e-6,
        "provider_specific_entry": { "fast": 6, "us": 1.1 }, "max_tokens": "many",
        "search_context_cost_per_query": { "search_context_size_medium": 0.02 },
    }}))
}

/// A charge of `input` and 11 more tokens, of which 10 are in the prompt. At the `made_up` rates those 11 cost 37
/// millionths of a dollar: 10 for output, 1 for reads, and 6 and 20 for the two kinds of writes.
fn charge(model: &str, input: u64) -> Charge {
    let tokens = Tokens { input, output: 1, cache_read: 2, cache_write: 3, cache_write_1h: 5 };
    Charge { model: model.to_owned(), tokens, ..Charge::default() }
}

/// The list price of a charge, in millionths of a dollar.
fn micros(prices: &Prices, charge: &Charge) -> Option<f64> {
    prices.list_price(charge).map(|price| (price.dollars * 1e7).round() / 10.0)
}

#[test]
fn a_prompt_above_a_size_pays_its_prices_for_every_token() {
    // The prompt has exactly 1,000 tokens. With one more, input and writes for an hour have higher rates.
    assert_eq!(micros(&made_up(), &charge("m", 990)), Some(990.0 + 10.0 + 1.0 + 6.0 + 20.0));
    assert_eq!(micros(&made_up(), &charge("gateway/M", 991)), Some(991.0 * 3.0 + 10.0 + 1.0 + 6.0 + 40.0));
    // A sum of requests pays the lowest rates, whatever its size.
    assert_eq!(micros(&made_up(), &Charge { is_sum: true, ..charge("m", 991) }), Some(991.0 + 37.0));
}

#[test]
fn a_tier_a_region_and_a_search_each_have_their_price() {
    let with = |tier: Option<&str>, region: Option<&str>, searches, input| {
        let service = Service { tier: tier.map(Into::into), region: region.map(Into::into), searches };
        Charge { service, ..charge("m", input) }
    };
    for (charge, expected) in [
        // The plain price is 63 + 37. `fast` multiplies it by 6, `us` by 1.1, and a search adds 20,000.
        (with(None, None, 0, 63), 100.0),
        (with(Some("fast"), None, 0, 63), 600.0),
        (with(Some("fast"), Some("us"), 0, 63), 660.0),
        (with(None, Some("us"), 2, 63), 40_110.0),
        // A rate that `priority` does not list is doubled, as its rate for input is.
        (with(Some("priority"), None, 0, 63), 126.0 + 30.0 + 2.0 * 27.0),
        (with(Some("priority"), None, 0, 1000), 2.0 * (3000.0 + 10.0 + 1.0 + 6.0 + 40.0)),
    ] {
        assert_eq!(micros(&made_up(), &charge), Some(expected), "{charge:?}");
    }
    assert!(made_up().list_price(&with(Some("unheard-of"), None, 0, 1)).unwrap().is_estimate);
}

#[test]
fn the_built_in_table_has_tiers_and_retired_models() {
    let built_in = Prices::default();
    let tiered = |model, tier: &str| {
        let fast = Charge { service: Service { tier: Some(tier.into()), ..Service::default() }, ..charge(model, 1000) };
        let ratio =
            built_in.list_price(&fast).unwrap().dollars / built_in.list_price(&charge(model, 1000)).unwrap().dollars;
        (ratio * 10.0).round() / 10.0
    };
    let of_codex = ["priority", "fast", "flex", "ultrafast"].map(|tier| tiered("gpt-6.1-sol", tier));
    assert_eq!((of_codex, tiered("claude-opus-5-5", "fast")), ([2.0, 2.0, 0.5, 6.0], 2.0));

    for (model, dollars_for_a_million) in [
        ("claude-haiku-4-5@20251001", 1.0),
        ("claude-opus-4-1-20250805", 15.0),
        ("claude-sonnet-4-20250514", 3.0),
        ("claude-3-7-sonnet-20250219", 3.0),
        ("claude-3-5-haiku-20241022", 0.8),
    ] {
        let tokens = Tokens { input: 1000, ..Tokens::default() };
        let price = built_in.list_price(&Charge { tokens, ..charge(model, 0) }).unwrap();
        assert!((price.dollars * 1000.0 - dollars_for_a_million).abs() < 1e-9 && !price.is_estimate, "{model}");
    }
}

#[test]
fn a_new_model_of_a_known_family_is_an_estimate_and_one_of_no_family_has_no_price() {
    let price = |dollars: f64| json!({ "input_cost_per_token": dollars, "output_cost_per_token": dollars });
    let prices = prices(json!({ "gpt-98.9": price(1e-6), "gpt-98.10": price(2e-6), "claude-opus-98": price(0.005) }));
    // Each charge has 100 tokens. A new version costs as much as the newest known one, and 98.10 is after 98.9.
    let usage = |model| prices.usage(&Spend { charges: vec![charge(model, 89)], is_exact: true });
    for (model, source, cost) in [
        ("gpt-98.9", UsageSource::Reported, Some(100)),
        ("gateway/gpt-99", UsageSource::Estimated, Some(200)),
        ("us.anthropic.claude-opus-99-20270101-v1:0", UsageSource::Estimated, Some(500_000)),
        ("unheard-of", UsageSource::Reported, None),
    ] {
        assert_eq!((usage(model).source(), usage(model).cost()), (source, cost.map(MicroUsd::new)), "{model}");
    }

    let spend = Spend { charges: vec![charge("unheard-of", 89)], is_exact: true };
    // An estimate must have a cost, so the most expensive current model stands in.
    let (estimate, stand_ins) = prices.estimate(&spend);
    assert_eq!((estimate.cost(), stand_ins["unheard-of"]), (Some(MicroUsd::new(500_000)), "claude-opus-98"));
}

#[test]
fn each_request_is_priced_alone_and_a_stated_cost_wins_unless_the_user_has_set_the_price() {
    let stated = |model| Charge { cost: Some(0.25), ..charge(model, 600) };
    let charges = vec![charge("m", 600), stated("m"), stated("gpt-5.5"), stated("partly"), charge("partly", 600)];
    let usage = made_up().usage(&Spend { charges, is_exact: true });
    let costs: Vec<_> = usage.models().map(|(name, spent)| (name, spent.cost.map(MicroUsd::get))).collect();
    // The user has priced `m`, so both of its charges cost 600 + 37. One charge of `partly` has no price at all.
    assert_eq!(costs, [("gpt-5.5", Some(250_000)), ("m", Some(2 * 637)), ("partly", None)]);
    assert_eq!(usage.tokens(), TokenCounts::new(3000, 5).cache_read(10).cache_write(40));
}

#[test]
fn no_token_is_lost_where_there_are_more_models_than_a_usage_holds() {
    let charges = (0..30).map(|number| Charge { cost: Some(1.0), ..charge(&number.to_string(), 1) }).collect();
    let usage = Prices::default().usage(&Spend { charges, is_exact: false });
    // A usage holds 20 models, and still has the dollar of each of the 30.
    assert_eq!((usage.models().len(), usage.cost()), (20, Some(MicroUsd::new(30_000_000))));
}

#[test]
fn a_file_changes_only_the_prices_that_it_gives_and_its_unknown_keys_are_named() {
    let own = prices(json!({ "GPT-5.5": { "output_cost_per_token": 0, "cache_read_token_cost": 1e-9 } }));
    let without_output = Charge { tokens: Tokens { output: 0, ..charge("", 100).tokens }, ..charge("gpt-5.5", 0) };
    assert_eq!(micros(&own, &charge("gpt-5.5", 100)), micros(&Prices::default(), &without_output));
    assert_eq!(own.warnings(), [r#"`cache_read_token_cost` of "gpt-5.5" is no known price"#]);
}

#[test]
fn a_bad_file_is_refused_with_its_fault_but_a_published_one_may_have_odd_entries() {
    for (file, fault) in [
        ("[]", "no JSON object"),
        (r#"{"m": {"input": 1}}"#, "no model in it"),
        (r#"{"m": {"input_cost_per_token": "1"}}"#, "`input_cost_per_token` of \"m\""),
        (r#"{"m": {"input_cost_per_token": null, "output_cost_per_token": 0}}"#, "must be a number"),
        (r#"{"m": {"input_cost_per_token": 3, "output_cost_per_token": 15}}"#, "divide a price for a million"),
        (r#"{"m": {"input_cost_per_token": 0, "output_cost": 0}}"#, "needs both"),
    ] {
        assert!(Prices::with_overrides(file.as_bytes()).unwrap_err().to_string().contains(fault), "{file}");
    }
    // A published entry with too high a price, or with none for output, is left out.
    let published = prices(json!({
        "odd": { "litellm_provider": "x", "input_cost_per_token": 0.135, "output_cost_per_token": 0.5 },
        "embeds": { "litellm_provider": "x", "input_cost_per_token": 1e-6 },
        "chats": { "litellm_provider": "x", "input_cost_per_token": 1e-6, "output_cost_per_token": 1e-6, "cost_of_x": 1 },
    }));
    assert_eq!(
        ["odd", "embeds", "chats"].map(|model| micros(&published, &charge(model, 89))),
        [None, None, Some(100.0)]
    );
    assert_eq!(published.warnings(), [""; 0]);
}

#[test]
fn an_installed_table_holds_over_the_built_in_one_until_that_is_newer_and_a_bad_one_changes_nothing() {
    let folder = tempfile::TempDir::new().unwrap();
    let installed = InstalledPrices::at(folder.path().join("prices.json"));
    let entry =
        r#"{"litellm_provider": "x", "mode": "chat", "input_cost_per_token": 0.001, "output_cost_per_token": 0}"#;
    let table = format!(r#"{{"claude-haiku-4-5": {entry}, "brand-new": {entry}}}"#);
    let dollars = |model: &str| {
        let charge =
            Charge { model: model.into(), tokens: Tokens { input: 1000, ..Tokens::default() }, ..Charge::default() };
        installed.load().unwrap().list_price(&charge).map(|price| price.dollars)
    };
    let built = Prices::default().date();
    assert_eq!(dollars("brand-new"), None);

    installed.install(table.as_bytes(), built.plus_seconds(86_400)).unwrap();
    assert!(installed.install(b"<html>", built).is_err());
    assert_eq!([dollars("claude-haiku-4-5"), dollars("brand-new")], [Some(1.0); 2]);
    assert_eq!(installed.load().unwrap().date(), built.plus_seconds(86_400));

    // A table that is older than the built-in one only adds the models that are missing there.
    installed.install(table.as_bytes(), built.plus_seconds(-86_400)).unwrap();
    assert_eq!([dollars("claude-haiku-4-5"), dollars("brand-new")], [Some(0.001), Some(1.0)]);
}

#[test]
fn requests_add_up_to_the_usage_and_a_server_prices_them_as_the_wrapper_does() {
    use loupe_runs::{PriceTable, record::Lane};

    let paid = Some(crate::Paid { at: Timestamp::MIN, lane: Lane::Main, thread: None, id: None });
    let tokens = Tokens { input: 1, output: 1, cache_read: 3, cache_write: 1, cache_write_1h: 7 };
    let service = crate::Service { tier: Some("fast".into()), region: Some("us".into()), searches: 1 };
    let charge = |model: &str| Charge {
        model: model.into(),
        tokens,
        service: service.clone(),
        paid: paid.clone(),
        ..Charge::default()
    };
    let prices = Prices::default();

    let listed = Spend { charges: vec![charge("claude-opus-5-5"); 9], is_exact: true };
    let requests = prices.requests(&listed);
    assert_eq!(requests.iter().map(|request| request.cost).sum::<Option<MicroUsd>>(), prices.usage(&listed).cost());
    assert_eq!(prices.price(&requests[0]), prices.list_price(&listed.charges[0]));

    let newer = &prices.requests(&Spend { charges: vec![charge("claude-opus-9")], is_exact: true })[0];
    assert_eq!(newer.cost, None, "an estimate is the server's to make, and to make again");
    assert!(prices.price(newer).unwrap().is_estimate);
}

#[test]
fn other_makers_models_have_their_prices_and_none_is_free_unless_the_user_says_so() {
    let dollars = |prices: &Prices, model: &str, input: u64| {
        let charge = Charge { model: model.into(), tokens: Tokens { input, ..Tokens::default() }, ..Charge::default() };
        prices.list_price(&charge).map(|price| format!("{:.4}", price.dollars))
    };
    let built_in = Prices::default();
    for (model, input, expected) in [
        // Both models ask more for each token of a larger prompt.
        ("gemini-2.5-pro", 100_000, "0.1250"),
        ("google/gemini-2.5-pro", 300_000, "0.7500"),
        ("qwen3-coder-plus", 10_000, "0.0100"),
        ("qwen3-coder-plus", 100_000, "0.1800"),
    ] {
        assert_eq!(dollars(&built_in, model, input).unwrap(), expected, "{model}");
    }
    for model in ["deepseek-chat", "kimi-k2.5", "glm-4.7", "MiniMax-M2.5", "grok-code-fast-1", "devstral-latest"] {
        assert!(dollars(&built_in, model, 1000).is_some(), "{model}");
    }

    let free = r#""input_cost_per_token": 0, "output_cost_per_token": 0"#;
    let paid = r#""other": {"input_cost_per_token": 1e-6, "output_cost_per_token": 1e-6}"#;
    let published = format!(r#"{{"ollama/llama3": {{"litellm_provider": "ollama", {free}}}, {paid}}}"#);
    assert_eq!(dollars(&Prices::with_overrides(published.as_bytes()).unwrap(), "llama3", 1000), None);
    let own = format!(r#"{{"llama3": {{{free}}}}}"#);
    assert_eq!(dollars(&Prices::with_overrides(own.as_bytes()).unwrap(), "llama3", 1000).unwrap(), "0.0000");
}

/// An entry in which each token costs so many dollars, as a user writes it.
fn flat(dollars: f64) -> serde_json::Value {
    json!({ "input_cost_per_token": dollars, "output_cost_per_token": dollars })
}

/// The same entry as LiteLLM publishes it.
fn published(dollars: f64) -> serde_json::Value {
    json!({ "litellm_provider": "x", "input_cost_per_token": dollars, "output_cost_per_token": dollars })
}

#[test]
fn a_stated_cost_wins_over_a_whole_table_but_not_over_entries_that_the_user_wrote_or_picked() {
    let numbered = |models: u32| (0..models).map(|nth| (nth.to_string(), published(1e-6))).collect();
    let date = json!({ "date": "2999-01-01" });
    for (file, stated_cost_wins) in [
        // A file is a whole table if it has 100 models or a date. An entry written by hand is the user's anyway.
        (numbered(99), false),
        (numbered(100), true),
        (json!({ "_source": date, "0": published(1e-6) }), true),
        (json!({ "_source": date, "0": flat(1e-6) }), false),
    ] {
        let stated = Charge { cost: Some(0.25), ..charge("0", 89) };
        let usage = prices(file.clone()).usage(&Spend { charges: vec![stated], is_exact: true });
        // The stated cost is $0.25. By the file, the 100 tokens cost a millionth of a dollar each.
        let expected = if stated_cost_wins { 250_000 } else { 100 };
        assert_eq!(usage.cost(), Some(MicroUsd::new(expected)), "{file}");
    }
}

#[test]
fn the_edition_changes_with_each_file_of_prices() {
    let edition = |dollars| prices(json!({ "m": flat(dollars) })).edition();
    assert_eq!(edition(1e-6), edition(1e-6));
    assert_ne!(edition(1e-6), edition(2e-6));
    assert_ne!(edition(1e-6), Prices::default().edition());
}

#[test]
fn a_date_a_revision_or_a_size_of_context_after_its_name_makes_no_other_model() {
    for ending in ["-20270101", "@20270101", "-v1:0", "-latest", "[1m]"] {
        assert_eq!(Lineage::of(&format!("claude-opus-5-5{ending}")), Lineage::of("claude-opus-5-5"), "{ending}");
    }
}

#[test]
fn no_old_special_or_other_makers_model_stands_in_for_an_unknown_one() {
    let dearer = flat(0.009);
    let prices = prices(json!({
        "claude-opus-98": flat(0.005), "claude-relic-4": dearer, "gpt-98-pro": dearer, "llama-98": dearer,
    }));
    let spend = Spend { charges: vec![charge("unheard-of", 1)], is_exact: true };
    assert_eq!(prices.estimate(&spend).1["unheard-of"], "claude-opus-98");
}

#[test]
fn a_token_may_cost_from_nothing_to_a_cent() {
    let is_taken = |dollars| Prices::with_overrides(json!({ "m": flat(dollars) }).to_string().as_bytes()).is_ok();
    assert_eq!([-1e-6, 0.0, 0.01, 0.011].map(is_taken), [false, true, true, false]);
}

#[test]
fn a_zero_in_the_table_makes_no_tier_free_or_unpriced() {
    let prices = prices(json!({ "m": {
        "input_cost_per_token": 0, "output_cost_per_token": 10e-6, "output_cost_per_token_priority": 30e-6,
        "provider_specific_entry": { "turbo": 0 },
    }}));
    let in_tier = |tier: &str| {
        let service = Service { tier: Some(tier.into()), ..Service::default() };
        micros(&prices, &Charge { service, ..charge("m", 1) })
    };
    // Only the one token of output has a price. A factor of 0 is ignored.
    assert_eq!([in_tier("priority"), in_tier("turbo")], [Some(30.0), Some(10.0)]);
}

#[test]
fn the_rates_of_a_request_are_those_of_its_size() {
    use loupe_runs::{PriceTable, record::Request};

    let input_rate = |model: &str, input| {
        let tokens = TokenCounts::new(input, 0);
        let request = Request::new(1.try_into().unwrap(), Timestamp::MIN, model.parse().unwrap(), tokens);
        made_up().rates(&request).map(|rates| rates.input)
    };
    assert_eq!(
        [input_rate("m", 1000), input_rate("m", 1001), input_rate("unheard-of", 1)],
        [Some(1e-6), Some(3e-6), None]
    );
}

#[test]
fn a_table_of_the_built_in_ones_day_holds_and_an_entry_written_by_hand_is_installed_too() {
    let folder = tempfile::TempDir::new().unwrap();
    let installed = InstalledPrices::at(folder.path().join("prices.json"));
    let table = json!({ "claude-haiku-4-5": published(7e-6), "own": flat(2e-6) });
    installed.install(table.to_string().as_bytes(), Prices::default().date()).unwrap();

    let loaded = installed.load().unwrap();
    // Each charge has 100 tokens.
    assert_eq!(
        ["claude-haiku-4-5", "own"].map(|model| micros(&loaded, &charge(model, 89))),
        [Some(700.0), Some(200.0)]
    );
}

#[test]
fn a_table_that_cannot_be_read_or_has_over_32_mebibytes_is_refused() {
    let folder = tempfile::TempDir::new().unwrap();
    let installed = InstalledPrices::at(folder.path().to_owned());
    assert!(installed.load().is_err(), "a folder is not a missing table");

    let fault = |bytes| installed.install(&vec![b'x'; bytes], Timestamp::MIN).unwrap_err().to_string();
    assert!(fault(32 << 20).contains("no JSON"));
    assert!(fault((32 << 20) + 1).contains("over 32 MiB"));
}

#[tokio::test]
async fn an_update_downloads_an_address_and_reads_anything_else_as_a_file() {
    let folder = tempfile::TempDir::new().unwrap();
    let installed = InstalledPrices::at(folder.path().join("prices.json"));
    let table = |dollars| json!({ "m": published(dollars) }).to_string().into_bytes();
    let file = folder.path().join("new.json");
    std::fs::write(&file, table(2e-6)).unwrap();

    for (source, expected) in
        [("https://example.test/t", 100.0), ("http://example.test/t", 100.0), (file.to_str().unwrap(), 200.0)]
    {
        // The downloaded table asks 1 millionth for each of the charge's 100 tokens, and the file asks 2.
        let download = async |_: &str| Ok::<_, String>(table(1e-6));
        installed.update(source, Prices::default().date(), download).await.unwrap();
        assert_eq!(micros(&installed.load().unwrap(), &charge("m", 89)), Some(expected), "{source}");
    }
}
