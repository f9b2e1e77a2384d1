//! Reading: by queue offset, by log offset, by time and by key.
//!
//! Every path goes from a queue or the index to the CommitLog, and checks that the record it finds is the one
//! that was meant. What a reader gets is the stored bytes, not a new encoding of them.

use std::ops::{Range, RangeInclusive};

use wire::{LogOffset, QueueOffset, Record};

use super::commit_log::KEPT_BUFFER_BYTES;
use super::consume_queue::{QueueEntry, partition_point};
use super::index::{self, KeyKind};
use super::segments::{MAX_APPEND_BYTES, good_record};
use super::{Result, Store};

/// A pull that matches nothing stops after so many entries, or so many bytes of records.
const MAX_EXAMINED: u64 = 16_000;
const MAX_EXAMINED_BYTES: usize = 8 << 20;
/// Reading across a gap of this size costs about as much as a second system call.
const MAX_GAP_BYTES: u64 = 4 << 10;
/// The answer to a look-up must fit in a frame.
const MAX_FOUND_BYTES: usize = 8 << 20;

pub struct Pull<'a> {
    pub topic: &'a str,
    pub queue_id: u32,
    pub from: QueueOffset,
    pub max_messages: usize,
    /// The first message is given even if it is larger.
    pub max_bytes: usize,
}

#[derive(Debug, PartialEq)]
pub struct Pulled {
    pub count: usize,
    /// Past the last entry examined, whether it matched or not.
    pub next: QueueOffset,
}

pub trait Filter {
    /// Asked of the queue entry, so a "no" saves reading the log.
    fn tag_code(&self, _code: i64) -> bool {
        true
    }

    fn record(&self, _record: &Record) -> bool {
        true
    }
}

pub struct Everything;

impl Filter for Everything {}

pub struct KeyQuery<'a> {
    pub topic: &'a str,
    pub kind: KeyKind,
    pub key: &'a str,
    pub times: RangeInclusive<i64>,
    pub max_messages: usize,
}

impl Store {
    /// The offsets that a queue holds: `0..0` if it never had a message.
    pub fn range(&self, topic: &str, queue_id: u32) -> Range<QueueOffset> {
        let (min, max) = self.derived.queue(topic, queue_id).map_or((0, 0), |queue| (queue.min, queue.max));
        QueueOffset(min)..QueueOffset(max)
    }

    /// Every queue that ever had a message and has not been deleted.
    pub fn queues(&self) -> impl Iterator<Item = (&str, u32, Range<QueueOffset>)> {
        self.derived
            .queues()
            .map(|(topic, id, queue)| (topic, id, QueueOffset(queue.min)..QueueOffset(queue.max)))
    }

    /// Whether a topic of this name was ever deleted. It may have had messages again since.
    pub fn was_deleted(&self, topic: &str) -> bool {
        self.derived.deleted.contains(topic)
    }

    /// Appends the records that pass the filter to `out`.
    pub fn pull(&mut self, pull: &Pull, filter: &impl Filter, out: &mut Vec<u8>) -> Result<Pulled> {
        let pulled = self.healing(|store| {
            let mut pulled = Pulled { count: 0, next: pull.from };
            match store.copy_records(pull, filter, out, &mut pulled) {
                // The messages before a bad one are still delivered. The next pull meets the error.
                Err(error) if pulled.next == pull.from => Err(error),
                _ => Ok(pulled),
            }
        });
        if self.window.capacity() > KEPT_BUFFER_BYTES {
            self.window = Vec::new();
        }
        pulled
    }

    fn copy_records(
        &mut self,
        pull: &Pull,
        filter: &impl Filter,
        out: &mut Vec<u8>,
        pulled: &mut Pulled,
    ) -> Result<()> {
        let (mut copied, mut examined, mut window) = (0, 0, 0..0);
        let mut ask_for = MAX_EXAMINED.min(pull.max_messages as u64);
        while pulled.next.since(pull.from) < MAX_EXAMINED {
            let entries = self.entries(pull.topic, pull.queue_id, pulled.next.0, ask_for)?;
            let wanted =
                entries.iter().filter(|entry| filter.tag_code(entry.tag_code)).take(pull.max_messages);
            out.reserve(wanted.map(|entry| entry.size as usize).sum::<usize>().min(pull.max_bytes));
            for (index, entry) in entries.iter().enumerate() {
                let size = entry.size as usize;
                if filter.tag_code(entry.tag_code) {
                    if pulled.count > 0 && copied + size > pull.max_bytes || examined > MAX_EXAMINED_BYTES {
                        return Ok(());
                    }
                    if entry.log_offset < window.start || entry.end() > window.end {
                        let wanted = entries[index..].iter().filter(|entry| filter.tag_code(entry.tag_code));
                        window = self.read_window(entry, wanted.take(pull.max_messages - pulled.count))?;
                    }
                    let bytes = &self.window[(entry.log_offset - window.start) as usize..][..size];
                    let place = (pull.topic, pull.queue_id, pulled.next);
                    let record = good_record(bytes, entry.log_offset)
                        .filter(|record| (record.topic, record.queue_id, record.queue_offset) == place)
                        .filter(|record| record.size() == size)
                        .ok_or_else(|| self.log.segments.damaged(entry.log_offset))?;
                    examined += size;
                    if filter.record(&record) {
                        out.extend_from_slice(bytes);
                        (copied, pulled.count) = (copied + size, pulled.count + 1);
                    }
                }
                pulled.next += 1;
                if pulled.count == pull.max_messages {
                    return Ok(());
                }
            }
            if entries.is_empty() {
                break;
            }
            ask_for = (4 * ask_for).min(MAX_EXAMINED - pulled.next.since(pull.from));
        }
        Ok(())
    }

    /// Some entries from number `from` on, all pointing into the log; none if the queue does not hold `from`.
    fn entries(&mut self, topic: &str, queue_id: u32, from: u64, count: u64) -> Result<Vec<QueueEntry>> {
        let queue =
            self.derived.queue_mut(topic, queue_id).filter(|queue| (queue.min..queue.max).contains(&from));
        let Some(queue) = queue else { return Ok(Vec::new()) };
        let (entries, log) = (queue.read(&*self.disk, from, count)?, &self.log);
        let is_possible = |entry: &QueueEntry| {
            let sizes = 1..=MAX_APPEND_BYTES.min(log.segments.room(entry.log_offset));
            sizes.contains(&entry.size.into()) && entry.end() <= log.end
        };
        match entries.iter().find(|entry| !is_possible(entry)) {
            Some(entry) => Err(log.segments.damaged(entry.log_offset)),
            None => Ok(entries),
        }
    }

    /// Reads the first record and, with the same system call, the wanted ones that lie close behind it.
    fn read_window<'a>(
        &mut self,
        first: &QueueEntry,
        wanted: impl Iterator<Item = &'a QueueEntry>,
    ) -> Result<Range<u64>> {
        let (start, mut end) = (first.log_offset, first.end());
        let limit = start + self.log.segments.room(start).min(KEPT_BUFFER_BYTES as u64 / 2);
        for entry in wanted {
            if entry.log_offset > end + MAX_GAP_BYTES || entry.end() > limit {
                break;
            }
            end = end.max(entry.end());
        }
        self.log.segments.read(start, end - start, &mut self.window)?;
        Ok(start..end)
    }

    /// The bytes of one record.
    pub fn message(&mut self, topic: &str, queue_id: u32, at: QueueOffset) -> Result<Option<Vec<u8>>> {
        let (pull, mut bytes) =
            (Pull { topic, queue_id, from: at, max_messages: 1, max_bytes: 0 }, Vec::new());
        Ok((self.pull(&pull, &Everything, &mut bytes)?.count == 1).then_some(bytes))
    }

    /// The bytes of the record that starts exactly here, unless it has expired or its topic was deleted.
    pub fn message_at(&mut self, at: LogOffset) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        let is_live = self.healing(|store| Ok(store.live_record(at.0, &mut bytes)?.is_some()))?;
        Ok(is_live.then_some(bytes))
    }

    /// Asking the record's queue also unmasks a body that was made to look like a record.
    fn live_record<'a>(&mut self, at: u64, bytes: &'a mut Vec<u8>) -> Result<Option<Record<'a>>> {
        if !(self.log.start..self.log.end).contains(&at) {
            return Ok(None);
        }
        let Some(record) = self.log.segments.record(at, bytes)? else { return Ok(None) };
        let entries = self.entries(record.topic, record.queue_id, record.queue_offset.0, 1)?;
        Ok(entries.iter().any(|entry| entry.log_offset == at).then_some(record))
    }

    pub fn store_time(&mut self, topic: &str, queue_id: u32, at: QueueOffset) -> Result<Option<i64>> {
        let bytes = self.message(topic, queue_id, at)?.unwrap_or_default();
        Ok(Record::parse_unchecked(&bytes).ok().map(|(record, _)| record.store_ms))
    }

    /// The first message stored at or after this time, or else the end of the queue.
    pub fn offset_at_time(&mut self, topic: &str, queue_id: u32, time_ms: i64) -> Result<QueueOffset> {
        let range = self.range(topic, queue_id);
        let is_earlier = |at| Ok(self.store_time(topic, queue_id, QueueOffset(at))? < Some(time_ms));
        partition_point(range.start.0..range.end.0, is_earlier).map(QueueOffset)
    }

    /// Appends to `out`, newest first, the messages that really have this topic and key. Gives their number.
    pub fn find(&mut self, query: &KeyQuery, out: &mut Vec<u8>) -> Result<usize> {
        let hash = index::hash(query.topic, query.kind, query.key);
        let (disk, until_ms) = (self.disk.clone(), *query.times.end());
        let (count, found) = self.healing(|store| {
            let (mut count, mut found, mut bytes, mut previous) = (0, Vec::new(), Vec::new(), None);
            for file in (0..store.derived.index.files.len()).rev() {
                let mut chain = store.derived.index.files[file].chain(&*disk, hash, &query.times)?;
                while let Some(at) =
                    store.derived.index.files[file].next_candidate(&*disk, &mut chain, hash, until_ms)?
                {
                    if count == query.max_messages || found.len() > MAX_FOUND_BYTES {
                        return Ok((count, found));
                    }
                    // Two keys of one message may share the hash.
                    if previous.replace(at) != Some(at)
                        && store.live_record(at, &mut bytes)?.is_some_and(|record| query.matches(&record))
                    {
                        found.extend_from_slice(&bytes);
                        count += 1;
                    }
                }
            }
            Ok((count, found))
        })?;
        out.extend_from_slice(&found);
        Ok(count)
    }
}

impl KeyQuery<'_> {
    fn matches(&self, record: &Record) -> bool {
        record.topic == self.topic
            && self.times.contains(&record.store_ms)
            && index::keys(record).any(|key| key == (self.kind, self.key))
    }
}
