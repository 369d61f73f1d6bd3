//! The command `ui`, which opens the pages in a browser.

use std::{
    convert::Infallible,
    env,
    ffi::OsStr,
    future::pending,
    io::{self, Write},
    os::unix::process::CommandExt,
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;
use tokio::time::sleep;

use super::{MakeAgents, connection::Connection, import, local};
use crate::{
    display::print,
    exit::Exit,
    import::{Import, follower},
    ledger::Ledger,
    notice,
};

/// The pause before the agents' files are followed again, after a failure.
const RETRY_DELAY: Duration = Duration::from_secs(10);

/// Open the pages in a browser
///
/// Those of the local store are served on the loopback address until Ctrl-C, and follow the agents' files. The first
/// line on stdout is a link that signs in once.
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

pub(super) async fn ui(options: Options, connection: &Connection, agents: MakeAgents) -> Result<Exit> {
    let ledger = local::up_to_date_ledger(connection, agents).await?;
    let Some(store) = ledger.courier.client.local_store() else { return open_servers_pages(&options, &ledger).await };
    let links = store.serve_pages(options.port.unwrap_or(0)).await?;

    let serve = async {
        // The link is printed only now, when a signal ends the program in good order.
        print(&format!("{}\n", links.to_print))?;
        notice::info(format_args!("serving the pages of {} until Ctrl-C; the link signs in once", ledger.source));
        let mut _redirect_file = None;
        if !options.no_open {
            match open_privately(&links.to_open) {
                Ok(file) => _redirect_file = Some(file),
                Err(cause) => warn_of_no_browser(&cause),
            }
        }

        if connection.demo {
            return pending().await;
        }
        loop {
            let Err(failure) = follow(connection, &ledger, agents).await;
            notice::warn(format_args!("new sessions do not show, since {failure:#}"));
            sleep(RETRY_DELAY).await;
        }
    };
    import::until_stopped(serve).await?;
    Ok(Exit::SUCCESS)
}

/// Imports into the local store whatever the agents write, until that fails.
async fn follow(connection: &Connection, ledger: &Ledger, agents: MakeAgents) -> Result<Infallible> {
    let app = local::import_context(connection, agents)?;
    let mut scope = import::Options::default().scope(&app)?;
    scope.follows = true;
    let sent_files = follower::connect(&ledger.courier, &app, &scope).await?;
    let mut import = Import::new(&scope, &app, Some(&ledger.courier), sent_files)?;
    follower::follow(&mut import, None).await
}

async fn open_servers_pages(options: &Options, ledger: &Ledger) -> Result<Exit> {
    // A page's address needs the project's id, which this looks up.
    ledger.courier.project_id().await?;
    ledger.courier.ask_if_server_has_web_pages().await;
    let page = ledger.courier.page_url("spend").with_context(|| format!("{} has no pages", ledger.source))?;
    print(&format!("{page}\n"))?;
    notice::info(format_args!("these are the pages of {}. For the local store's, add --local", ledger.source));
    if !options.no_open
        && let Err(cause) = open_in_browser(page.as_ref())
    {
        warn_of_no_browser(&cause);
    }
    Ok(Exit::SUCCESS)
}

/// Opens a secret link. Every user of the machine can read a command line, so the browser is given a file that only
/// this user can read, and that leads to `link`. The file is removed when it is dropped.
fn open_privately(link: &str) -> io::Result<NamedTempFile> {
    let mut page = tempfile::Builder::new().prefix("loupe-runs-").suffix(".html").tempfile()?;
    writeln!(page, r#"<!doctype html><title>loupe-runs</title><meta http-equiv="refresh" content="0;url={link}">"#)?;
    open_in_browser(page.path().as_os_str())?;
    Ok(page)
}

fn open_in_browser(target: &OsStr) -> io::Result<()> {
    let usual = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let browser = env::var_os("BROWSER").filter(|browser| !browser.is_empty()).unwrap_or_else(|| usual.into());
    let mut command = Command::new(browser);
    // In a group of its own, the browser outlives the Ctrl-C that ends this program.
    command.process_group(0);
    command.arg(target).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    Ok(())
}

fn warn_of_no_browser(cause: &io::Error) {
    notice::warn(format_args!("no browser was started ({cause}): open the link yourself"));
}
