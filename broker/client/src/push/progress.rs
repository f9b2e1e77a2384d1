//! How far one queue has been consumed (Java's `ProcessQueue`).
//!
//! Listeners finish in any order, but the broker keeps one number for a queue. The only safe number is the lowest
//! offset that is not finished: after a crash nothing is lost, and everything finished beyond it is repeated.

use std::collections::BTreeSet;

#[derive(Debug)]
pub struct Progress {
    unfinished: BTreeSet<u64>,
    next_to_pull: u64,
}

impl Progress {
    pub fn starting_at(offset: u64) -> Progress {
        Progress { unfinished: BTreeSet::new(), next_to_pull: offset }
    }

    pub fn next_to_pull(&self) -> u64 {
        self.next_to_pull
    }

    /// Offsets below `next_to_pull` that are not in `offsets` were filtered out, and count as finished.
    pub fn pulled(&mut self, offsets: impl IntoIterator<Item = u64>, next_to_pull: u64) {
        self.unfinished.extend(offsets);
        self.next_to_pull = self.next_to_pull.max(next_to_pull);
    }

    pub fn unfinished_count(&self) -> usize {
        self.unfinished.len()
    }

    pub fn finished(&mut self, offset: u64) {
        self.unfinished.remove(&offset);
    }

    pub fn offset_to_commit(&self) -> u64 {
        self.unfinished.first().copied().unwrap_or(self.next_to_pull)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_stuck_message_holds_the_offset_back() {
        let mut progress = Progress::starting_at(0);
        progress.pulled(0..10, 10);
        (0..10).filter(|&offset| offset != 3).for_each(|offset| progress.finished(offset));
        assert_eq!(progress.offset_to_commit(), 3);
        progress.finished(3);
        assert_eq!(progress.offset_to_commit(), 10);
    }

    #[test]
    fn filtered_messages_count_as_consumed() {
        let mut progress = Progress::starting_at(5);
        progress.pulled([7], 12);
        assert_eq!(progress.offset_to_commit(), 7);
        progress.finished(7);
        assert_eq!(progress.offset_to_commit(), 12);
    }
}
