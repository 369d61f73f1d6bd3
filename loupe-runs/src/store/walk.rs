//! Reading an index as one stream, page after page, and past damaged records.

use std::{ops::Deref, sync::Arc};

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};

use super::{FirstPages, Scan, Store, StoreError, Stored, Value};
use crate::record::Content;

/// A stream of what a store has read.
pub(crate) type Rows<T> = BoxStream<'static, Result<T, StoreError>>;

/// Every record from the start of `scan` on, with one page in memory at a time.
///
/// A [damaged](StoreError::damaged) record is an error at its own position, after which the stream goes on. Any other
/// error ends the stream.
pub(crate) fn walk<'a, T: Content>(
    store: impl Deref<Target = dyn Store> + Send + 'a,
    scan: Scan,
) -> BoxStream<'a, Result<Stored<T>, StoreError>> {
    walk_from(store, scan, None)
}

/// A [`walk`] that takes its first page from `first_pages`, if it is there.
pub(crate) fn walk_from<'a, T: Content>(
    store: impl Deref<Target = dyn Store> + Send + 'a,
    scan: Scan,
    first_pages: Option<Arc<FirstPages>>,
) -> BoxStream<'a, Result<Stored<T>, StoreError>> {
    let pager = Pager { store, first_pages, next_scan: Some(scan), single_reads_left: 0 };
    let pages = stream::unfold(pager, |mut pager| async move {
        let scan = pager.next_scan.take()?;
        let rows = match pager.read_page(scan).await {
            Ok(page) => stream::iter(page).map(Stored::downcast).left_stream(),
            Err(error) => stream::iter([Err(error)]).right_stream(),
        };
        Some((rows, pager))
    });
    pages.flatten().boxed()
}

struct Pager<S> {
    store: S,
    first_pages: Option<Arc<FirstPages>>,
    /// It is `None` once the walk is over.
    next_scan: Option<Scan>,
    /// How many records are still to be read one at a time. A damaged record fails its whole page, so that is the only
    /// way to get the sound records before it.
    single_reads_left: usize,
}

impl<S: Deref<Target = dyn Store>> Pager<S> {
    /// Reads one page, and sets the next scan if the walk can go on.
    async fn read_page(&mut self, mut scan: Scan) -> Result<Vec<Stored>, StoreError> {
        if self.single_reads_left > 0 {
            self.single_reads_left -= 1;
            scan = scan.limited_to(1);
        }
        let store: &dyn Store = &*self.store;
        let page = match &self.first_pages {
            Some(first_pages) => first_pages.take_or_read(store, &scan).await,
            None => store.scan(&scan).await,
        };
        match page {
            Ok(page) => {
                self.next_scan = scan.following(&page)?;
                Ok(page)
            }
            Err(error) => self.recover(scan, error),
        }
    }

    /// Arranges to go on after `scan` has failed, if the cause is one damaged record.
    fn recover(&mut self, scan: Scan, error: StoreError) -> Result<Vec<Stored>, StoreError> {
        let Some(position) = damaged_position_in(&scan, &error) else { return Err(error) };
        if scan.limit() > 1 {
            // The same page is read again, a record at a time.
            self.single_reads_left = scan.limit();
            self.next_scan = Some(scan);
            return Ok(Vec::new());
        }
        // This one record is the damaged one, so the walk yields its error and goes on after it.
        self.single_reads_left = 0;
        self.next_scan = Some(scan.starting_after(Some(position)));
        Err(error)
    }
}

/// The position of the damaged record that `error` names, in the form that [`Scan::starting_after`] takes.
fn damaged_position_in(scan: &Scan, error: &StoreError) -> Option<Vec<Value>> {
    let position = error.damaged_position()?;
    if position.len() != scan.index().columns().len() {
        return None;
    }
    Some(position.strip_prefix(scan.prefix())?.to_vec())
}
