//! Syncing: moving the CommitLog from the page cache to the disk.
//!
//! A sync takes milliseconds however little it carries, so it runs outside the store's lock and covers all
//! that was written before it began (group commit). SYNC_FLUSH and ASYNC_FLUSH run the same job; they differ
//! only in whether the producer's acknowledgement waits for it.
//!
//! After each sync the flushed position goes into the file `checkpoint`, so that recovery can tell bytes that
//! were promised from bytes that were not. Apache RocketMQ keeps times there, in fields that we leave zero.
//!
//! ```text
//! 0  six i64, Apache's     48  u64 flushed position     56  u32 CRC of the position
//! ```

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};

use wire::LogOffset;

use super::Result;
use super::disk::{Disk, locked};
use super::segments::{FOLDER, Segments};

const FILE: &str = "checkpoint";
const FILE_BYTES: u64 = 4096;
const POSITION_AT: u64 = 48;
const COPY_BYTES: u64 = 1 << 20;

/// The flushed position that the file `checkpoint` holds, if it holds one.
pub fn recorded_position(disk: &dyn Disk) -> Result<Option<u64>> {
    let mut bytes = [0; 12];
    disk.read(FILE, POSITION_AT, &mut bytes)?;
    let [position @ .., a, b, c, d] = bytes;
    Ok((crc32fast::hash(&position) == u32::from_be_bytes([a, b, c, d])).then(|| u64::from_be_bytes(position)))
}

pub(super) struct Flush {
    segments: Segments,
    position: AtomicU64,
    /// After a failed write or sync, and at start-up, the files past the position cannot be trusted.
    distrusted: AtomicBool,
    /// A failed sync is reported only once, so two must never run side by side.
    syncing: Mutex<()>,
}

/// Makes the log durable up to where it ended when the job was taken.
#[must_use]
pub struct SyncJob {
    flush: Arc<Flush>,
    end: u64,
}

impl SyncJob {
    /// Gives the flushed position, which may be further still.
    pub fn run(self) -> Result<LogOffset> {
        let flush = &self.flush;
        let _alone = locked(&flush.syncing);
        if flush.position() < self.end {
            if flush.distrusted.load(SeqCst) {
                let source = std::io::Error::other("an earlier write or sync failed");
                return Err(flush.segments.disk.error(FOLDER, source));
            }
            flush.sync(self.end).inspect_err(|_| flush.distrust())?;
        }
        Ok(LogOffset(flush.position()))
    }
}

impl Flush {
    pub fn new(segments: Segments, position: u64) -> Arc<Self> {
        Arc::new(Self {
            segments,
            position: position.into(),
            distrusted: true.into(),
            syncing: Mutex::new(()),
        })
    }

    pub fn position(&self) -> u64 {
        self.position.load(SeqCst)
    }

    pub fn job(self: &Arc<Self>, end: u64) -> SyncJob {
        SyncJob { flush: self.clone(), end }
    }

    pub fn distrust(&self) {
        self.distrusted.store(true, SeqCst);
    }

    /// If the files are distrusted, makes them hold exactly the log up to `end`, durably.
    pub fn repair(&self, end: u64) -> Result<()> {
        if !self.distrusted.load(SeqCst) {
            return Ok(());
        }
        let _alone = locked(&self.syncing);
        let disk = &self.segments.disk;
        self.erase_from(end)?;
        self.write_again(end)?;
        disk.reset(FILE, FILE_BYTES, FILE_BYTES)?;
        disk.sync(&self.segments.file(end))?;
        self.sync(end)?;
        disk.sync(FILE)?;
        disk.sync_folder("")?;
        self.distrusted.store(false, SeqCst);
        Ok(())
    }

    /// Leftovers past the end could pass for records once new ones have been written up to them.
    fn erase_from(&self, end: u64) -> Result<()> {
        let Segments { disk, segment_bytes } = &self.segments;
        for start in self.segments.list()?.into_iter().rev().take_while(|&start| start > end) {
            disk.remove(&self.segments.file(start))?;
            disk.sync_folder(FOLDER)?;
        }
        disk.reset(&self.segments.file(end), end % segment_bytes, *segment_bytes)?;
        disk.sync_folder(FOLDER)
    }

    /// When a sync fails, Linux marks the pages clean all the same, and the next sync would skip them.
    fn write_again(&self, end: u64) -> Result<()> {
        let (mut at, mut bytes) = (self.position(), Vec::new());
        self.segments.walk_all(at, end, |_| Ok(()))?;
        while at < end {
            self.segments.read(at, COPY_BYTES.min(end - at), &mut bytes)?;
            self.segments.write(at, &bytes)?;
            at += bytes.len() as u64;
        }
        Ok(())
    }

    fn sync(&self, end: u64) -> Result<()> {
        let Segments { disk, segment_bytes } = &self.segments;
        for start in (self.segments.start_of(self.position())..end).step_by(*segment_bytes as usize) {
            disk.sync(&self.segments.file(start))?;
        }
        // This write is not synced itself, so after a power cut the file may say too little, but never too much.
        let position = end.to_be_bytes();
        disk.write(FILE, POSITION_AT, &[&position[..], &crc32fast::hash(&position).to_be_bytes()].concat())?;
        self.position.store(end, SeqCst);
        Ok(())
    }
}
