//! Taking and reading what a run prints while it goes.

use futures_util::{StreamExt, TryStreamExt};

use crate::service::{
    Runs,
    tx::{Abort, Tx},
};
use crate::{
    Error, Project, Result,
    answer::{OutputPage, OutputReceipt},
    engine,
    query::RunRef,
    record::{Identity, OutputHead, OutputPiece},
    report::OutputReport,
    store::{Key, Scan, Table},
    value::RunKey,
};

/// An output that was sent a byte at a time takes more pages, and no longer ones.
const MOST_PIECES: usize = 4096;

impl Runs {
    /// Adds to the output of the run that its bridge calls `key`, if the report's offset is the stored length. So text
    /// that is repeated or out of order changes nothing, and the receipt says where to go on.
    ///
    /// ```
    /// # use loupe_runs::{Project, Runs, report::*, store::MemoryStore, value::*};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let (runs, project) = (Runs::new(MemoryStore::new()), Project::new(ProjectId::random(), AccountId::random(), "Demo"));
    /// # let (bridge, key, card) = (BridgeId::named("build-1"), RunKey::random(), Subject::card(SubjectId::random(), 1.try_into()?));
    /// # runs.report_state(&project, key, &StateReport::builder(bridge, card, State::Preparing, runs.now()).build()?).await?;
    /// for (offset, text) in [(0, "one\n"), (0, "one\n"), (4, "two\n")] {
    ///     runs.report_output(&project, key, &OutputReport::new(bridge, offset, text)).await?;
    /// }
    /// let page = runs.output(&project, key, 0).await?;
    /// assert_eq!((page.text.as_str(), page.next), ("one\ntwo\n", 8));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::RunNotFound`], also for the run of another bridge; [`Error::ProjectDeleted`]; or the store failed.
    pub async fn report_output(&self, project: &Project, key: RunKey, report: &OutputReport) -> Result<OutputReceipt> {
        let of = Identity::new(project.id, key, report.bridge);
        self.retry(|| async {
            let mut tx = self.begin_report(project)?;
            tx.fetch(&[Key::run(of), Key::output_head(of)]).await?;
            let held = tx.get(Key::output_head(of)).await?.unwrap_or(OutputHead::empty(of));
            if held.is_sealed || tx.own_run(project, of).await?.is_none() {
                self.ensure_not_deleted(project).await?;
                return Err(Error::RunNotFound.into());
            }
            let mut head = held.clone();
            for piece in engine::output::append(&mut head, report) {
                tx.put(piece);
            }
            let receipt = OutputReceipt { length: head.length.into(), is_capped: head.is_capped };
            if head != held {
                tx.put(head);
            }
            tx.commit(receipt).await
        })
        .await
    }

    /// Up to 256 KiB of the output of a run, named as for [`run`](Self::run), from the byte `offset` on. It begins with
    /// the first whole character, and an offset beyond the end is the end. It reads nothing that comes before.
    ///
    /// # Errors
    /// [`Error::RunNotFound`], [`Error::ProjectDeleted`], or the store failed.
    pub async fn output(&self, project: &Project, id: impl Into<RunRef>, offset: u64) -> Result<OutputPage> {
        // The run first: all that came before its close is then in the head.
        let run = self.find(project, id.into()).await?.record;
        let of = run.identity();
        let head = self.get(Key::output_head(of)).await?.unwrap_or(OutputHead::empty(of));
        let (length, is_capped, is_closed) = (head.length.into(), head.is_capped, run.state.is_closed());
        let mut page = OutputPage { text: String::new(), next: offset.min(length), length, is_capped, is_closed };

        let after = pieces_of(of).starting_after(Some(vec![page.next.cast_signed().into()])).limited_to(8);
        let mut pieces = self.walk::<OutputPiece>(after).take(MOST_PIECES);
        while page.next < length {
            let Some(piece) = pieces.try_next().await?.map(|found| found.record) else { break };
            let text = String::from_utf8_lossy(&piece.text);
            let start = u64::from(piece.end).saturating_sub(text.len() as u64);
            let from = text.ceil_char_boundary(page.next.saturating_sub(start) as usize);
            let to = text.floor_char_boundary(from + OutputPage::MOST_BYTES - page.text.len());
            // Only the sweep leaves a gap.
            if start > page.next {
                return Err(Error::RunNotFound);
            }
            page.text.push_str(&text[from..to]);
            page.next = start + to as u64;
            if to < text.len() {
                break;
            }
        }
        if head.is_sealed { Err(Error::RunNotFound) } else { Ok(page) }
    }

    /// Makes the output go with the run that `tx` deletes. There can be many pieces, so they go first, in steps.
    pub(crate) async fn erase_output(&self, tx: &mut Tx<'_>, of: Identity) -> Result<(), Abort> {
        match tx.get::<OutputHead>(Key::output_head(of)).await? {
            Some(head) if head.is_sealed => {
                self.erase(pieces_of(of)).await?;
                tx.delete(Key::output_head(of));
                Ok(())
            }
            Some(_) => {
                let mut sealing = self.begin_in_project(of.project);
                if let Some(head) = sealing.get(Key::output_head(of)).await? {
                    sealing.put(OutputHead { is_sealed: true, ..head });
                }
                sealing.commit(()).await.and(Err(Abort::Conflict))
            }
            None => Ok(()),
        }
    }
}

fn pieces_of(Identity { project, key, reporter }: Identity) -> Scan {
    Scan::new(Table::OUTPUT.key(), [project.into(), key.into(), reporter.into()])
}
