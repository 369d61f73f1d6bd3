//! Writing rows into a project's stored segments.
//!
//! Each row is a run. The view's *manifest* lists the segments, each of which has a range of runs in the order of their
//! arrival. A segment never changes, so a merge replaces it with new ones.

use crate::{
    Runs,
    service::{
        tx::{Abort, Tx},
        view::stored::{ReadError, missing_segment},
    },
    value::ProjectId,
    view::{Manifest, Parts, Segment, SegmentEntry, Target},
};

impl Runs {
    /// Merges all rows of `source` into the view, with one commit for each segment that changes. The last commit also
    /// sets [`Manifest::filled`] to `filled`. `tx` has read `manifest`.
    pub(super) async fn write_into_view<'a>(
        &'a self,
        mut tx: Tx<'a>,
        project: ProjectId,
        mut manifest: Manifest,
        source: &Segment,
        filled: i64,
    ) -> Result<(), Abort> {
        let all_rows: Vec<_> = (0..source.row_count()).collect();
        let mut remaining = all_rows.as_slice();
        loop {
            remaining = self.rewrite_one_segment(&mut tx, project, &mut manifest, source, remaining).await?;
            let is_last_commit = remaining.is_empty();
            if is_last_commit {
                manifest.filled = filled;
            }
            tx.put(manifest.to_record(project));
            tx.commit(()).await?;
            if is_last_commit {
                return Ok(());
            }

            tx = self.begin_in_project(project);
            // Another fold may have written newer rows since, which those of `source` must not replace.
            if tx.manifest(project).await? != manifest {
                return Err(Abort::Conflict);
            }
        }
    }

    /// Merges the first of `rows` into its segment, together with the others that belong there. Returns the rest.
    async fn rewrite_one_segment<'r>(
        &self,
        tx: &mut Tx<'_>,
        project: ProjectId,
        manifest: &mut Manifest,
        source: &Segment,
        rows: &'r [usize],
    ) -> Result<&'r [usize], Abort> {
        let Some(&first_row) = rows.first() else { return Ok(rows) };
        let full_weight = self.sizes.segment;
        let target_index_of = |row| manifest.target_index(source.sequence(row), full_weight);
        let target_index = target_index_of(first_row);
        let (merged, rest) = rows.split_at(rows.partition_point(|&row| target_index_of(row) == target_index));

        let target = match target_index {
            Some(index) => {
                let entry = &manifest.entries[index];
                let segment = self.read_whole_segment(project, manifest, entry).await?;
                tx.delete_segment(project, entry);
                Target::Existing { index, segment }
            }
            None => Target::New,
        };
        for chunk in manifest.merge(project, &target, source, merged, full_weight) {
            tx.put(chunk);
        }
        Ok(rest)
    }

    /// Reads all parts of a segment of `manifest`. It is a conflict if another fold has replaced that segment.
    async fn read_whole_segment(
        &self,
        project: ProjectId,
        manifest: &Manifest,
        entry: &SegmentEntry,
    ) -> Result<Segment, Abort> {
        let mut segment = Segment::default();
        match self.read_parts(project, vec![(entry, &mut segment)], Parts::ALL).await {
            Ok(()) => Ok(segment),
            Err(ReadError::Store(error)) => Err(error.into()),
            Err(ReadError::Missing) => {
                let is_replaced = *self.manifest(project).await? != *manifest;
                Err(if is_replaced { Abort::Conflict } else { missing_segment().into() })
            }
        }
    }
}
