//! `ui`.

use std::{
    env,
    ffi::OsStr,
    future::pending,
    io::{self, Write},
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;
use tokio::time::sleep;

use super::{Agents, connection, import, local};
use crate::{
    import::{Import, follower},
    job::Exit,
    ledger::Ledger,
    notice,
    table::print,
};

const RETRY_AFTER: Duration = Duration::from_secs(10);

/// Open the pages in a browser
///
/// Those of the local store are served on the loopback address until Ctrl-C, and follow the agents' files. The first line
/// on stdout is a link that signs in once.
#[derive(clap::Args)]
#[group(id = "ui")]
pub(super) struct Options {
    /// Only print the link
    #[arg(long)]
    no_open: bool,

    /// The port to listen on [default: any that is free]
    #[arg(long, value_name = "PORT")]
    port: Option<u16>,
}

pub(super) async fn ui(options: Options, connection: &connection::Options, agents: Agents) -> Result<Exit> {
    let ledger = local::ledger(connection, agents).await?;
    let Some(store) = ledger.courier.client.local_store() else { return show_server(&options, &ledger).await };
    let [printed, for_the_browser] = store.serve_pages(options.port.unwrap_or(0)).await?;
    let serve = async {
        // Only now, when a signal ends it in good order.
        if let Err(cause) = print(&format!("{printed}\n")) {
            return cause.into();
        }
        notice::say(format_args!("serving the pages of {} until Ctrl-C; the link signs in once", ledger.source));
        let _page = if options.no_open { None } else { open_privately(&for_the_browser).map_err(say_not_opened).ok() };
        if connection.demo {
            return pending().await;
        }
        loop {
            let Err(failure) = follow(connection, &ledger, agents).await;
            notice::warn(format_args!("new sessions do not show, since {failure:#}"));
            sleep(RETRY_AFTER).await;
        }
    };
    import::until_stopped(serve).await?;
    Ok(Exit::Code(0))
}

async fn follow(connection: &connection::Options, ledger: &Ledger, agents: Agents) -> Result<std::convert::Infallible> {
    let setting = local::setting(connection, agents)?;
    let mut scope = import::Options::default().scope(&setting)?;
    scope.follows = true;
    let memory = follower::connect(&ledger.courier, &setting, &scope).await?;
    let mut import = Import::new(&scope, &setting, Some(&ledger.courier), memory)?;
    Err(follower::follow(&mut import, &setting, &scope, None).await)
}

async fn show_server(options: &Options, ledger: &Ledger) -> Result<Exit> {
    ledger.courier.project_id().await?;
    ledger.courier.look_for_pages().await;
    let page = ledger.courier.page("spend").with_context(|| format!("{} has no pages", ledger.source))?;
    print(&format!("{page}\n"))?;
    notice::say(format_args!("these are the pages of {}. For the local store's, add --local", ledger.source));
    if !options.no_open {
        open(page.as_ref()).unwrap_or_else(say_not_opened);
    }
    Ok(Exit::Code(0))
}

/// Every user of the machine can read a command line. So the browser is given a file that only this user can read, and
/// that leads to `link`.
fn open_privately(link: &str) -> io::Result<NamedTempFile> {
    let mut page = tempfile::Builder::new().prefix("loupe-runs-").suffix(".html").tempfile()?;
    writeln!(page, r#"<!doctype html><title>loupe-runs</title><meta http-equiv="refresh" content="0;url={link}">"#)?;
    open(page.path().as_os_str())?;
    Ok(page)
}

fn open(target: &OsStr) -> io::Result<()> {
    let usual = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let browser = env::var_os("BROWSER").filter(|browser| !browser.is_empty()).unwrap_or_else(|| usual.into());
    let mut command = Command::new(browser);
    // In a group of its own, the browser outlives the Ctrl-C that ends this program.
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command.arg(target).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(drop)
}

fn say_not_opened(cause: io::Error) {
    notice::warn(format_args!("no browser was started ({cause}): open the link yourself"));
}
