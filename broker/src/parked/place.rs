//! The place of a parked record, and the second record that is made from it.

use std::fmt::{self, Display};
use std::net::SocketAddr;

use tracing::warn;
use wire::property::{REAL_QID, REAL_TOPIC};
use wire::{PropertiesBuf, QueueOffset, Record};

use super::{Result, illegal};
use crate::store::{Store, StoreError};

/// The property by which a record names the parked one that it settles, as `topic/queue/offset`.
pub const PARKED_AT: &str = "PARKED_AT";

/// When, and by which broker, a copy is made.
#[derive(Clone, Copy, Debug)]
pub struct Stamp {
    pub now_ms: i64,
    pub store_host: SocketAddr,
}

impl Stamp {
    pub(super) fn on<'a>(self, record: Record<'a>) -> Record<'a> {
        Record { store_ms: self.now_ms, store_host: self.store_host, ..record }
    }
}

#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub topic: &'a str,
    pub queue_id: u32,
    pub queue_offset: QueueOffset,
}

impl Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}/{}", self.topic, self.queue_id, self.queue_offset)
    }
}

impl<'a> Place<'a> {
    pub fn named_by(record: &Record<'a>) -> Option<Self> {
        let mut parts = record.properties.get(PARKED_AT)?.split('/');
        let (topic, queue_id, queue_offset) = (parts.next()?, parts.next()?, parts.next()?);
        Some(Self {
            topic,
            queue_id: queue_id.parse().ok()?,
            queue_offset: QueueOffset(queue_offset.parse().ok()?),
        })
    }

    /// The properties of `record`, naming this place.
    pub fn mark(self, record: &Record) -> PropertiesBuf {
        let mut properties = record.properties.to_buf();
        properties.set(PARKED_AT, self.to_string());
        properties
    }

    /// Appends the second record of the message that is parked here.
    pub fn deliver(self, store: &mut Store, parked: Record, stamp: Stamp) -> Result<()> {
        let properties = self.mark(&parked);
        store.append(&stamp.on(Record { properties: properties.view(), ..at_real_queue(parked)? }))?;
        Ok(())
    }

    /// Reads the record here and acts on it. `None` means that there is none, or that it can never
    /// be used: one damaged record must not hold up all that wait behind it.
    pub fn with_record<T>(
        self,
        store: &mut Store,
        act: impl FnOnce(&mut Store, Record) -> Result<T>,
    ) -> Result<Option<T>> {
        let outcome = store.message(self.topic, self.queue_id, self.queue_offset).and_then(|bytes| {
            let Some(bytes) = bytes else { return Ok(None) };
            act(store, Record::parse(&bytes).map_err(|error| illegal(error.to_string()))?).map(Some)
        });
        if let Err(error @ (StoreError::Damaged { .. } | StoreError::Illegal(_))) = &outcome {
            warn!("the parked message {self} is lost: {error}");
            return Ok(None);
        }
        outcome
    }
}

/// A parked record under the topic and queue that it was sent to.
pub fn at_real_queue<'a>(parked: Record<'a>) -> Result<Record<'a>> {
    let real_queue = parked.properties.get(REAL_TOPIC).zip(parked.properties.parsed(REAL_QID));
    let (topic, queue_id) = real_queue.ok_or_else(|| illegal("it does not name its real queue"))?;
    Ok(Record { topic, queue_id, ..parked })
}
