//! Timers: delivery at any chosen time.
//!
//! Such messages do not arrive in order of due time, so unlike those of a delay level they must be
//! sorted. They wait in the one queue of `rmq_sys_wheel_timer`, with the due time in `TIMER_OUT_MS`,
//! and a sorted set in memory holds 16 bytes for each: that time, and its place in the queue.
//!
//! Left out: Apache RocketMQ sorts on disk, in a wheel of one-second slots. That needs no memory for
//! a waiting message, but is up to a slot late and keeps no order within one. Nor can a timer be
//! recalled here.

use std::collections::BTreeSet;

use wire::name::TIMER_TOPIC;
use wire::property::{
    TIMER_DELAY_MS, TIMER_DELAY_SEC, TIMER_DELIVER_MS, TIMER_DEQUEUE_MS, TIMER_ENQUEUE_MS, TIMER_OUT_MS,
};
use wire::{PropertiesBuf, QueueOffset, Record};

use super::place::{Place, Stamp};
use super::{RELEASE_MESSAGES, Result, illegal};
use crate::config::BrokerConfig;
use crate::store::Store;

/// The ways to ask for a time. Of several, the first counts.
pub const PROPERTIES: [&str; 3] = [TIMER_DELAY_SEC, TIMER_DELAY_MS, TIMER_DELIVER_MS];

/// The time that a message asks for, unless that has passed.
pub fn due_ms_of(message: &Record, config: &BrokerConfig) -> Result<Option<i64>> {
    let (properties, now_ms) = (message.properties, message.store_ms);
    // Nearly every message has no timer, and one that has `TIMER_OUT_MS` has already waited.
    if !properties.0.contains("TIMER_") || properties.get(TIMER_OUT_MS).is_some() {
        return Ok(None);
    }
    if properties.get("TIMER_DEL_UNIQKEY").is_some() {
        return Err(illegal("TIMER_DEL_UNIQKEY is not supported: this broker cannot recall a timer"));
    }
    let asked = PROPERTIES.into_iter().find_map(|name| Some((name, properties.get(name)?)));
    let Some((name, text)) = asked else { return Ok(None) };
    let number: i64 = text.parse().map_err(|_| illegal(format!("{name} must be a whole number")))?;
    let delay_ms = match name {
        TIMER_DELAY_SEC => number.saturating_mul(1000),
        TIMER_DELAY_MS => number,
        _ => number.saturating_sub(now_ms),
    };
    let max_s = i64::from(config.timer_max_delay_sec);
    if delay_ms > max_s * 1000 {
        return Err(illegal(format!("{name} is more than timerMaxDelaySec ({max_s} s) ahead")));
    }
    Ok((delay_ms > 0).then(|| now_ms + delay_ms))
}

pub fn park(due_ms: i64, properties: &mut PropertiesBuf) -> (&'static str, u32) {
    properties.set(TIMER_OUT_MS, due_ms.to_string());
    (TIMER_TOPIC, 0)
}

#[derive(Default)]
pub struct Timers {
    pub waiting: BTreeSet<(i64, QueueOffset)>,
}

fn place(queue_offset: QueueOffset) -> Place<'static> {
    Place { topic: TIMER_TOPIC, queue_id: 0, queue_offset }
}

impl Timers {
    pub fn observe(&mut self, record: &Record, settled: Option<Place>) {
        let due_ms = || record.properties.parsed(TIMER_OUT_MS).unwrap_or(0);
        if record.topic == TIMER_TOPIC {
            self.waiting.insert((due_ms(), record.queue_offset));
        } else if let Some(Place { topic: TIMER_TOPIC, queue_offset, .. }) = settled {
            self.waiting.remove(&(due_ms(), queue_offset));
        }
    }

    /// A delay was counted from a time rounded down, so its last millisecond is waited out.
    pub fn next_due(&self) -> Option<i64> {
        self.waiting.first().map(|(due_ms, _)| due_ms.saturating_add(1))
    }

    /// Appends each due message to its real queue.
    pub fn release(&mut self, store: &mut Store, stamp: Stamp) -> Result<()> {
        let due = self.waiting.iter().take_while(|(due_ms, _)| *due_ms < stamp.now_ms);
        for timer @ (_, queue_offset) in due.take(RELEASE_MESSAGES).copied().collect::<Vec<_>>() {
            let place = place(queue_offset);
            let appended = place.with_record(store, |store, parked| {
                let mut properties = parked.properties.to_buf();
                properties.set(TIMER_ENQUEUE_MS, parked.store_ms.to_string());
                properties.set(TIMER_DEQUEUE_MS, stamp.now_ms.to_string());
                place.deliver(store, Record { properties: properties.view(), ..parked }, stamp)
            })?;
            if appended.is_none() {
                self.waiting.remove(&timer); // Lost, so no record will ever say that it is settled.
            }
        }
        Ok(())
    }

    pub fn oldest(&self) -> Option<Place<'static>> {
        self.waiting.iter().map(|&(_, queue_offset)| queue_offset).min().map(place)
    }
}
