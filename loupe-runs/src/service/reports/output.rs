//! Taking, reading and erasing what a run prints while it goes.
//!
//! The text is stored in *pieces*, and a *head* keeps its length. An output is *sealed* once its run is being removed:
//! it then takes no new piece, and counts as gone.

use futures_util::{StreamExt, TryStreamExt};

use crate::{
    Error, Project, Result,
    answer::{OutputPage, OutputReceipt},
    engine,
    query::RunRef,
    record::{Identity, OutputHead, OutputPiece},
    report::OutputReport,
    service::{
        Runs,
        tx::{Abort, Tx},
    },
    store::{Key, Scan, Stored, Table},
    value::RunKey,
};

/// The most pieces that one page reads. An output that was sent a byte at a time so takes more pages, and not slower
/// ones.
const MAX_PIECES_PER_PAGE: usize = 4096;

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
        let identity = Identity::new(project.id, key, report.bridge);
        let attempt = || async {
            let mut tx = self.begin_report(project)?;
            tx.fetch(&[Key::run(identity), Key::output_head(identity)]).await?;
            let before = tx.get(Key::output_head(identity)).await?.unwrap_or(OutputHead::empty(identity));
            if before.is_sealed || tx.own_run(project, identity).await?.is_none() {
                self.ensure_not_deleted(project).await?;
                return Err(Error::RunNotFound.into());
            }

            let mut head = before.clone();
            for piece in engine::output::append(&mut head, report) {
                tx.put(piece);
            }
            let receipt = OutputReceipt { length: head.length.into(), is_capped: head.is_capped };
            if head != before {
                tx.put(head);
            }
            tx.commit(receipt).await
        };
        self.retry(attempt).await
    }

    /// Up to 256 KiB of the output of a run, named as for [`run`](Self::run), from the byte `offset` on. It begins with
    /// the first whole character, and an offset beyond the end is the end. It reads nothing that comes before.
    ///
    /// # Errors
    /// [`Error::RunNotFound`], [`Error::ProjectDeleted`], or the store failed.
    pub async fn output(&self, project: &Project, id: impl Into<RunRef>, offset: u64) -> Result<OutputPage> {
        // The run is read first, so that the head counts all output that came before the run closed.
        let run = self.find_run(project, id.into()).await?.record;
        let identity = run.identity();
        let head = self.get(Key::output_head(identity)).await?.unwrap_or(OutputHead::empty(identity));

        let length = head.length.into();
        let mut page = OutputPage {
            text: String::new(),
            next: offset.min(length),
            length,
            is_capped: head.is_capped,
            is_closed: run.state.is_closed(),
        };
        self.fill_output_page(identity, &mut page).await?;
        // A sealed output is being erased with its run, so the page may lack pieces.
        if head.is_sealed { Err(Error::RunNotFound) } else { Ok(page) }
    }

    /// Appends the output from the offset `page.next` on, until the page is full or the output ends.
    async fn fill_output_page(&self, run: Identity, page: &mut OutputPage) -> Result<()> {
        // A piece's key is the offset of its end.
        let ending_later = pieces_of(run).starting_after(Some(vec![page.next.cast_signed().into()])).limited_to(8);
        let mut pieces = self.walk::<OutputPiece>(ending_later).take(MAX_PIECES_PER_PAGE);
        while page.next < page.length
            && let Some(Stored { record: piece, .. }) = pieces.try_next().await?
        {
            let text = String::from_utf8_lossy(&piece.text);
            let piece_start = u64::from(piece.end).saturating_sub(text.len() as u64);
            if piece_start > page.next {
                // Only the removal of the run leaves a gap.
                return Err(Error::RunNotFound);
            }

            let from = text.ceil_char_boundary((page.next - piece_start) as usize);
            let to = text.floor_char_boundary(from + OutputPage::MAX_BYTES - page.text.len());
            page.text.push_str(&text[from..to]);
            page.next = piece_start + to as u64;
            if to < text.len() {
                break;
            }
        }
        Ok(())
    }

    /// Deletes the output of the run that `tx` removes.
    ///
    /// There can be too many pieces for one commit. So the first attempt only seals the output against new pieces, and
    /// ends in a conflict. The next one erases the pieces in steps, and leaves the head to `tx`.
    pub(crate) async fn erase_output(&self, tx: &mut Tx<'_>, run: Identity) -> Result<(), Abort> {
        let Some(head) = tx.get::<OutputHead>(Key::output_head(run)).await? else { return Ok(()) };
        if !head.is_sealed {
            self.seal_output(run).await?;
            return Err(Abort::Conflict);
        }
        self.erase(pieces_of(run)).await?;
        tx.delete(Key::output_head(run));
        Ok(())
    }

    async fn seal_output(&self, run: Identity) -> Result<(), Abort> {
        let mut tx = self.begin_in_project(run.project);
        if let Some(head) = tx.get(Key::output_head(run)).await? {
            tx.put(OutputHead { is_sealed: true, ..head });
        }
        tx.commit(()).await
    }
}

fn pieces_of(Identity { project, key, bridge }: Identity) -> Scan {
    Scan::new(Table::OUTPUT.key(), [project.into(), key.into(), bridge.into()])
}
