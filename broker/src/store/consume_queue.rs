//! The ConsumeQueue: one queue's table of contents for the CommitLog.
//!
//! A queue holds no messages, only an entry for each. Entries have one size, so message n is found without
//! searching, at byte 20n. Each file is named by the number of its first byte.
//!
//! ```text
//! consumequeue/<topic>/<queue id>/00000000000000000000
//! entry:   0  u64 CommitLog offset     8  u32 size     12  i64 tag code
//! ```
//!
//! New entries wait in memory, where reads already see them, and are written in bulk. The files are never
//! synced: we keep a checksum of each, test it at first use, and rebuild from the log if it is wrong.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::disk::Disk;
use super::segments::offset_in_name;
use super::{Result, StoreError};

pub const FOLDER: &str = "consumequeue";
pub const ENTRY_BYTES: u64 = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct QueueEntry {
    pub log_offset: u64,
    pub size: u32,
    /// The hash of the tag; in the schedule topic, the due time.
    pub tag_code: i64,
}

impl QueueEntry {
    pub fn decode(bytes: &[u8; ENTRY_BYTES as usize]) -> Self {
        Self {
            log_offset: u64::from_be_bytes(field(bytes, 0)),
            size: u32::from_be_bytes(field(bytes, 8)),
            tag_code: i64::from_be_bytes(field(bytes, 12)),
        }
    }

    fn encode(&self, out: &mut Vec<u8>) {
        out.extend(self.log_offset.to_be_bytes());
        out.extend(self.size.to_be_bytes());
        out.extend(self.tag_code.to_be_bytes());
    }

    pub fn end(&self) -> u64 {
        self.log_offset.saturating_add(self.size.into())
    }
}

/// The bytes of one field of a fixed layout.
pub(super) fn field<const SIZE: usize>(bytes: &[u8], at: usize) -> [u8; SIZE] {
    std::array::from_fn(|index| bytes[at + index])
}

/// The CRC-32 of a part of a file, which `inspect` sees in chunks of whole entries.
pub(super) fn checksum(
    disk: &dyn Disk,
    file: &str,
    part: Range<u64>,
    mut inspect: impl FnMut(&[u8]),
) -> Result<u32> {
    const CHUNK_BYTES: u64 = 4096 * ENTRY_BYTES;
    let (mut hasher, mut chunk) = (crc32fast::Hasher::new(), Vec::new());
    for at in part.clone().step_by(CHUNK_BYTES as usize) {
        chunk.resize(CHUNK_BYTES.min(part.end - at) as usize, 0);
        disk.read(file, at, &mut chunk)?;
        hasher.update(&chunk);
        inspect(&chunk);
    }
    Ok(hasher.finalize())
}

pub(super) fn extend_checksum(checksum: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(checksum);
    hasher.update(bytes);
    hasher.finalize()
}

#[derive(Serialize, Deserialize)]
pub(super) struct ConsumeQueue {
    folder: String,
    entries_per_file: u64,
    /// The first message that retention has left.
    pub min: u64,
    /// The offset that the next message gets.
    pub max: u64,
    pub last_log_offset: u64,
    files: Vec<QueueFile>,
    #[serde(skip)]
    unwritten: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct QueueFile {
    entries: Range<u64>,
    checksum: u32,
    #[serde(skip)]
    verified: bool,
    /// It exists, and is zeros past its entries.
    #[serde(skip)]
    prepared: bool,
}

impl ConsumeQueue {
    pub fn new(folder: String, file_bytes: u64) -> Self {
        let (entries_per_file, files, unwritten) = (file_bytes / ENTRY_BYTES, Vec::new(), Vec::new());
        Self { folder, entries_per_file, min: 0, max: 0, last_log_offset: 0, files, unwritten }
    }

    /// Whether a state that was read from a checkpoint is one that this queue can be in.
    pub fn is_sound(&self, folder: &str, file_bytes: u64) -> bool {
        let per_file = file_bytes / ENTRY_BYTES;
        let mut next = self.files.first().map_or(self.max, |file| file.entries.start);
        let is_in_order = next <= self.min && self.min <= self.max && self.max < 1 << 57;
        let files_follow = self.files.iter().all(|QueueFile { entries, .. }| {
            let follows = std::mem::replace(&mut next, entries.end) == entries.start;
            follows && !entries.is_empty() && entries.start / per_file == (entries.end - 1) / per_file
        });
        self.folder == folder
            && self.entries_per_file == per_file
            && is_in_order
            && files_follow
            && next == self.max
    }

    /// Forgets all entries. The next one will be number `at`.
    pub fn restart(&mut self, at: u64) {
        (self.min, self.max, self.files, self.unwritten) = (at, at, Vec::new(), Vec::new());
    }

    pub fn push(&mut self, number: u64, entry: QueueEntry) {
        if number != self.max {
            self.restart(number); // The log begins after the queue did.
        }
        entry.encode(&mut self.unwritten);
        (self.max, self.last_log_offset) = (number + 1, entry.log_offset);
    }

    fn first_unwritten(&self) -> u64 {
        self.max - self.unwritten.len() as u64 / ENTRY_BYTES
    }

    /// The file that holds an entry, and the entry's place in it.
    fn locate(&self, number: u64) -> (String, u64) {
        let within = number % self.entries_per_file;
        (format!("{}/{:020}", self.folder, (number - within) * ENTRY_BYTES), within * ENTRY_BYTES)
    }

    pub fn write(&mut self, disk: &dyn Disk) -> Result<()> {
        while !self.unwritten.is_empty() {
            let first = self.first_unwritten();
            let (name, at) = self.locate(first);
            if self.files.last().is_none_or(|file| at == 0 && !file.entries.is_empty()) {
                self.files.push(QueueFile {
                    entries: first..first,
                    checksum: 0,
                    verified: true,
                    prepared: false,
                });
            }
            let Some(file) = self.files.last_mut() else { break };
            let file_bytes = self.entries_per_file * ENTRY_BYTES;
            let bytes = &self.unwritten[..self.unwritten.len().min((file_bytes - at) as usize)];
            if !std::mem::take(&mut file.prepared) {
                disk.reset(&name, at, file_bytes)?;
            }
            disk.write(&name, at, bytes)?;
            file.prepared = true;
            file.checksum = extend_checksum(file.checksum, bytes);
            file.entries.end += bytes.len() as u64 / ENTRY_BYTES;
            self.unwritten.drain(..bytes.len());
        }
        self.unwritten.shrink_to_fit();
        Ok(())
    }

    /// Up to `count` entries from number `from`, which must be in `min..max`; at least one.
    pub fn read(&mut self, disk: &dyn Disk, from: u64, count: u64) -> Result<Vec<QueueEntry>> {
        let decode =
            |bytes: &[u8]| bytes.as_chunks().0.iter().take(count as usize).map(QueueEntry::decode).collect();
        if let Some(skipped) = from.checked_sub(self.first_unwritten()) {
            return Ok(decode(&self.unwritten[(skipped * ENTRY_BYTES) as usize..]));
        }
        let index = self.files.partition_point(|file| file.entries.end <= from);
        self.verify_file(disk, index)?;
        let mut bytes = vec![0; (count.min(self.files[index].entries.end - from) * ENTRY_BYTES) as usize];
        let (name, at) = self.locate(from);
        disk.read(&name, at, &mut bytes)?;
        Ok(decode(&bytes))
    }

    fn verify_file(&mut self, disk: &dyn Disk, index: usize) -> Result<()> {
        let file = &self.files[index];
        if !file.verified {
            let (name, at) = self.locate(file.entries.start);
            let end = at + (file.entries.end - file.entries.start) * ENTRY_BYTES;
            if checksum(disk, &name, at..end, |_| ())? != file.checksum {
                return Err(StoreError::Damaged { file: disk.root().join(name), offset: at });
            }
            self.files[index].verified = true;
        }
        Ok(())
    }

    /// Checks that every file is there, and if `thorough` what is in it.
    pub fn verify(&mut self, disk: &dyn Disk, thorough: bool) -> Result<()> {
        for index in 0..self.files.len() {
            if thorough || disk.size(&self.locate(self.files[index].entries.start).0)?.is_none() {
                self.verify_file(disk, index)?;
            }
        }
        Ok(())
    }

    /// Erases the entries that were written after the checkpoint: the log may have lost their messages.
    pub fn trim(&self, disk: &dyn Disk) -> Result<()> {
        let (last, at) = self.locate(self.max);
        for name in disk.list(&self.folder)? {
            let file = format!("{}/{name}", self.folder);
            if offset_in_name(&name).is_none_or(|first_byte| first_byte >= self.max * ENTRY_BYTES) {
                disk.remove(&file)?;
            } else if file == last {
                disk.reset(&file, at, self.entries_per_file * ENTRY_BYTES)?;
            }
        }
        Ok(())
    }

    /// Moves `min` to the first message that the log still has, and deletes the files before it but the last.
    pub fn expire(&mut self, disk: &dyn Disk, log_start: u64) -> Result<()> {
        let numbers = self.min..self.max;
        let expired = |number| Ok(self.read(disk, number, 1)?[0].log_offset < log_start);
        self.min = partition_point(numbers, expired)?;
        while self.files.len() > 1 && self.files[0].entries.end <= self.min {
            disk.remove(&self.locate(self.files[0].entries.start).0)?;
            self.files.remove(0);
        }
        Ok(())
    }
}

/// Binary search for the first number of which `is_before` is false.
pub(super) fn partition_point(
    mut range: Range<u64>,
    mut is_before: impl FnMut(u64) -> Result<bool>,
) -> Result<u64> {
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        if is_before(middle)? { range.start = middle + 1 } else { range.end = middle }
    }
    Ok(range.start)
}
