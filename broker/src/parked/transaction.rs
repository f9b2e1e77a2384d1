//! Transactions: a message that is delivered only if its producer's own work succeeds.
//!
//! The half message waits in `RMQ_SYS_TRANS_HALF_TOPIC`. A commit appends a copy to the real queue;
//! a rollback deletes nothing. Both leave an op record in `RMQ_SYS_TRANS_OP_HALF_TOPIC`, whose body
//! lists the settled half messages by queue offset: `0,1,`.
//!
//! A decision can be lost, so at a fixed interval the broker asks the producer group about every
//! half message that is old enough. A record cannot change, so to count a check it appends the half
//! message again, with `TRANSACTION_CHECK_TIMES` raised. After the last check it gives up, and moves
//! the message to `TRANS_CHECK_MAX_TIME_TOPIC`.
//!
//! Unlike on Apache RocketMQ, the first decision is final, whichever copy it names: a second commit
//! delivers nothing, nor does a commit after a rollback. And immunity uses up no checks.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use wire::name::{CHECK_MAX_TIME_TOPIC, HALF_TOPIC, OP_TOPIC};
use wire::property::{
    CHECK_IMMUNITY_TIME_IN_SECONDS, PGROUP, REAL_QID, REAL_TOPIC, TAGS, TRAN_MSG, TRANSACTION_CHECK_TIMES,
    TRANSACTION_ID,
};
use wire::protocol::{CheckTransactionRequest, EndTransactionRequest, TransactionState};
use wire::response_code::{SLAVE_NOT_AVAILABLE, SYSTEM_ERROR};
use wire::sys_flag::TRANSACTION_COMMIT;
use wire::{Frame, PropertiesBuf, QueueOffset, Record, request_code};

use super::place::{PARKED_AT, Place, Stamp, at_real_queue};
use super::{Parked, RELEASE_MESSAGES, Result, illegal};
use crate::broker::Broker;
use crate::config::BrokerConfig;
use crate::dispatch::{Outcome, Reply, Request};
use crate::remoting::Refusal;
use crate::store::{Appended, Store};

pub fn is_half(message: &Record) -> Result<bool> {
    let is_half = message.properties.get(TRAN_MSG).is_some_and(|text| text.eq_ignore_ascii_case("true"));
    if is_half && message.properties.get(PGROUP).is_none() {
        return Err(illegal("a half message needs PGROUP, the producer group to ask about it"));
    }
    Ok(is_half)
}

pub fn park(properties: &mut PropertiesBuf) -> (&'static str, u32) {
    if let Some(id) = properties.view().uniq_key().map(str::to_owned) {
        properties.set(TRANSACTION_ID, id);
    }
    (HALF_TOPIC, 0)
}

/// What came of a decision.
#[derive(Debug, PartialEq, Eq)]
pub enum Ended {
    Committed,
    RolledBack,
    StillUnknown,
    AlreadySettled,
    /// The offsets and the group do not name a half message.
    NoSuchHalf,
}

/// A question for any connected producer of a group. It counts even if there is none.
pub struct Check {
    pub producer_group: String,
    pub topic: String,
    pub request: Frame,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Transactions {
    /// By the queue offset of the first half record, which every later record of a transaction names.
    open: BTreeMap<QueueOffset, Open>,
    /// Decisions that have been appended but not yet read back.
    #[serde(skip)]
    deciding: BTreeSet<QueueOffset>,
    /// No scan before this has anything to do. After a start, the first finds out.
    #[serde(skip)]
    next_scan_ms: i64,
}

/// The latest half record of an open transaction.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Open {
    queue_offset: QueueOffset,
    store_ms: i64,
    checks: u32,
    /// Takes the place of the timeout.
    immunity_s: Option<u32>,
}

impl Open {
    /// The first scan that will ask about it. Scans fall on the multiples of the interval.
    fn scan_ms(&self, config: &BrokerConfig) -> i64 {
        let wait_ms = match (self.checks, self.immunity_s) {
            (0, Some(seconds)) => i64::from(seconds) * 1000,
            (0, None) => config.transaction_time_out.as_millis() as i64,
            _ => 0,
        };
        let ripe_ms = self.store_ms.saturating_add(wait_ms);
        let interval_ms = config.transaction_check_interval.as_millis().max(1) as i64;
        (ripe_ms / interval_ms * interval_ms).saturating_add(interval_ms)
    }
}

fn place(queue_offset: QueueOffset) -> Place<'static> {
    Place { topic: HALF_TOPIC, queue_id: 0, queue_offset }
}

/// A producer commits or rolls back a half message, on its own or because it was asked.
pub(crate) fn end_transaction(broker: &mut Broker, request: &Request) -> Outcome {
    let header: EndTransactionRequest = request.header()?;
    if broker.config.is_slave() {
        return Err(Refusal::new(SLAVE_NOT_AVAILABLE, "this broker is a slave, and takes no decisions"));
    }
    let stamp = Stamp { now_ms: request.now_ms, store_host: broker.address };
    if broker.parked.decide(&mut broker.store, &header, stamp)? == Ended::NoSuchHalf {
        return Err(Refusal::new(SYSTEM_ERROR, "the offsets and the producer group name no half message"));
    }
    Ok(Reply::Stored(Frame::success(&())))
}

impl Parked {
    /// Appends what a producer's decision calls for.
    pub(super) fn decide(
        &mut self,
        store: &mut Store,
        decision: &EndTransactionRequest,
        stamp: Stamp,
    ) -> Result<Ended> {
        let bytes = store.message(HALF_TOPIC, 0, decision.queue_offset)?.unwrap_or_default();
        let is_meant = |half: &Record| {
            half.log_offset == decision.log_offset
                && half.properties.get(PGROUP) == Some(decision.producer_group)
        };
        let Some(half) = Record::parse(&bytes).ok().filter(is_meant) else { return Ok(Ended::NoSuchHalf) };
        let first = Place::named_by(&half).map_or(half.queue_offset, |place| place.queue_offset);
        let Transactions { open, deciding, .. } = &mut self.transactions;
        let Some(latest) = open.get(&first).filter(|_| !deciding.contains(&first)) else {
            return Ok(Ended::AlreadySettled);
        };
        if decision.state == TransactionState::Unknown {
            return Ok(Ended::StillUnknown);
        }

        self.unread.get_or_insert(store.end());
        deciding.insert(first);
        let is_commit = decision.state == TransactionState::Commit;
        if is_commit {
            append_committed(store, half, first, stamp)?;
        }
        append_op(store, first, [first, half.queue_offset, latest.queue_offset].into(), stamp)?;
        Ok(if is_commit { Ended::Committed } else { Ended::RolledBack })
    }
}

fn append_committed(store: &mut Store, half: Record, first: QueueOffset, stamp: Stamp) -> Result<Appended> {
    let mut properties = place(first).mark(&half);
    store.append(&stamp.on(Record {
        sys_flag: half.sys_flag | TRANSACTION_COMMIT,
        half_offset: half.log_offset,
        properties: properties.remove(REAL_TOPIC).remove(REAL_QID).view(),
        ..at_real_queue(half)?
    }))
}

fn append_op(
    store: &mut Store,
    first: QueueOffset,
    settled: BTreeSet<QueueOffset>,
    stamp: Stamp,
) -> Result<Appended> {
    let body: String = settled.iter().map(|queue_offset| format!("{queue_offset},")).collect();
    let properties = PropertiesBuf::from_iter([(TAGS, "d"), (PARKED_AT, &place(first).to_string())]);
    store.append(&stamp.on(Record {
        topic: OP_TOPIC,
        born_ms: stamp.now_ms,
        born_host: stamp.store_host,
        body: body.as_bytes(),
        properties: properties.view(),
        ..Record::default()
    }))
}

impl Transactions {
    pub fn observe(&mut self, record: &Record, named: Option<Place>, config: &BrokerConfig) {
        let first = named.filter(|place| place.topic == HALF_TOPIC).map(|place| place.queue_offset);
        if record.topic == HALF_TOPIC {
            let open = Open {
                queue_offset: record.queue_offset,
                store_ms: record.store_ms,
                checks: first.and(record.properties.parsed(TRANSACTION_CHECK_TIMES)).unwrap_or(0),
                immunity_s: record.properties.parsed(CHECK_IMMUNITY_TIME_IN_SECONDS),
            };
            self.next_scan_ms = self.next_due().unwrap_or(i64::MAX).min(open.scan_ms(config));
            self.open.insert(first.unwrap_or(record.queue_offset), open);
        } else if let Some(first) = first {
            self.open.remove(&first);
        }
    }

    /// A decision that was not read back was lost with a failed write, and may be made again.
    pub fn forget_unwritten(&mut self) {
        self.deciding.clear();
    }

    pub fn next_due(&self) -> Option<i64> {
        (!self.open.is_empty()).then_some(self.next_scan_ms)
    }

    /// Asks about each transaction whose turn it is, or gives it up.
    pub fn check(&mut self, store: &mut Store, config: &BrokerConfig, stamp: Stamp) -> Result<Vec<Check>> {
        let mut checks = Vec::new();
        if stamp.now_ms < self.next_scan_ms {
            return Ok(checks);
        }
        let due = self.open.iter().filter(|(_, open)| open.scan_ms(config) <= stamp.now_ms);
        for (first, open) in
            due.take(RELEASE_MESSAGES).map(|(&first, &open)| (first, open)).collect::<Vec<_>>()
        {
            let appended = place(open.queue_offset).with_record(store, |store, half| {
                let mut properties = place(first).mark(&half);
                if open.checks >= config.transaction_check_max {
                    let given_up =
                        Record { topic: CHECK_MAX_TIME_TOPIC, properties: properties.view(), ..half };
                    return store.append(&stamp.on(given_up)).map(drop);
                }
                properties.set(TRANSACTION_CHECK_TIMES, (open.checks + 1).to_string());
                let copy = stamp.on(Record { properties: properties.view(), ..half });
                let Appended { log_offset, queue_offset, .. } = store.append(&copy)?;
                checks.push(question(Record { log_offset, queue_offset, ..copy }, &config.broker_name)?);
                Ok(())
            })?;
            if appended.is_none() {
                self.open.remove(&first); // Lost, so no record will ever say that it is settled.
            }
        }
        Ok(checks)
    }

    pub fn plan_next_scan(&mut self, now_ms: i64, config: &BrokerConfig) {
        if self.next_scan_ms <= now_ms {
            self.next_scan_ms = self.open.values().map(|open| open.scan_ms(config)).min().unwrap_or(i64::MAX);
        }
    }

    pub fn oldest(&self) -> Option<Place<'static>> {
        self.open.keys().next().copied().map(place)
    }

    pub fn first_open(&self) -> Option<QueueOffset> {
        self.open.values().map(|open| open.queue_offset).min()
    }
}

fn question(half: Record, broker_name: &str) -> Result<Check> {
    let message = at_real_queue(half)?;
    let mut body = Vec::new();
    message.encode(&mut body).map_err(|error| illegal(error.to_string()))?;
    let offset_id = half.offset_id().to_string();
    let header = CheckTransactionRequest {
        queue_offset: half.queue_offset,
        log_offset: half.log_offset,
        uniq_key: half.properties.uniq_key(),
        transaction_id: half.properties.uniq_key(),
        offset_id: Some(&offset_id),
        topic: Some(HALF_TOPIC),
        broker_name: Some(broker_name),
    };
    let request = Frame::request(request_code::CHECK_TRANSACTION_STATE, &header).one_way().with_body(body);
    let producer_group = half.properties.get(PGROUP).unwrap_or_default().into();
    Ok(Check { producer_group, topic: message.topic.into(), request })
}
