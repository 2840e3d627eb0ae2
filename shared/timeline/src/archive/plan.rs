//! What to merge next.

use itertools::Itertools;

use super::rows::{Delivery, Part, Place};
use crate::scope::{DAY, MINUTE, Micros};
use crate::segment::{MAX_EVENTS, MAX_WEIGHT};

/// An inbox is emptied once it has this many rows...
const INBOX_ROWS: usize = 16;
/// ...or its oldest row has waited this long.
pub(super) const INBOX_WAIT: Micros = 5 * MINUTE;
/// How many small files of like size make one merge.
const FAN_IN: usize = 8;

#[derive(Default)]
pub(super) struct Merge {
    pub retention: Micros,
    pub removed: Vec<Place>,
    /// Deliveries whose events are in their rows.
    pub inline: Vec<Delivery>,
    /// Files to rewrite.
    pub small: Vec<Part>,
    /// Files that move to the archive as they are.
    pub kept: Vec<Part>,
    /// Of the merged file.
    pub weight: usize,
    events: usize,
}

impl Merge {
    /// Takes room in the merged file, if there is any. The first input always fits.
    fn fits(&mut self, events: usize, weight: usize) -> bool {
        let fits =
            self.removed.is_empty() || (self.events + events <= MAX_EVENTS && self.weight + weight <= MAX_WEIGHT);
        if fits {
            (self.events, self.weight) = (self.events + events, self.weight + weight);
        }
        fits
    }
}

/// The oldest deliveries, as many as fill one file. `inbox` is oldest first.
pub(super) fn of_inbox(inbox: Vec<Delivery>, now: Micros) -> Option<Merge> {
    let oldest = inbox.first()?;
    if inbox.len() < INBOX_ROWS && now < oldest.received() + INBOX_WAIT {
        return None;
    }
    let (mut merge, until) = (Merge { retention: oldest.retention, ..Merge::default() }, oldest.received() + DAY);
    for mut delivery in inbox {
        if delivery.retention != merge.retention {
            continue;
        }
        let (kept, small): (Vec<Part>, Vec<Part>) = delivery.parts.drain(..).partition(Part::is_large);
        let events = delivery.events.len() + small.iter().map(|part| part.events).sum::<usize>();
        let weights = delivery.events.iter().map(|event| event.weight()).chain(small.iter().map(|part| part.weight));
        // The list of added files must fit in the head row.
        if delivery.received() > until || merge.kept.len() > 100 || !merge.fits(events, weights.sum()) {
            break;
        }
        merge.removed.push(Place::Inbox(delivery.id));
        merge.kept.extend(kept);
        merge.small.extend(small);
        merge.inline.extend(Some(delivery).filter(|delivery| !delivery.events.is_empty()));
    }
    if merge.small.len() == 1 && merge.inline.is_empty() {
        merge.kept.append(&mut merge.small);
    }
    Some(merge)
}

/// Small files that arrived on one day, so that no file outlives its first event by much more than that. Today's are
/// merged with others of their size, which bounds how often an event is rewritten.
pub(super) fn of_archive(archive: &[Part], now: Micros) -> Option<Merge> {
    let class = |part: &&Part| {
        let day = part.first_received.div_euclid(DAY);
        (part.retention, day, (day >= now.div_euclid(DAY)).then(|| part.events.max(1).ilog(FAN_IN)))
    };
    let small = archive.iter().filter(|part| !part.is_large()).sorted_by_key(|part| (class(part), part.first_received));
    small.chunk_by(class).into_iter().find_map(|((retention, _, size), parts)| {
        let (mut merge, mut full) = (Merge { retention, ..Merge::default() }, false);
        for part in parts.take(256) {
            full = !merge.fits(part.events, part.weight);
            if full {
                break;
            }
            merge.removed.push(part.place());
            merge.small.push(part.clone());
        }
        (merge.small.len() >= if full || size.is_none() { 2 } else { FAN_IN }).then_some(merge)
    })
}
