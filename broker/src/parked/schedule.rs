//! Delay levels: `1s 5s 10s 30s 1m ... 2h`.
//!
//! Level n is queue n - 1 of `SCHEDULE_TOPIC_XXXX`. All messages of a level wait equally long, so
//! each queue is already in order of due time, and only its first unreleased message needs watching.
//! That is why the levels are fixed: there is no sorting and no time wheel, and a billion waiting
//! messages cost no more memory than one.
//!
//! Left out: Apache RocketMQ looks at each queue every 100 ms. We know when the next is due.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wire::name::SCHEDULE_TOPIC;
use wire::property::DELAY;
use wire::protocol::DelayOffsetTable;
use wire::{PropertiesBuf, QueueOffset, Record};

use super::place::{Place, Stamp};
use super::{RELEASE_MESSAGES, Result, illegal, timer};
use crate::broker::Broker;
use crate::config::BrokerConfig;
use crate::dispatch::{Outcome, Reply, Request};
use crate::store::Store;

/// The level that a message asks for. One past the end of the table gets the last.
pub fn level_of(message: &Record, config: &BrokerConfig) -> Result<Option<u32>> {
    let Some(text) = message.properties.get(DELAY) else { return Ok(None) };
    let level: i64 = text.parse().map_err(|_| illegal("DELAY must be a whole number, the delay level"))?;
    Ok((level > 0).then(|| level.min(config.message_delay_level.max_level().into()) as u32))
}

pub fn park(level: u32, properties: &mut PropertiesBuf) -> (&'static str, u32) {
    properties.set(DELAY, level.to_string());
    for timer in timer::PROPERTIES {
        properties.remove(timer); // The level wins.
    }
    (SCHEDULE_TOPIC, level - 1)
}

#[derive(Default, Serialize, Deserialize)]
pub struct Schedule {
    /// By queue id. A queue stays here, and is drained, even if the table of levels gets shorter.
    heads: BTreeMap<u32, Head>,
}

/// The first message of a level that has not been released.
#[derive(Default, Serialize, Deserialize)]
struct Head {
    offset: QueueOffset,
    /// `None` until that message has come and has been read.
    #[serde(skip)]
    due_ms: Option<i64>,
}

fn place(queue_id: u32, queue_offset: QueueOffset) -> Place<'static> {
    Place { topic: SCHEDULE_TOPIC, queue_id, queue_offset }
}

/// The store time was rounded down to a millisecond, so one more keeps us from being early.
fn due_ms(parked: &Record, config: &BrokerConfig) -> i64 {
    let level = parked.queue_id.saturating_add(1);
    parked.store_ms.saturating_add(config.message_delay_level.delay_ms(level) + 1)
}

impl Schedule {
    pub fn observe(&mut self, record: &Record, settled: Option<Place>) {
        if record.topic == SCHEDULE_TOPIC {
            self.heads.entry(record.queue_id).or_insert(Head { offset: record.queue_offset, due_ms: None });
        } else if let Some(Place { topic: SCHEDULE_TOPIC, queue_id, queue_offset }) = settled {
            self.heads.insert(queue_id, Head { offset: queue_offset + 1, due_ms: None });
        }
    }

    pub fn find_due_times(&mut self, store: &mut Store, config: &BrokerConfig) -> Result<()> {
        for (&queue_id, head) in self.heads.iter_mut().filter(|(_, head)| head.due_ms.is_none()) {
            let stored = store.range(SCHEDULE_TOPIC, queue_id);
            head.offset = head.offset.max(stored.start);
            while head.due_ms.is_none() && head.offset < stored.end {
                let place = place(queue_id, head.offset);
                match place.with_record(store, |_, parked| Ok(due_ms(&parked, config)))? {
                    None => head.offset += 1,
                    due_ms => head.due_ms = due_ms,
                }
            }
        }
        Ok(())
    }

    pub fn next_due(&self) -> Option<i64> {
        self.heads.values().filter_map(|head| head.due_ms).min()
    }

    /// Appends each due message to its real queue.
    pub fn release(&mut self, store: &mut Store, config: &BrokerConfig, stamp: Stamp) -> Result<()> {
        let is_due = |due_ms: i64| due_ms <= stamp.now_ms;
        for (&queue_id, head) in self.heads.iter_mut().filter(|(_, head)| head.due_ms.is_some_and(is_due)) {
            for offset in (head.offset.0..).take(RELEASE_MESSAGES).map(QueueOffset) {
                let place = place(queue_id, offset);
                let delivered = place.with_record(store, |store, parked| {
                    let is_due = is_due(due_ms(&parked, config));
                    if is_due {
                        place.deliver(store, parked, stamp)?;
                    }
                    Ok(is_due)
                })?;
                if delivered.is_none() && offset == head.offset {
                    head.offset += 1; // Lost, so no record will ever say that it is settled.
                }
                if delivered != Some(true) {
                    break;
                }
            }
            // Reading back what was written moves the head, and finds the next due time.
            head.due_ms = None;
        }
        Ok(())
    }

    /// The next message to be released at each level.
    pub fn offsets(&self) -> BTreeMap<u32, QueueOffset> {
        self.heads.iter().map(|(&queue_id, head)| (queue_id + 1, head.offset)).collect()
    }

    pub fn heads(&self) -> impl Iterator<Item = Place<'static>> {
        self.heads.iter().map(|(&queue_id, head)| place(queue_id, head.offset))
    }
}

/// An Apache slave asks how far each level has got.
pub(crate) fn delay_offsets(broker: &mut Broker, _: &Request) -> Outcome {
    Reply::json(&DelayOffsetTable { offset_table: broker.parked.schedule.offsets(), ..Default::default() })
}
