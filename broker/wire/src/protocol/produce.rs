//! Sending: plain, in a batch, in a transaction, and as the reply to a request.

use crate::header::{Value, headers};
use crate::name::AUTO_CREATE_TOPIC;
use crate::sys_flag::{TRANSACTION_COMMIT, TRANSACTION_ROLLBACK};
use crate::{Fields, LogOffset, Properties, QueueOffset};

headers! {
    /// 310 SEND_MESSAGE_V2, 320 SEND_BATCH_MESSAGE and 325 SEND_REPLY_MESSAGE_V2, which name their
    /// fields by letter to save bytes. 10 and 324 spell them out, and can be read as this too.
    /// The body is the message's own, or a [`crate::batch`].
    pub struct SendRequest<'a> {
        producer_group: &'a str = "a" | "producerGroup",
        topic: &'a str = "b" | "topic",
        /// The template for a topic that does not exist yet.
        default_topic: &'a str = "c" | "defaultTopic" or AUTO_CREATE_TOPIC,
        default_topic_queue_nums: u32 = "d" | "defaultTopicQueueNums" or 4,
        /// `None` lets the broker choose.
        queue_id: Option<u32> = "e" | "queueId",
        sys_flag: i32 = "f" | "sysFlag",
        born_ms: i64 = "g" | "bornTimestamp",
        flag: i32 = "h" | "flag",
        properties: Properties<'a> = "i" | "properties",
        reconsume_times: i32 = "j" | "reconsumeTimes" or 0,
        max_reconsume_times: Option<i32> = "l" | "maxReconsumeTimes",
        batch: bool = "m" | "batch",
    }

    /// Comes with code 0, and with 10, 11 and 12, which mean "stored, but".
    pub struct SendReply<'a> {
        /// The [`crate::OffsetId`]; for a batch one for each message, separated by commas.
        offset_id: &'a str = "msgId",
        queue_id: u32 = "queueId",
        /// For a batch, the first. For a parked message, its place in the internal topic.
        queue_offset: QueueOffset = "queueOffset",
        transaction_id: Option<&'a str> = "transactionId",
        region: Option<&'a str> = "MSG_REGION",
        trace_on: bool = "TRACE_ON",
    }

    /// 37 END_TRANSACTION: the producer's decision. The offsets are those of the half message.
    pub struct EndTransactionRequest<'a> {
        producer_group: &'a str = "producerGroup",
        queue_offset: QueueOffset = "tranStateTableOffset",
        log_offset: LogOffset = "commitLogOffset",
        state: TransactionState = "commitOrRollback",
        from_check: bool = "fromTransactionCheck",
        uniq_key: &'a str = "msgId" or "",
        transaction_id: Option<&'a str> = "transactionId",
        topic: Option<&'a str> = "topic",
    }

    /// 39 CHECK_TRANSACTION_STATE, one-way from the broker to a producer, who answers with a 37.
    /// The body is the half message's record, under its real topic.
    pub struct CheckTransactionRequest<'a> {
        queue_offset: QueueOffset = "tranStateTableOffset",
        log_offset: LogOffset = "commitLogOffset",
        uniq_key: Option<&'a str> = "msgId",
        transaction_id: Option<&'a str> = "transactionId",
        offset_id: Option<&'a str> = "offsetMsgId",
        topic: Option<&'a str> = "topic",
        broker_name: Option<&'a str> = "bname",
    }

    /// 326 PUSH_REPLY_MESSAGE_TO_CLIENT: the broker passes a 325, with its body, to whoever asked.
    pub struct PushReplyRequest<'a> {
        producer_group: &'a str = "producerGroup",
        topic: &'a str = "topic",
        default_topic: &'a str = "defaultTopic",
        default_topic_queue_nums: u32 = "defaultTopicQueueNums",
        queue_id: Option<u32> = "queueId",
        sys_flag: i32 = "sysFlag",
        born_ms: i64 = "bornTimestamp",
        flag: i32 = "flag",
        properties: Properties<'a> = "properties",
        reconsume_times: i32 = "reconsumeTimes" or 0,
        born_host: &'a str = "bornHost",
        store_host: &'a str = "storeHost",
        store_ms: i64 = "storeTimestamp",
    }
}

/// What a producer says of its local transaction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TransactionState {
    #[default]
    Unknown = 0,
    Commit = TRANSACTION_COMMIT as isize,
    Rollback = TRANSACTION_ROLLBACK as isize,
}

impl Value<'_> for TransactionState {
    fn read(text: Option<&str>) -> Option<Self> {
        let number = i32::read(text)?;
        [Self::Unknown, Self::Commit, Self::Rollback].into_iter().find(|&state| state as i32 == number)
    }

    fn write(&self, name: &str, fields: &mut Fields) {
        (*self as i32).write(name, fields);
    }
}
