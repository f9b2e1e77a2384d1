//! What an administrator asks a broker: progress, connections, look-ups and resets.
//!
//! 25 UPDATE_BROKER_CONFIG and the reply to 26 GET_BROKER_CONFIG carry `key=value` lines, not JSON.

use std::collections::BTreeMap;

use crate::header::headers;
use crate::json::{QueueTable, bodies, queue_table};
use crate::protocol::{ConsumeFromWhere, ConsumeType, MessageModel, Subscription};
use crate::{LogOffset, QueueOffset};

headers! {
    /// 208 GET_CONSUME_STATS, answered by [`ConsumeStats`].
    pub struct ConsumeStatsRequest<'a> {
        group: &'a str = "consumerGroup",
        topic: Option<&'a str> = "topic",
    }

    /// 204 GET_PRODUCER_CONNECTION_LIST, answered by [`ProducerConnections`].
    pub struct ProducerGroupRequest<'a> {
        group: &'a str = "producerGroup",
    }

    /// 307 GET_CONSUMER_RUNNING_INFO, which the broker passes on to that client.
    pub struct RunningInfoRequest<'a> {
        group: &'a str = "consumerGroup",
        client_id: &'a str = "clientId",
        jstack: bool = "jstackEnable",
    }

    /// 33 VIEW_MESSAGE_BY_ID. The reply's body is one record.
    pub struct ViewMessageRequest<'a> {
        log_offset: LogOffset = "offset",
        topic: Option<&'a str> = "topic",
    }

    /// 12 QUERY_MESSAGE. The reply is a [`QueryMessageReply`] with records, or code 22.
    pub struct QueryMessageRequest<'a> {
        topic: &'a str = "topic",
        key: &'a str = "key",
        max_messages: u32 = "maxNum",
        begin_ms: i64 = "beginTimestamp",
        end_ms: i64 = "endTimestamp",
        /// The key is a `UNIQ_KEY`, not one of `KEYS`.
        is_uniq_key: bool = "_UNIQUE_KEY_QUERY",
        /// From 5.5: `K` for a key, `U` for a `UNIQ_KEY`, `T` for a tag.
        index_type: Option<&'a str> = "indexType",
    }

    pub struct QueryMessageReply {
        last_indexed_ms: i64 = "indexLastUpdateTimestamp",
        last_indexed_offset: LogOffset = "indexLastUpdatePhyoffset",
    }

    /// 222 INVOKE_BROKER_TO_RESET_OFFSET, answered by [`ResetOffsets`], and
    /// 220 RESET_CONSUMER_CLIENT_OFFSET, one-way from the broker to each member with that body.
    pub struct ResetOffsetRequest<'a> {
        topic: &'a str = "topic",
        group: &'a str = "group",
        /// -1 means the end of each queue.
        timestamp_ms: i64 = "timestamp",
        /// Without it, an offset only ever moves back.
        force: bool = "isForce",
        /// `None` means every queue.
        queue_id: Option<u32> = "queueId",
        /// Takes the place of the time.
        offset: Option<QueueOffset> = "offset",
    }

    /// Comes with the reply to 26 GET_BROKER_CONFIG.
    pub struct BrokerConfigReply<'a> {
        /// A [`super::DataVersion`] as JSON.
        version: &'a str = "version" or "",
    }
}

bodies! {
    /// The reply to 202 GET_TOPIC_STATS_INFO.
    pub struct TopicStats {
        #[serde(with = "queue_table")]
        pub offset_table: QueueTable<QueueStats>,
        pub topic_put_tps: f64,
    }

    pub struct QueueStats {
        pub min_offset: QueueOffset,
        pub max_offset: QueueOffset,
        pub last_update_timestamp: i64,
    }

    pub struct ConsumeStats {
        #[serde(with = "queue_table")]
        pub offset_table: QueueTable<QueueProgress>,
        pub consume_tps: f64,
    }

    pub struct QueueProgress {
        /// The end of the queue.
        pub broker_offset: QueueOffset,
        /// What the group has committed.
        pub consumer_offset: QueueOffset,
        /// What it has pulled.
        pub pull_offset: QueueOffset,
        /// When the last message that it consumed was stored.
        pub last_timestamp: i64,
    }

    /// The reply to 203 GET_CONSUMER_CONNECTION_LIST; code 206 if the group is offline.
    pub struct ConsumerConnections {
        pub connection_set: Vec<ClientConnection>,
        /// By topic.
        pub subscription_table: BTreeMap<String, Subscription>,
        pub consume_type: ConsumeType,
        pub message_model: MessageModel,
        pub consume_from_where: ConsumeFromWhere,
    }

    pub struct ProducerConnections {
        pub connection_set: Vec<ClientConnection>,
    }

    pub struct ClientConnection {
        pub client_id: String,
        pub client_addr: String,
        pub language: String,
        pub version: i32,
    }

    /// A client's reply to 307.
    pub struct RunningInfo {
        pub properties: BTreeMap<String, serde_json::Value>,
        pub subscription_set: Vec<Subscription>,
        /// The queues that this member holds.
        #[serde(with = "queue_table")]
        pub mq_table: QueueTable<HeldQueue>,
    }

    pub struct HeldQueue {
        /// -1 if there is none yet.
        pub commit_offset: i64,
        pub cached_msg_count: i64,
        pub locked: bool,
    }

    /// The reply to 300 QUERY_TOPIC_CONSUME_BY_WHO.
    pub struct GroupList {
        pub group_list: Vec<String>,
    }

    /// The reply to 28 GET_BROKER_RUNTIME_INFO.
    pub struct RuntimeInfo {
        pub table: BTreeMap<String, String>,
    }

    pub struct ResetOffsets {
        #[serde(with = "queue_table")]
        pub offset_table: QueueTable<QueueOffset>,
    }
}
