//! Reading the derived view exactly, however far the fold lags, with no snapshot and no commit.
//!
//! A run is looked for where it can be, in the order in which it moves: among the open runs, among those that are
//! [`Unfolded`], and in the segments. Where it is first met, it masks what a later source says of it.

mod arrivals;
mod fold;
mod open;

pub(crate) use arrivals::KeyedFacts;
pub(crate) use fold::Surveyed;
pub(crate) use open::{KeptOpenRuns, OpenRuns};
use std::{collections::VecDeque, ops::Range, pin::Pin, sync::Arc};

use futures_util::{
    FutureExt, TryStreamExt,
    future::{BoxFuture, MaybeDone, maybe_done, poll_immediate},
};

use self::{arrivals::Arrivals, open::Open};
use super::Runs;
use crate::{
    record::{Kind, Record, Run, Unfolded, ViewChunk},
    store::{Index, Key, Scan, Store, StoreError, Stored, Table},
    value::{ProjectId, State},
    view::{Draft, Entry, Field, Manifest, Matches, Part, Parts, Segment, Selection},
};

/// How many whole runs are in memory at a time.
pub(crate) const STRIDE: usize = 256;
/// How much one read of segments asks for. A store serves other reads between two.
const READ_BYTES: usize = 1 << 20;
/// A scan of cached segments waits for nothing, so it lets other tasks run after this many.
const SEGMENTS_A_TURN: usize = 32;

/// A project's runs, as one question sees them.
pub(crate) struct View<'a> {
    runs: &'a Runs,
    pub(crate) project: ProjectId,
    /// The runs that were read whole, since no segment has them as they are.
    pub(crate) hot: Vec<Segment>,
    /// Their sequences, in order.
    pub(crate) masked: Vec<i64>,
    pub(crate) manifest: Arc<Manifest>,
}

/// The runs that a selection keeps: the hot ones, then the others from the latest segment to the first.
pub(crate) struct Walk<'a> {
    view: &'a View<'a>,
    selection: &'a Selection,
    parts: Parts,
    /// The parts that it reads only of a segment that has matches.
    late_parts: Parts,
    hot: std::slice::Iter<'a, Segment>,
    /// Of the runs that are not hot, those with these sequences are yet to come.
    pub(crate) left: Range<i64>,
    masks: bool,
    manifest: Arc<Manifest>,
    /// Where it is among the runs that are not filled in.
    arrivals: Option<Arrivals>,
    /// Segments that are read and not met yet, by their place in the manifest.
    ahead: VecDeque<(usize, Segment)>,
    segments_met: usize,
    /// The place in the manifest of the segment that it met last.
    last_place: Option<usize>,
    /// Whether a search has had to read the text of an earlier segment.
    has_read_text: bool,
    next_text: Option<TextAhead<'a>>,
}

/// The read of a segment's text, which the store works on while the segment before it is searched.
struct TextAhead<'a> {
    place: usize,
    /// It gives the segment, unless that has been replaced.
    read: MaybeDone<BoxFuture<'a, Result<Option<Segment>, StoreError>>>,
}

pub(crate) fn open_runs_of(project: ProjectId) -> Scan {
    Scan::new(Index::RUNS_BY_PHASE, [State::Running.phase().into(), project.into()])
}

pub(crate) fn unfolded_of(project: ProjectId) -> Scan {
    Scan::new(Table::UNFOLDED.key(), [project.into()])
}

impl Runs {
    /// `parts` are all that the question will need.
    pub(crate) async fn view(&self, project: ProjectId, parts: Parts) -> Result<View<'_>, StoreError> {
        let Open { segments: mut hot, sequences: mut masked } = self.open_runs(project, parts).await?;

        let mut unfolded =
            self.walk(unfolded_of(project).limited_to(STRIDE)).map_ok(|note| note.record).try_chunks(STRIDE);
        while let Some(notes) = unfolded.try_next().await.map_err(|failed| failed.1)? {
            let found = self.unfolded_runs(&notes).await?.into_iter().flatten();
            hot.push(self.segment_of(found.filter(|run| masked.insert(run.sequence)).collect(), parts).await?);
        }
        let mut masked = Vec::from_iter(masked);
        masked.sort_unstable();
        Ok(View { runs: self, project, hot, masked, manifest: self.manifest(project).await? })
    }

    /// For each note its run, or its facts where it is swept by now.
    pub(crate) async fn unfolded_runs(&self, notes: &[Unfolded]) -> Result<Vec<Option<Stored>>, StoreError> {
        let keys: Vec<_> = notes.iter().map(|note| note.of.map_or(Key::facts(note.run), Key::run)).collect();
        let mut found = self.store.get(&keys).await?;
        for (note, found) in notes.iter().zip(&mut found).filter(|(_, found)| found.is_none()) {
            *found = self.store.get(&[Key::facts(note.run)]).await?.pop().flatten();
        }
        Ok(found)
    }

    /// A segment of runs and facts, which is not stored.
    pub(crate) async fn segment_of(&self, found: Vec<Stored>, parts: Parts) -> Result<Segment, StoreError> {
        let mut draft = Draft::new(parts);
        self.add_to(&mut draft, found, parts).await?;
        Ok(draft.finish())
    }

    pub(crate) async fn add_to(
        &self,
        draft: &mut Draft<'_>,
        mut found: Vec<Stored>,
        parts: Parts,
    ) -> Result<(), StoreError> {
        found.sort_unstable_by_key(|stored| stored.sequence);
        self.show_progress(found.iter_mut().filter_map(as_run)).await?;
        let needs_usage = parts.has(Part::Shares) || parts.has(Part::Figures);
        let mut doubtful = Vec::new();
        for stored in &mut found {
            let Some(run) = as_run(stored) else { continue };
            if needs_usage && run.state.is_open() && run.state != State::Queued && run.sent_usage().is_none() {
                doubtful.push(stored);
            }
        }
        self.replace_overtaken(doubtful).await?;
        for Stored { record: Record(kind), sequence, .. } in found {
            match kind {
                Kind::Run(run) => draft.add_run(sequence, &run),
                Kind::Facts(facts) => draft.add_swept(sequence, &facts),
                Kind::Unmigrated(_) => {
                    return Err(StoreError::read_only("it has an earlier format, so open it for writing once"));
                }
                _ => return Err(holds_no_run()),
            }
        }
        Ok(())
    }

    /// A run that closed or was swept since its own read has taken its progress along, and would seem free.
    async fn replace_overtaken(&self, doubtful: Vec<&mut Stored>) -> Result<(), StoreError> {
        let keys: Vec<_> = doubtful.iter().map(|stored| stored.record.key()).collect();
        let again = if keys.is_empty() { Vec::new() } else { self.store.get(&keys).await? };
        for (stored, again) in doubtful.into_iter().zip(again) {
            let (version, Some(run)) = (stored.version, as_run(stored)) else { continue };
            match again.map(Stored::downcast::<Run>).transpose()? {
                Some(again) if again.version == version => {}
                Some(Stored { record: mut again, .. }) => {
                    self.show_progress([&mut again]).await?;
                    *run = again;
                }
                None => {
                    if let Some(facts) = self.store.get(&[Key::facts(run.id)]).await?.pop().flatten() {
                        *stored = facts;
                    }
                }
            }
        }
        Ok(())
    }

    /// Gives each segment the `parts` that it lacks, in one read. Returns false where one of them has been replaced.
    pub(crate) async fn read_parts(
        &self,
        project: ProjectId,
        mut segments: Vec<(&Entry, &mut Segment)>,
        parts: Parts,
    ) -> Result<bool, StoreError> {
        segments.retain(|(_, segment)| !segment.has(parts));
        let lacking = |segment: &Segment| parts.without(segment.parts()).iter();
        let keys =
            segments.iter().flat_map(|(entry, segment)| lacking(segment).flat_map(|part| entry.keys(project, part)));
        let keys: Vec<_> = keys.collect();
        let mut chunks = if keys.is_empty() { Vec::new() } else { self.store.get(&keys).await? }.into_iter();
        for (entry, segment) in segments {
            for part in lacking(segment) {
                let mut bytes = Vec::new();
                for chunk in chunks.by_ref().take(entry.keys(project, part).count()) {
                    let Some(chunk) = chunk else { return Ok(false) };
                    let chunk = chunk.downcast::<ViewChunk>()?.record.bytes;
                    if bytes.is_empty() { bytes = chunk } else { bytes.extend(chunk) }
                }
                segment.decode(part, bytes)?;
            }
        }
        Ok(true)
    }

    pub(crate) async fn manifest(&self, project: ProjectId) -> Result<Arc<Manifest>, StoreError> {
        Manifest::of(self.get(Manifest::key(project)).await?).map(Arc::new)
    }
}

fn as_run(stored: &mut Stored) -> Option<&mut Run> {
    if let Kind::Run(run) = &mut stored.record.0 { Some(run) } else { None }
}

fn holds_no_run() -> StoreError {
    StoreError::corrupt("a table of runs holds a record of another kind")
}

fn lacks_a_segment() -> StoreError {
    StoreError::corrupt("the derived view lacks a segment; run `rebuild-run-facts`")
}

impl View<'_> {
    /// `parts` are those that the caller will read of the matches.
    pub(crate) fn walk<'a>(&'a self, selection: &'a Selection, parts: Parts) -> Walk<'a> {
        Walk {
            view: self,
            selection,
            parts: parts | selection.parts(),
            late_parts: Parts::NONE,
            hot: self.hot.iter(),
            left: 0..i64::MAX,
            masks: true,
            manifest: Arc::clone(&self.manifest),
            arrivals: None,
            ahead: VecDeque::new(),
            segments_met: 0,
            last_place: None,
            has_read_text: false,
            next_text: None,
        }
    }

    /// The same. Where the selection `keeps_few` runs, it reads `parts` only of the segments that have matches.
    pub(crate) fn walk_for<'a>(&'a self, selection: &'a Selection, parts: Parts, keeps_few: bool) -> Walk<'a> {
        if keeps_few {
            Walk { late_parts: parts, ..self.walk(selection, Parts::NONE) }
        } else {
            self.walk(selection, parts)
        }
    }
}

impl<'a> Walk<'a> {
    /// Leaves the hot runs out, and has what the segments say of them.
    pub(crate) fn of_segments_alone(self) -> Self {
        Self { hot: [].iter(), masks: false, ..self }
    }

    /// Leaves the hot runs out, and all others but those with these sequences.
    pub(crate) fn of_the_cold(self, sequences: Range<i64>) -> Self {
        Self { hot: [].iter(), left: sequences, ..self }
    }

    /// Leaves all but the hot runs out.
    pub(crate) fn of_the_hot(self) -> Self {
        Self { left: 0..0, ..self }
    }

    /// Whether it has kept to the view's own manifest.
    pub(crate) fn met_no_change(&self) -> bool {
        Arc::ptr_eq(&self.manifest, &self.view.manifest)
    }

    pub(crate) fn is_past_the_hot(&self) -> bool {
        self.hot.len() == 0
    }

    /// Whether its last matches were of the runs that come in the order of their arrival, the latest first.
    pub(crate) fn is_in_stored_segments(&self) -> bool {
        self.left.end < i64::MAX
    }

    /// The stored segment that its last matches were of, if they were of one.
    pub(crate) fn last_stored(&self) -> Option<&Entry> {
        self.manifest.entries.get(self.last_place?)
    }

    /// The matches of the next segment that has any.
    pub(crate) async fn next(&mut self) -> Result<Option<Matches>, StoreError> {
        loop {
            self.last_place = None;
            let matches = if let Some(hot) = self.hot.next() {
                Some(self.select(hot.clone(), (0..hot.rows()).collect()))
            } else if self.left.is_empty() {
                return Ok(None);
            } else if self.left.end - 1 > self.manifest.filled {
                self.next_unfilled().await?
            } else {
                self.next_stored().await?
            };
            if let Some(matches) = matches.filter(|matches| !matches.rows.is_empty()) {
                return Ok(Some(matches));
            }
        }
    }

    /// Runs that no segment has yet are read whole, until the fold has filled them in.
    async fn next_unfilled(&mut self) -> Result<Option<Matches>, StoreError> {
        let (View { runs, project, .. }, filled) = (self.view, self.manifest.filled);
        let arrivals = self.arrivals.get_or_insert_with(|| Arrivals::before(*project, self.left.end));
        let stretch = arrivals.next(runs).await?.unwrap_or_default();
        let end = stretch.last().map_or(0, |&(sequence, _)| sequence).max(filled + 1);
        let found = stretch.into_iter().filter(|&(sequence, _)| sequence >= end).map(|(_, found)| found);
        let segment = runs
            .segment_of(
                found.collect::<Result<_, _>>()?,
                self.parts.without(Part::Sieve.into()) | self.selection.all_parts() | self.late_parts,
            )
            .await?;
        let rows = self.unmasked(&segment);
        self.left.end = end;
        Ok(Some(self.select(segment, rows)))
    }

    async fn next_stored(&mut self) -> Result<Option<Matches>, StoreError> {
        let manifest = Arc::clone(&self.manifest);
        let Some(place) = manifest.place_of(self.left.end - 1) else {
            self.left.end = 0;
            return Ok(None);
        };
        let (entry, mut matches) = (&manifest.entries[place], None);
        if self.selection.may_match(entry) {
            let Some(mut segment) = self.read(place).await? else { return self.start_anew().await };
            if let Some(further) = self.selection.further_parts(&segment) {
                let mut rows = self.unmasked(&segment);
                self.selection.narrow(&segment, &mut rows);
                if !rows.is_empty() {
                    let View { runs, project, .. } = *self.view;
                    let is_worth_caching = !segment.has(self.late_parts);
                    if further.has(Part::Text)
                        && let Some(with_text) = self.take_text_ahead(place).await?
                    {
                        segment = with_text;
                    }
                    if !runs.read_parts(project, vec![(entry, &mut segment)], further | self.late_parts).await? {
                        return self.start_anew().await;
                    }
                    if is_worth_caching {
                        runs.segments.put(project, entry, &segment);
                    }
                    self.selection.search(&segment, &mut rows);
                    matches = Some(Matches { segment, rows });
                }
            }
        }
        self.left.end = entry.start;
        self.last_place = Some(place);
        self.segments_met += 1;
        if self.segments_met.is_multiple_of(SEGMENTS_A_TURN) {
            tokio::task::yield_now().await;
        }
        Ok(matches)
    }

    /// The segment at `place` with its text, if that was read ahead. A search that needs the text of one segment after
    /// another asks for the next one's first, so that the store does not wait for the search.
    async fn take_text_ahead(&mut self, place: usize) -> Result<Option<Segment>, StoreError> {
        let asked = self.next_text.take().filter(|ahead| ahead.place == place);
        if self.has_read_text && place > 0 {
            self.next_text = self.ask_for_text(place - 1).await;
        }
        self.has_read_text = true;
        let Some(TextAhead { mut read, .. }) = asked else { return Ok(None) };
        (&mut read).await;
        Pin::new(&mut read).take_output().unwrap_or(Ok(None))
    }

    /// Begins to read the text at `place`, if the cache has enough of that segment to tell that the search will need it.
    async fn ask_for_text(&mut self, place: usize) -> Option<TextAhead<'a>> {
        let View { runs, project, .. } = *self.view;
        let entry = self.manifest.entries[place].clone();
        let mut segment = runs.segments.get(project, &entry);
        if !self.selection.may_match(&entry) || !segment.has(self.parts) {
            return None;
        }
        let parts = self.selection.further_parts(&segment).filter(|parts| parts.has(Part::Text))?;
        let read = async move {
            let is_there = runs.read_parts(project, vec![(&entry, &mut segment)], parts).await?;
            Ok(is_there.then_some(segment))
        };
        let mut read = maybe_done(read.boxed());
        poll_immediate(&mut read).await;
        // A store's own task may be waiting for this thread, to send the request.
        tokio::task::yield_now().await;
        Some(TextAhead { place, read })
    }

    /// The segment at `place`, unless it has been replaced. A long walk reads ahead, and a short one hardly does.
    async fn read(&mut self, place: usize) -> Result<Option<Segment>, StoreError> {
        let (View { runs, project, .. }, entries) = (self.view, &self.manifest.entries);
        if let Some((_, segment)) = self.ahead.pop_front_if(|(at, _)| *at == place) {
            return Ok(Some(segment));
        }
        let cached = runs.segments.get(*project, &entries[place]);
        if cached.has(self.parts) {
            return Ok(Some(cached));
        }
        let (mut wanted, mut bytes) = (VecDeque::new(), 0);
        let places = (0..=place).rev().filter(|&at| self.selection.may_match(&entries[at]));
        for at in places.take(self.segments_met + 1) {
            let segment = runs.segments.get(*project, &entries[at]);
            bytes += entries[at].size(self.parts.without(segment.parts()));
            wanted.push_back((at, segment));
            if bytes >= READ_BYTES || entries[at].start <= self.left.start {
                break;
            }
        }
        let to_read = wanted.iter_mut().map(|(at, segment)| (&entries[*at], segment)).collect();
        if !runs.read_parts(*project, to_read, self.parts).await? {
            return Ok(None);
        }
        wanted.iter().for_each(|(at, segment)| runs.segments.put(*project, &entries[*at], segment));
        self.ahead = wanted;
        Ok(self.ahead.pop_front().map(|(_, segment)| segment))
    }

    /// A segment is missing, so there is a later manifest. What that says of the runs which are left is as good.
    async fn start_anew(&mut self) -> Result<Option<Matches>, StoreError> {
        let later = self.view.runs.manifest(self.view.project).await?;
        // A deletion takes the manifest first.
        if later == self.manifest {
            return Err(lacks_a_segment());
        }
        (self.manifest, self.arrivals, self.ahead) = (later, None, VecDeque::new());
        self.next_text = None;
        Ok(None)
    }

    /// The rows that are yet to come, and that no hot run masks.
    fn unmasked(&self, segment: &Segment) -> Vec<usize> {
        let [first, end] =
            [self.left.start, self.left.end].map(|it| segment.column(Field::Sequence).first_from(it.cast_unsigned()));
        let mut rows: Vec<_> = (first..end).collect();
        let masked = segment.rows_of(if self.masks { &self.view.masked } else { &[] });
        if !masked.is_empty() {
            rows.retain(|row| masked.binary_search(row).is_err());
        }
        rows
    }

    /// Of a segment that has all the parts which the selection may need.
    fn select(&self, segment: Segment, mut rows: Vec<usize>) -> Matches {
        self.selection.narrow(&segment, &mut rows);
        self.selection.search(&segment, &mut rows);
        Matches { segment, rows }
    }
}
