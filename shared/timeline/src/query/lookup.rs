//! Goes back to single events that a survey has counted.

use tares_store::Result;

use super::cohort::{Cohort, Slots, Spot};
use super::scan::Scan;
use super::survey::Survey;
use crate::Labels;
use crate::pattern::magnitude::Magnitudes;
use crate::segment::{Segment, names};

impl Survey<'_> {
    /// Spares `text` a request for each of these.
    pub fn prefetch_texts(&self, scan: &Scan, spots: impl IntoIterator<Item = Spot>) -> Result<()> {
        scan.reader.prefetch_texts(spots.into_iter().map(|spot| (self.segment(spot), spot.row)))
    }

    pub fn text(&self, spot: Spot) -> Result<String> {
        Ok(self.segment(spot).strings(names::TEXT).get(spot.row)?.to_owned())
    }

    /// Those that have a column.
    pub fn labels(&self, spot: Spot) -> Result<Labels> {
        let (segment, mut labels) = (self.segment(spot), Labels::default());
        for name in segment.label_names(true)? {
            segment.label(&name)?.get(spot.row).into_iter().for_each(|value| labels.set(&name, value));
        }
        Ok(labels)
    }

    pub fn magnitudes(&self, spot: Spot) -> Magnitudes {
        let column = self.seen[spot.segment as usize].magnitudes.as_ref();
        column.map(|column| *column.get(spot.row)).unwrap_or_default()
    }

    /// The cohort's first line in one of the window's slots whose numbers pass `test`.
    pub fn first_in_slot(
        &self,
        cohort: &Cohort,
        slot: usize,
        test: impl Fn(&Magnitudes) -> bool,
    ) -> Result<Option<Spot>> {
        let Slots { source, edges } = &self.sources[cohort.source];
        let (span, mut found) = (edges[slot]..edges[slot + 1], Vec::new());
        for (seen, segment) in self.seen.iter().zip(0..) {
            let is_near = seen.segment.source == *source && seen.segment.overlaps(&span);
            let Some(magnitudes) = seen.magnitudes.as_ref().filter(|_| is_near) else { continue };
            let times = seen.segment.times()?;
            let from = |time| seen.rows.partition_point(|&row| times.get(row) < time);
            let mut rows = seen.rows[from(span.start)..from(span.end)].iter().copied();
            let row = rows.find(|&row| test(magnitudes.get(row)) && cohort.members.contains(&seen.cohort_of(row)));
            found.extend(row.map(|row| Spot { time: times.get(row), segment, row }));
        }
        Ok(found.into_iter().min())
    }

    fn segment(&self, spot: Spot) -> &Segment {
        self.seen[spot.segment as usize].segment
    }
}
