//! The commands other than `serve`: on a store, or through a running server.

use std::{io::Write, path::Path, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use loupe_runs::{store::CopyError, value::AccountId};
use loupe_runs_redb::{OpenError, OpenErrorKind};
use reqwest::{Method, Response, StatusCode, Url};
use serde_json::Value;

use crate::{
    app::App,
    cli::{ConfigFile, Target},
    config::Config,
    export,
    storage::Storage,
    task::Task,
    token, webhook,
};

pub(crate) async fn run_task(task: Task, target: Target) -> Result<()> {
    let count = match &target.url {
        Some(url) => {
            let _bar = progress("{spinner} waiting for the server, {elapsed}");
            let answer: Value =
                ask(&target, url, Method::POST, &format!("tasks/{}", task.name())).await?.json().await?;
            answer["count"].as_u64().context("the answer holds no count; is --url a loupe-runs server?")?
        }
        None => {
            let app = open(&target, Storage::open_existing).await?;
            let bar = progress(&format!("{{spinner}} {{human_pos}} {}, {{elapsed}}", task.counted()));
            task.run(&app, |count| bar.set_position(count)).await?
        }
    };
    println!("{}: {count}", task.counted());
    Ok(())
}

pub(crate) async fn export(account: &str, file: &Path, target: Target) -> Result<()> {
    let name = file.display();
    ensure!(!file.exists(), "{name} exists already; choose another name");
    // The file gets its name only when it is whole.
    let folder = file.parent().unwrap_or(Path::new(""));
    let draft =
        tempfile::NamedTempFile::new_in(folder).map_err(|cause| anyhow!("cannot write {name}: {}", cause.kind()))?;
    let bar = progress("{spinner} {bytes} written, {elapsed}");
    let mut sink = bar.wrap_write(draft.reopen()?);
    if let Some(url) = &target.url {
        let account: AccountId = account.trim().parse().context("with --url, the account is given by its id")?;
        let mut answer = ask(&target, url, Method::GET, &format!("accounts/{account}/export")).await?;
        while let Some(chunk) = answer.chunk().await.context("the export broke off; see the server's log")? {
            sink.write_all(&chunk)?;
        }
    } else {
        let app = open(&target, Storage::read).await?;
        export::write(app.export(app.config.account(account)?).await?, sink).await??;
    }
    draft.persist_noclobber(file).with_context(|| format!("cannot write {name}"))?.sync_all()?;
    bar.finish_and_clear();
    println!("wrote {name}");
    Ok(())
}

pub(crate) async fn copy(from: &str, to: &str) -> Result<()> {
    let (from, to) = (Storage::read(from).await?, Storage::open(to).await?);
    let bar = progress("{spinner} {human_pos} records copied, {elapsed}");
    let count = match loupe_runs::store::copy(&*from.store, &*to.store, |count| bar.set_position(count)).await {
        Ok(count) => count,
        Err(error @ CopyError::TargetNotEmpty(_)) => bail!("{error}; give a new file or an empty database"),
        Err(error) => {
            bail!("{error}; the target holds only a part and will not open, so delete it before you try again")
        }
    };
    bar.finish_and_clear();
    println!("records copied: {count}");
    Ok(())
}

pub(crate) async fn check(store: &str) -> Result<()> {
    let storage = Storage::read(store).await?;
    let (bar, mut faults) = (progress("{spinner} {human_pos} records checked, {elapsed}"), 0_u64);
    let damage = |fault| {
        faults += 1;
        bar.suspend(|| eprintln!("{}", crate::telemetry::one_line(&anyhow::Error::from(fault))));
    };
    let count = loupe_runs::store::check(&*storage.store, damage, |count| bar.set_position(count)).await?;
    bar.finish_and_clear();
    ensure!(faults == 0, "the store is damaged (faults: {faults}, sound records: {count}); restore it from a backup");
    println!("records checked: {count}; the store is sound");
    Ok(())
}

pub(crate) fn new_token(scopes: &[String], account: Option<&str>, file: &ConfigFile) -> Result<()> {
    let account = match account {
        Some(named) => named.parse().or_else(|_| Config::load(file.path())?.account(named))?.to_string(),
        None if file.is_yet_to_be_written() => "<the id of an account>".to_owned(),
        None => match &Config::load(file.path())?.accounts[..] {
            [only] => only.id.to_string(),
            _ => bail!("the config has not just one account; say whose the token is with --account"),
        },
    };
    let (token, entry) = token::generate(account, scopes)?;
    println!("The token, which is not kept anywhere:\n\n{token}\n");
    print!("Add these lines to {} and restart the server:\n\n{entry}", file.path().display());
    Ok(())
}

async fn open(target: &Target, how: impl AsyncFn(&str) -> Result<Storage>) -> Result<Arc<App>> {
    let config = Config::load(target.data.config.path())?;
    let storage = how(&target.data.store).await;
    let storage = storage.map_err(|cause| match cause.downcast_ref().map(OpenError::kind) {
        Some(OpenErrorKind::Held) => anyhow!("{cause}, or go through it with --url and --token"),
        _ => cause,
    })?;
    Ok(App::new(config, &storage))
}

/// Calls the operating route `/admin/{route}`.
async fn ask(target: &Target, url: &Url, method: Method, route: &str) -> Result<Response> {
    ensure!(["http", "https"].contains(&url.scheme()), "--url must start with http:// or https://");
    let address = format!("{}/admin/{route}", url.as_str().trim_end_matches('/'));
    let token = target.token.as_deref().unwrap_or_default().trim();
    let request = webhook::http_client(url).build()?.request(method, address).bearer_auth(token);
    let answer = request.send().await.map_err(reqwest::Error::without_url).context("no server answers at --url")?;
    match answer.status() {
        StatusCode::OK => Ok(answer),
        StatusCode::UNAUTHORIZED => bail!("the server does not know the token; check --token"),
        StatusCode::FORBIDDEN => bail!("the token lacks the scope `admin`; make one with `token new --scope admin`"),
        status => {
            let problem: Value = answer.json().await.unwrap_or_default();
            bail!("the server answered {status}: {}", problem["detail"].as_str().unwrap_or("check --url"))
        }
    }
}

/// A live count on a terminal, and nothing elsewhere. A store keeps no totals, so there is no percentage.
fn progress(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are fixed");
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}
