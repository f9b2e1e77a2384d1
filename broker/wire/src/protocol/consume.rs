//! Consuming: pulls, offsets, and sending a message back for a retry.

use crate::header::{Value, headers};
use crate::protocol::ExpressionType;
use crate::{Fields, LogOffset, QueueOffset};

/// The bits of a pull's `sys_flag`.
pub mod pull_flag {
    /// Store `commit_offset` for the group.
    pub const COMMIT_OFFSET: i32 = 1;
    /// Hold the pull while there is nothing to give.
    pub const SUSPEND: i32 = 2;
    /// Filter by `subscription`, not by what the group's heartbeat said.
    pub const SUBSCRIPTION: i32 = 4;
}

headers! {
    /// 11 PULL_MESSAGE and 361 LITE_PULL_MESSAGE.
    pub struct PullRequest<'a> {
        group: &'a str = "consumerGroup",
        topic: &'a str = "topic",
        queue_id: u32 = "queueId",
        queue_offset: QueueOffset = "queueOffset",
        max_messages: u32 = "maxMsgNums",
        max_bytes: Option<i32> = "maxMsgBytes",
        /// Made of [`pull_flag`]s, which say whether the next three count.
        sys_flag: i32 = "sysFlag",
        commit_offset: Option<QueueOffset> = "commitOffset",
        suspend_timeout_ms: i64 = "suspendTimeoutMillis" or 0,
        subscription: Option<&'a str> = "subscription",
        sub_version: i64 = "subVersion" or 0,
        expression_type: ExpressionType = "expressionType" or ExpressionType::Tag,
    }

    /// Comes with codes 0, 19, 20 and 21. With 0, the body is [`crate::record::records`].
    pub struct PullReply {
        next_offset: QueueOffset = "nextBeginOffset",
        min_offset: QueueOffset = "minOffset",
        max_offset: QueueOffset = "maxOffset",
        suggested_broker_id: u64 = "suggestWhichBrokerId",
    }

    /// 14 QUERY_CONSUMER_OFFSET. The reply is an [`OffsetReply`], or code 22.
    pub struct QueryOffsetRequest<'a> {
        group: &'a str = "consumerGroup",
        topic: &'a str = "topic",
        queue_id: u32 = "queueId",
        /// Only an explicit `false` stops the broker from answering 0 for a young queue.
        set_zero_if_not_found: Option<bool> = "setZeroIfNotFound",
    }

    /// 15 UPDATE_CONSUMER_OFFSET.
    pub struct UpdateOffsetRequest<'a> {
        group: &'a str = "consumerGroup",
        topic: &'a str = "topic",
        queue_id: u32 = "queueId",
        /// The next message to read.
        commit_offset: QueueOffset = "commitOffset",
    }

    /// 30 GET_MAX_OFFSET and 31 GET_MIN_OFFSET, answered by an [`OffsetReply`], and
    /// 32 GET_EARLIEST_MSG_STORETIME, answered by a [`TimestampReply`].
    pub struct QueueRequest<'a> {
        topic: &'a str = "topic",
        queue_id: u32 = "queueId",
    }

    /// 29 SEARCH_OFFSET_BY_TIMESTAMP, answered by an [`OffsetReply`].
    pub struct SearchOffsetRequest<'a> {
        topic: &'a str = "topic",
        queue_id: u32 = "queueId",
        timestamp_ms: i64 = "timestamp",
        boundary: Boundary = "boundaryType" or Boundary::Lower,
    }

    pub struct OffsetReply {
        offset: QueueOffset = "offset",
    }

    pub struct TimestampReply {
        timestamp_ms: i64 = "timestamp",
    }

    /// 36 CONSUMER_SEND_MSG_BACK. It has no body: the broker copies the record that it has.
    pub struct SendBackRequest<'a> {
        log_offset: LogOffset = "offset",
        group: &'a str = "group",
        /// 0 leaves the back-off to the broker; below 0 asks for the dead-letter topic at once.
        delay_level: i32 = "delayLevel",
        max_reconsume_times: Option<i32> = "maxReconsumeTimes",
        origin_msg_id: Option<&'a str> = "originMsgId",
        origin_topic: Option<&'a str> = "originTopic",
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Boundary {
    /// The first message stored at or after the time.
    #[default]
    Lower,
    /// The last message stored at or before it.
    Upper,
}

impl Value<'_> for Boundary {
    fn read(text: Option<&str>) -> Option<Self> {
        Some(if text?.eq_ignore_ascii_case("UPPER") { Self::Upper } else { Self::Lower })
    }

    fn write(&self, name: &str, fields: &mut Fields) {
        fields.push(name, if *self == Self::Upper { "UPPER" } else { "LOWER" });
    }
}
