//! The IndexFile: a hash table on disk, from a key to the messages that carry it.
//!
//! A slot holds the number of its newest entry, and each entry the number of the one before: a chain that a
//! look-up follows back in time. Only a key's hash is kept, so each candidate must be read to be sure.
//!
//! ```text
//! index/<yyyyMMddHHmmssSSS>    header | slots, a u32 each | entries, of which number 0 is unused
//! header:  0 first store time    8 last store time    16 first offset    24 last offset
//!         32 u32 slots used     36 u32 entries + 1
//! entry:   0 u32 hash    4 u64 CommitLog offset    12 i32 seconds since the first    16 u32 previous
//! ```
//!
//! Like a ConsumeQueue, the file is written in bulk, never synced, and checked at first use. The checksum
//! covers the entries; the slots follow from them.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use wire::Record;

use super::consume_queue::{checksum, extend_checksum, field};
use super::disk::Disk;
use super::{Result, StoreError};

pub const HEADER_BYTES: usize = 40;
pub const SLOT_BYTES: usize = 4;
pub const ENTRY_BYTES: usize = 20;
const PAGE_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IndexHeader {
    pub first_ms: i64,
    pub last_ms: i64,
    pub first_offset: u64,
    pub last_offset: u64,
    pub slots_used: u32,
    pub next_entry: u32,
}

impl IndexHeader {
    pub fn decode(bytes: &[u8; HEADER_BYTES]) -> Self {
        Self {
            first_ms: i64::from_be_bytes(field(bytes, 0)),
            last_ms: i64::from_be_bytes(field(bytes, 8)),
            first_offset: u64::from_be_bytes(field(bytes, 16)),
            last_offset: u64::from_be_bytes(field(bytes, 24)),
            slots_used: u32::from_be_bytes(field(bytes, 32)),
            next_entry: u32::from_be_bytes(field(bytes, 36)),
        }
    }

    fn encode(&self) -> Vec<u8> {
        let times = [self.first_ms, self.last_ms].map(i64::to_be_bytes);
        let offsets = [self.first_offset, self.last_offset].map(u64::to_be_bytes);
        let counts = [self.slots_used, self.next_entry].map(u32::to_be_bytes);
        [times.as_flattened(), offsets.as_flattened(), counts.as_flattened()].concat()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct IndexEntry {
    pub hash: u32,
    pub log_offset: u64,
    pub seconds: i32,
    pub previous: u32,
}

impl IndexEntry {
    pub fn decode(bytes: &[u8; ENTRY_BYTES]) -> Self {
        Self {
            hash: u32::from_be_bytes(field(bytes, 0)),
            log_offset: u64::from_be_bytes(field(bytes, 4)),
            seconds: i32::from_be_bytes(field(bytes, 12)),
            previous: u32::from_be_bytes(field(bytes, 16)),
        }
    }

    fn encode(&self, out: &mut Vec<u8>) {
        out.extend(self.hash.to_be_bytes());
        out.extend(self.log_offset.to_be_bytes());
        out.extend(self.seconds.to_be_bytes());
        out.extend(self.previous.to_be_bytes());
    }
}

/// How many slots and entries a file has, and so where each of them is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct IndexShape {
    pub slots: u32,
    pub entries: u32,
}

impl IndexShape {
    pub fn slot_at(self, hash: u32) -> usize {
        HEADER_BYTES + (hash % self.slots) as usize * SLOT_BYTES
    }

    pub fn entry_at(self, number: u32) -> u64 {
        HEADER_BYTES as u64
            + u64::from(self.slots) * SLOT_BYTES as u64
            + u64::from(number) * ENTRY_BYTES as u64
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct IndexFile {
    pub name: String,
    pub header: IndexHeader,
    shape: IndexShape,
    checksum: u32,
    #[serde(skip)]
    verified: bool,
    /// Held for as long as the file has room, or has changes to write.
    #[serde(skip)]
    table: Option<Table>,
}

/// The header and the slots, as they are in the file, and what the file does not have yet.
struct Table {
    bytes: Vec<u8>,
    changed_pages: Vec<bool>,
    unwritten: Vec<u8>,
    prepared: bool,
}

impl Table {
    fn new(shape: IndexShape) -> Self {
        let size = shape.entry_at(0) as usize;
        let changed_pages = vec![false; size.div_ceil(PAGE_BYTES)];
        Self { bytes: vec![0; size], changed_pages, unwritten: Vec::new(), prepared: false }
    }

    /// Gives the entry that the slot held before.
    fn replace_slot(&mut self, at: usize, number: u32) -> u32 {
        let previous = u32::from_be_bytes(field(&self.bytes, at));
        self.bytes[at..at + SLOT_BYTES].copy_from_slice(&number.to_be_bytes());
        previous
    }
}

impl IndexFile {
    /// As in Apache RocketMQ, the first entry counts its seconds from the last time of the file before.
    pub fn new(name: String, shape: IndexShape, previous_last_ms: i64) -> Self {
        let header = IndexHeader { first_ms: previous_last_ms, next_entry: 1, ..IndexHeader::default() };
        Self { name, header, shape, checksum: 0, verified: true, table: Some(Table::new(shape)) }
    }

    pub fn is_sound(&self, shape: IndexShape) -> bool {
        let IndexHeader { slots_used, next_entry, .. } = self.header;
        self.shape == shape && slots_used < next_entry && next_entry <= shape.entries
    }

    pub fn has_room(&self) -> bool {
        self.header.next_entry < self.shape.entries
    }

    pub fn put(&mut self, hash: u32, record: &Record) {
        let (header, slot_at) = (&mut self.header, self.shape.slot_at(hash));
        let table = self.table.get_or_insert_with(|| Table::new(self.shape));
        let previous = table.replace_slot(slot_at, header.next_entry);
        table.changed_pages[slot_at / PAGE_BYTES] = true;
        let elapsed_ms =
            if header.first_ms > 0 { record.store_ms.saturating_sub(header.first_ms) } else { 0 };
        let seconds = (elapsed_ms / 1000).clamp(0, i32::MAX.into()) as i32;
        IndexEntry { hash, log_offset: record.log_offset.0, seconds, previous }.encode(&mut table.unwritten);

        if header.next_entry == 1 {
            (header.first_ms, header.first_offset) = (record.store_ms, record.log_offset.0);
        }
        (header.last_ms, header.last_offset) = (record.store_ms, record.log_offset.0);
        header.slots_used += u32::from(previous == 0);
        header.next_entry += 1;
    }

    fn first_unwritten(&self) -> u32 {
        self.header.next_entry
            - self.table.as_ref().map_or(0, |table| table.unwritten.len() / ENTRY_BYTES) as u32
    }

    pub fn write(&mut self, disk: &dyn Disk) -> Result<()> {
        let entries_at = self.shape.entry_at(self.first_unwritten());
        let Some(table) = &mut self.table else { return Ok(()) };
        if table.changed_pages.contains(&true) {
            if !std::mem::take(&mut table.prepared) {
                disk.reset(&self.name, entries_at, self.shape.entry_at(self.shape.entries))?;
            }
            disk.write(&self.name, entries_at, &table.unwritten)?;
            table.bytes[..HEADER_BYTES].copy_from_slice(&self.header.encode());
            table.changed_pages[0] = true;
            let mut at = 0;
            for run in table.changed_pages.chunk_by(|one, next| one == next) {
                let end = table.bytes.len().min(at + run.len() * PAGE_BYTES);
                if run[0] {
                    disk.write(&self.name, at as u64, &table.bytes[at..end])?;
                }
                at = end;
            }
            self.checksum = extend_checksum(self.checksum, &std::mem::take(&mut table.unwritten));
            table.changed_pages.fill(false);
            table.prepared = true;
        }
        if !self.has_room() {
            self.table = None;
        }
        Ok(())
    }

    /// Checks the entries, works out the slots from them, and notes the pages where the file differs.
    pub fn verify(&mut self, disk: &dyn Disk) -> Result<()> {
        if self.verified {
            return Ok(());
        }
        let (shape, mut table, mut number) = (self.shape, Table::new(self.shape), 0);
        let entries = shape.entry_at(1)..shape.entry_at(self.header.next_entry);
        let found = checksum(disk, &self.name, entries, |bytes| {
            for entry in bytes.as_chunks().0.iter().map(IndexEntry::decode) {
                number += 1;
                table.replace_slot(shape.slot_at(entry.hash), number);
            }
        })?;
        if found != self.checksum {
            return Err(self.damaged(disk, 1));
        }
        table.bytes[..HEADER_BYTES].copy_from_slice(&self.header.encode());
        let mut stored = [0; PAGE_BYTES];
        for (page, bytes) in table.bytes.chunks(PAGE_BYTES).enumerate() {
            disk.read(&self.name, (page * PAGE_BYTES) as u64, &mut stored)?;
            table.changed_pages[page] = stored[..bytes.len()] != *bytes;
        }
        (self.table, self.verified) = (Some(table), true);
        // On a full disk the table stays in memory, and look-ups use it from there.
        self.write(disk).ok();
        Ok(())
    }

    /// The number of the entry that begins this hash's chain; 0 if there is none, or nothing in these times.
    pub fn chain(&mut self, disk: &dyn Disk, hash: u32, times: &RangeInclusive<i64>) -> Result<u32> {
        if self.header.first_ms > *times.end() || self.header.last_ms < *times.start() {
            return Ok(0);
        }
        self.verify(disk)?;
        self.slot(disk, hash)
    }

    /// Follows the chain back to the next entry that may have this hash and be no later than `until_ms`.
    pub fn next_candidate(
        &self,
        disk: &dyn Disk,
        chain: &mut u32,
        hash: u32,
        until_ms: i64,
    ) -> Result<Option<u64>> {
        while *chain != 0 {
            let (number, entry) = (*chain, self.entry(disk, *chain)?);
            *chain = entry.previous;
            let earliest_ms = self.header.first_ms.saturating_add(i64::from(entry.seconds) * 1000);
            if entry.hash == hash && (number == 1 || earliest_ms <= until_ms) {
                return Ok(Some(entry.log_offset));
            }
        }
        Ok(None)
    }

    fn slot(&self, disk: &dyn Disk, hash: u32) -> Result<u32> {
        let (at, mut bytes) = (self.shape.slot_at(hash), [0; SLOT_BYTES]);
        match &self.table {
            Some(table) => bytes = field(&table.bytes, at),
            None => disk.read(&self.name, at as u64, &mut bytes)?,
        }
        Ok(u32::from_be_bytes(bytes))
    }

    fn entry(&self, disk: &dyn Disk, number: u32) -> Result<IndexEntry> {
        if number >= self.header.next_entry {
            return Err(self.damaged(disk, 0));
        }
        let mut bytes = [0; ENTRY_BYTES];
        match self.table.as_ref().zip(number.checked_sub(self.first_unwritten())) {
            Some((table, skipped)) => bytes = field(&table.unwritten, skipped as usize * ENTRY_BYTES),
            None => disk.read(&self.name, self.shape.entry_at(number), &mut bytes)?,
        }
        // A chain that did not lead back in time would never end.
        Some(IndexEntry::decode(&bytes))
            .filter(|entry| entry.previous < number)
            .ok_or_else(|| self.damaged(disk, number))
    }

    fn damaged(&self, disk: &dyn Disk, entry: u32) -> StoreError {
        StoreError::Damaged { file: disk.root().join(&self.name), offset: self.shape.entry_at(entry) }
    }
}
