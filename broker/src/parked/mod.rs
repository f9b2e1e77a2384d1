//! Parked messages: stored now, delivered later.
//!
//! The CommitLog cannot hide a record or change it. So a message that must wait is written twice:
//! first under an internal topic that no consumer reads, with its destination in `REAL_TOPIC` and
//! `REAL_QID`, and when its time has come, again as a new record of the real queue.
//!
//! | Waits for        | Parked in                  | See              |
//! |------------------|----------------------------|------------------|
//! | a delay level    | `SCHEDULE_TOPIC_XXXX`      | `schedule.rs`    |
//! | a time           | `rmq_sys_wheel_timer`      | `timer.rs`       |
//! | its transaction  | `RMQ_SYS_TRANS_HALF_TOPIC` | `transaction.rs` |
//! | its next attempt | as for a delay level       | `retry.rs`       |
//!
//! This file parks, and `release.rs` delivers.
//!
//! Apache RocketMQ saves its progress through these topics every few seconds, and after a crash
//! delivers again what it had released since. Here the second record names the first, in the
//! property `PARKED_AT`, and what is still waiting is learned only by reading the log back. So
//! delivering a message and noting that it was delivered are one write, which a crash cannot split;
//! a failed write needs no undoing; and a slave knows all that its master knew.
//!
//! ```text
//! send    append the first record  ─► write ─► read back: `observe` adds it to what is waiting
//! alarm   append the second record ─► write ─► read back: `observe` takes the first off again
//! ```

mod place;
pub mod release;
pub mod retry;
pub mod schedule;
mod snapshot;
#[cfg(test)]
mod tests;
mod timer;
pub mod transaction;

use wire::property::{MAX_PROPERTIES_BYTES, REAL_QID, REAL_TOPIC};
use wire::sys_flag::{TRANSACTION_MASK, TRANSACTION_PREPARED};
use wire::{LogOffset, PropertiesBuf, QueueOffset, Record, name};

use place::{PARKED_AT, Place, Stamp};
use schedule::Schedule;
use timer::Timers;
use transaction::{Check, Transactions};

use crate::config::BrokerConfig;
use crate::store::{Appended, Result, Store, StoreError};

/// The most messages of each kind that are released at a time, so that requests get their turn.
const RELEASE_MESSAGES: usize = 256;
/// What a parked record must leave free for the properties that its later copies gain.
const HEADROOM_BYTES: usize = 160;

/// Every message that is waiting.
#[derive(Default)]
pub struct Parked {
    pub config: BrokerConfig,
    schedule: Schedule,
    timers: Timers,
    transactions: Transactions,
    /// From here on, the log may hold records of ours that have not been read back.
    unread: Option<LogOffset>,
    paused_until_ms: i64,
}

/// What a message that has just arrived waits for.
enum Wait {
    Level(u32),
    Until(i64),
    Decision,
}

impl Parked {
    /// Starts from the last checkpoint's snapshot, or without one from the start of the log.
    pub fn open(store: &mut Store, config: BrokerConfig) -> Result<Self> {
        let restored = store.take_snapshot().and_then(|(end, bytes)| Some((end, snapshot::decode(&bytes)?)));
        let (from, state) = restored.unwrap_or_else(|| (store.start(), Self::default()));
        let mut parked = Self { config, unread: Some(from), ..state };
        parked.read_back(store)?;
        Ok(parked)
    }

    /// Appends a message to its queue, or parks it if its properties say so.
    pub fn append(&mut self, store: &mut Store, message: &Record) -> Result<Appended> {
        let mut unmarked = PropertiesBuf::new();
        let message = without_marks(message, &mut unmarked);
        let Some(wait) = self.wait_of(&message)? else { return store.append(&message) };

        let mut properties = message.properties.to_buf();
        properties.set(REAL_TOPIC, message.topic).set(REAL_QID, message.queue_id.to_string());
        let (topic, queue_id) = match wait {
            Wait::Level(level) => schedule::park(level, &mut properties),
            Wait::Until(due_ms) => timer::park(due_ms, &mut properties),
            Wait::Decision => transaction::park(&mut properties),
        };
        let parked = Record { topic, queue_id, properties: properties.view(), ..message };

        // Whatever would stop the second record must stop the first: later there is no one to tell.
        name::check_topic(message.topic).map_err(|error| StoreError::Illegal(error.to_string()))?;
        if parked.properties.0.len() + HEADROOM_BYTES > MAX_PROPERTIES_BYTES
            || (parked.size() + message.topic.len() + HEADROOM_BYTES) as u64 > store.config().segment_bytes
        {
            return Err(illegal("the message or its properties are too large for it to be delayed"));
        }
        self.unread.get_or_insert(store.end());
        store.append(&parked)
    }

    /// Appends a batch, all or nothing. No message of a batch may wait.
    pub fn append_batch(&self, store: &mut Store, messages: &[Record]) -> Result<Vec<Appended>> {
        let mut unmarked = vec![PropertiesBuf::new(); messages.len()];
        let mut batch = Vec::with_capacity(messages.len());
        for (message, unmarked) in messages.iter().zip(&mut unmarked) {
            if self.wait_of(message)?.is_some() {
                return Err(illegal("a batch cannot hold a delayed or a half message"));
            }
            batch.push(without_marks(message, unmarked));
        }
        store.append_batch(&batch)
    }

    fn wait_of(&self, message: &Record) -> Result<Option<Wait>> {
        // A message that is being retried still has the properties of its first journey.
        let is_new = message.reconsume_times <= 0;
        let delay = match schedule::level_of(message, &self.config)? {
            Some(level) => Some(Wait::Level(level)),
            None if is_new => timer::due_ms_of(message, &self.config)?.map(Wait::Until),
            None => None,
        };
        match (is_new && transaction::is_half(message)?, delay) {
            (true, Some(_)) => Err(illegal("a half message cannot also be delayed")),
            (true, None) => Ok(Some(Wait::Decision)),
            (false, delay) => Ok(delay),
        }
    }

    /// Reads back what was parked and settled. Call it after every write, failed or not.
    pub fn read_back(&mut self, store: &mut Store) -> Result<()> {
        let Some(from) = self.unread else { return Ok(()) };
        store.scan(from.max(store.start()), |record| {
            let settled = Place::named_by(record);
            self.schedule.observe(record, settled);
            self.timers.observe(record, settled);
            self.transactions.observe(record, settled, &self.config);
        })?;
        self.transactions.forget_unwritten();
        self.schedule.find_due_times(store, &self.config)?;
        self.unread = None;
        Ok(())
    }

    /// On a slave, reads what the master has sent since the log ended at `old_end`.
    pub fn read_from_master(&mut self, store: &mut Store, old_end: LogOffset) -> Result<()> {
        self.unread.get_or_insert(old_end);
        self.read_back(store)
    }

    /// The state as of the end of the log, to be kept with a checkpoint.
    pub fn snapshot(&mut self, store: &mut Store) -> Result<Vec<u8>> {
        self.read_back(store)?;
        Ok(snapshot::encode(self))
    }

    /// The oldest record that is still waiting, which retention must spare.
    pub fn oldest(&self, store: &mut Store) -> Result<Option<LogOffset>> {
        let mut offsets = Vec::new();
        for place in self.schedule.heads().chain(self.timers.oldest()).chain(self.transactions.oldest()) {
            let queue_offset = place.queue_offset.max(store.range(place.topic, place.queue_id).start);
            let place = Place { queue_offset, ..place };
            offsets.extend(place.with_record(store, |_, record| Ok(record.log_offset))?);
        }
        Ok(offsets.into_iter().min())
    }

    /// Every record of the half topic before this one is settled, or has a later copy.
    pub fn checker_offset(&self, store: &Store) -> QueueOffset {
        self.transactions.first_open().unwrap_or(store.range(name::HALF_TOPIC, 0).end)
    }
}

/// Only the broker may say that a record settles another, or is not to be delivered. A client that
/// sends on a message that it has consumed repeats such marks without meaning to.
fn without_marks<'a>(message: &Record<'a>, unmarked: &'a mut PropertiesBuf) -> Record<'a> {
    let mut message = *message;
    if message.sys_flag & TRANSACTION_PREPARED != 0 {
        message.sys_flag &= !TRANSACTION_MASK;
    }
    if message.properties.get(PARKED_AT).is_some() {
        unmarked.reset(message.properties);
        message.properties = unmarked.remove(PARKED_AT).view();
    }
    message
}

fn illegal(why: impl Into<String>) -> StoreError {
    StoreError::Illegal(why.into())
}
