//! Read-ahead: the blocks of the CommitLog that were read last.
//!
//! A topic's queues are interleaved in the log, so a pull would need a system call for each record. But a consumer
//! reads all of its queues at about the same place, and a block that is read for one of them serves the others too.
//! What the log has once written never changes, so no block is ever out of date.
//!
//! Apache RocketMQ needs none of this, because it maps the log into memory.

use std::borrow::Cow;
use std::collections::HashMap;

use super::Result;
use super::commit_log::CommitLog;
use super::consume_queue::QueueEntry;

const BLOCK_BYTES: u64 = 64 << 10;
const BLOCKS: u64 = 64;
/// A block costs as much as about seven records that are read one by one, and other queues usually share it.
const RECORDS_PER_BLOCK: usize = 4;

/// Whether the records lie close enough together for whole blocks to be read.
pub(super) fn pays_for<'a>(entries: impl Iterator<Item = &'a QueueEntry>) -> bool {
    let blocks: Vec<_> = entries.map(|entry| entry.log_offset / BLOCK_BYTES).collect();
    blocks.len() >= RECORDS_PER_BLOCK * blocks.chunk_by(|one, next| one == next).count()
}

/// Each block has one slot, which it shares with others.
#[derive(Default)]
pub(super) struct ReadAhead(HashMap<u64, Block>);

#[derive(Default)]
struct Block {
    start: u64,
    bytes: Vec<u8>,
}

impl ReadAhead {
    /// The bytes that a queue's entry points at.
    pub fn read(&mut self, log: &CommitLog, entry: &QueueEntry, by_block: bool) -> Result<Cow<'_, [u8]>> {
        let number = entry.log_offset / BLOCK_BYTES;
        let start = (number * BLOCK_BYTES).max(log.segments.start_of(entry.log_offset));
        let end = ((number + 1) * BLOCK_BYTES).min(log.end);
        if !by_block || entry.end() > end {
            let mut bytes = Vec::new();
            log.segments.read(entry.log_offset, entry.size.into(), &mut bytes)?;
            return Ok(bytes.into());
        }
        let block = self.0.entry(number % BLOCKS).or_default();
        if block.start != start || start + (block.bytes.len() as u64) < entry.end() {
            // Should the read fail, the slot is left empty.
            let mut bytes = std::mem::take(&mut block.bytes);
            log.segments.read(start, end - start, &mut bytes)?;
            *block = Block { start, bytes };
        }
        Ok(block.bytes[(entry.log_offset - start) as usize..(entry.end() - start) as usize].into())
    }
}
