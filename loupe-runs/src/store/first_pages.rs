//! Reading the first pages of several walks at once, where the order of the walks matters.
//!
//! A *walk* reads an index page after page.

use std::collections::VecDeque;

use super::{Scan, Store, StoreError, Stored};
use crate::sync::Mutex;

/// The first page of each of several walks, from one [`Store::scan_each`].
///
/// A walk must see every commit that the walks before it saw. So once a walk has to read a further page, the pages that
/// are left here are too old, and are dropped.
#[derive(Default)]
pub(crate) struct FirstPages(Mutex<VecDeque<(Scan, Vec<Stored>)>>);

impl FirstPages {
    /// `scans` are those with which the walks will begin, in the order of the walks.
    pub(crate) async fn read(store: &dyn Store, scans: Vec<Scan>) -> Result<Self, StoreError> {
        match store.scan_each(&scans).await {
            Ok(pages) => Ok(Self(Mutex::new(scans.into_iter().zip(pages).collect()))),
            // The walk that meets the damaged record knows how to go on behind it.
            Err(error) if error.damaged_key().is_some() => Ok(Self::default()),
            Err(error) => Err(error),
        }
    }

    /// The page of `scan`: from here if it is the next one, and otherwise from the store.
    pub(crate) async fn take_or_read(&self, store: &dyn Store, scan: &Scan) -> Result<Vec<Stored>, StoreError> {
        match self.take(scan) {
            Some(page) => Ok(page),
            None => store.scan(scan).await,
        }
    }

    /// The page of `scan`, if that is the next one. Any other scan reads the store later than these, and so voids them.
    fn take(&self, scan: &Scan) -> Option<Vec<Stored>> {
        let mut pages = self.0.lock();
        let (next_scan, page) = pages.pop_front()?;
        if next_scan != *scan {
            pages.clear();
            return None;
        }
        Some(page)
    }
}
