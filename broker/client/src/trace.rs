//! Message trace. The broker traces nothing: clients that opt in describe what they did in ordinary messages to
//! the trace topic, keyed by the id of the message concerned.
//!
//! Byte 1 ends a field and byte 2 a record. After its kind, a record has these fields:
//!
//! ```text
//! Pub        time, region, group, topic, id, tag, keys, broker, body size, cost, type, offset id, success
//! SubBefore  time, region, group, request, id, reconsume times, keys
//! SubAfter   request, id, cost, success, keys, outcome, time, group
//! ```

use std::sync::Mutex;

use tokio::task::JoinSet;
use wire::name::TRACE_TOPIC;
use wire::property::KEYS;

use crate::task::lock;
use crate::{Client, Message, Producer};

const END_OF_FIELD: &str = "\u{1}";
const END_OF_RECORD: char = '\u{2}';
const REGION: &str = "DefaultRegion";
const TRACE_GROUP: &str = "_INNER_TRACE_PRODUCER";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum TraceKind {
    /// A producer has sent the message.
    #[default]
    Pub,
    /// A listener is about to get it.
    SubBefore,
    /// That listener has returned.
    SubAfter,
}

/// One step of a message's path. The fields that its kind lacks are empty or 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TraceRecord {
    pub kind: TraceKind,
    pub time_ms: i64,
    pub group: String,
    pub message_id: String,
    pub keys: String,
    pub success: bool,
    pub cost_ms: i64,
    pub topic: String,
    pub tag: String,
    pub broker_addr: String,
    pub body_bytes: usize,
    /// 0 normal, 1 half, 2 commit, 3 delayed.
    pub message_type: u8,
    pub offset_id: String,
    /// The same in the two records of one delivery.
    pub request_id: String,
    pub reconsume_times: u32,
}

impl TraceRecord {
    /// The records in the body of a trace message. Kinds other than these three are skipped.
    pub fn decode(body: &str) -> Vec<Self> {
        body.split(END_OF_RECORD).filter_map(Self::decode_one).collect()
    }

    fn decode_one(record: &str) -> Option<Self> {
        // Java spells a missing tag or key `null`.
        let fields: Vec<&str> =
            record.split(END_OF_FIELD).map(|field| if field == "null" { "" } else { field }).collect();
        Some(match fields[..] {
            [
                "Pub",
                time,
                _,
                group,
                topic,
                id,
                tag,
                keys,
                broker,
                size,
                cost,
                kind,
                offset_id,
                success,
                ..,
            ] => Self {
                topic: topic.into(),
                tag: tag.into(),
                broker_addr: broker.into(),
                body_bytes: size.parse().ok()?,
                cost_ms: cost.parse().ok()?,
                message_type: kind.parse().ok()?,
                offset_id: offset_id.into(),
                success: success == "true",
                ..Self::new(TraceKind::Pub, time.parse().ok()?, group, id, keys)
            },
            ["SubBefore", time, _, group, request, id, times, keys, ..] => Self {
                request_id: request.into(),
                reconsume_times: times.parse().ok()?,
                ..Self::new(TraceKind::SubBefore, time.parse().ok()?, group, id, keys)
            },
            ["SubAfter", request, id, cost, success, keys, _, ref optional @ ..] => {
                let time_ms = optional.first().and_then(|time| time.parse().ok()).unwrap_or(0);
                Self {
                    request_id: request.into(),
                    cost_ms: cost.parse().ok()?,
                    success: success == "true",
                    ..Self::new(TraceKind::SubAfter, time_ms, optional.get(1).unwrap_or(&""), id, keys)
                }
            }
            _ => return None,
        })
    }

    pub(crate) fn new(kind: TraceKind, time_ms: i64, group: &str, message_id: &str, keys: &str) -> Self {
        let (group, message_id, keys) = (group.into(), message_id.into(), keys.into());
        Self { kind, time_ms, group, message_id, keys, success: true, ..Self::default() }
    }

    #[rustfmt::skip]
    fn encode(&self) -> String {
        let Self { group, message_id: id, keys, request_id: request, .. } = self;
        let (time, cost, success) = (self.time_ms.to_string(), self.cost_ms.to_string(), self.success.to_string());
        let mut record = match self.kind {
            TraceKind::Pub => [
                "Pub", &time, REGION, group, &self.topic, id, &self.tag, keys, &self.broker_addr,
                &self.body_bytes.to_string(), &cost, &self.message_type.to_string(), &self.offset_id, &success,
            ].join(END_OF_FIELD),
            // Java drops an empty last field when it splits, and then misses it.
            TraceKind::SubBefore => [
                "SubBefore", &time, REGION, group, request, id, &self.reconsume_times.to_string(),
                if keys.is_empty() { "null" } else { keys },
            ].join(END_OF_FIELD),
            TraceKind::SubAfter => [
                "SubAfter", request, id, &cost, &success, keys, if self.success { "0" } else { "4" }, &time, group,
            ].join(END_OF_FIELD),
        };
        record.push(END_OF_RECORD);
        record
    }
}

/// Sends trace records in the background. One that cannot be sent is lost: tracing never fails the real work.
pub(crate) struct Tracer {
    producer: Producer,
    under_way: Mutex<JoinSet<()>>,
}

impl Tracer {
    pub fn new(client: &Client) -> Self {
        Self { producer: client.without_observer().producer(TRACE_GROUP), under_way: Mutex::default() }
    }

    pub fn record(&self, record: &TraceRecord) {
        let keys = format!("{} {}", record.message_id, record.keys);
        let message = Message::new(TRACE_TOPIC, record.encode()).property(KEYS, keys.trim_end());
        let producer = self.producer.clone();
        let mut under_way = lock(&self.under_way);
        while under_way.try_join_next().is_some() {}
        under_way.spawn(async move { _ = producer.send(message).await });
    }

    pub async fn flush(&self) {
        let under_way = std::mem::take(&mut *lock(&self.under_way));
        under_way.join_all().await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_reads_back_as_written() {
        let base = |kind| TraceRecord::new(kind, 1_700_000_000_000, "group", "ID", "");
        let records = [
            TraceRecord {
                topic: "T".into(),
                tag: "A".into(),
                body_bytes: 5,
                cost_ms: 2,
                ..base(TraceKind::Pub)
            },
            TraceRecord { request_id: "R".into(), reconsume_times: 1, ..base(TraceKind::SubBefore) },
            TraceRecord { request_id: "R".into(), success: false, cost_ms: 7, ..base(TraceKind::SubAfter) },
        ];
        let body: String = records.iter().map(TraceRecord::encode).collect();
        assert_eq!(TraceRecord::decode(&body), records);
    }

    #[test]
    fn short_and_foreign_records_do_not_hide_the_rest() {
        let body = "EndTransaction|1;Pub|1;SubAfter|R|ID|3|true|null|0|;"
            .replace('|', "\u{1}")
            .replace(';', "\u{2}");
        let [record] = &TraceRecord::decode(&body)[..] else { panic!("one record is readable") };
        assert_eq!((record.kind, record.cost_ms, record.keys.as_str()), (TraceKind::SubAfter, 3, ""));
    }
}
