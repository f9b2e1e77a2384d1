//! Consuming by hand: single pulls, the group's offsets, and queue locks.
//!
//! Nothing here is automatic and nothing is tidied up. A pull shows what the broker gave, tag collisions included.
//! The push consumer is made of these same requests.

use std::time::Duration;

use wire::protocol::{
    CheckClientConfig, ExpressionType, LockQueues, LockedQueues, OffsetReply, PullReply, PullRequest,
    QueryOffsetRequest, Subscription, UpdateOffsetRequest, pull_flag,
};
use wire::request_code::{
    CHECK_CLIENT_CONFIG, LOCK_BATCH_MQ, PULL_MESSAGE, QUERY_CONSUMER_OFFSET, UNLOCK_BATCH_MQ,
    UPDATE_CONSUMER_OFFSET,
};
use wire::response_code::{
    PULL_NOT_FOUND, PULL_OFFSET_MOVED, PULL_RETRY_IMMEDIATELY, QUERY_NOT_FOUND, SUCCESS, TOPIC_NOT_EXIST,
};
use wire::{Frame, MessageQueue, QueueOffset};

use crate::error::{none_if, refusal};
use crate::{Actor, Client, Event, MessageExt, Result, now_ms};

/// Apache RocketMQ looks for held pulls that are overdue only this often.
const HOLD_OVERRUN: Duration = Duration::from_secs(5);

/// What to ask for in a pull.
#[derive(Clone, Debug, Default)]
pub struct Pull {
    /// `None` leaves the filter to the subscription in the group's heartbeats.
    expression: Option<String>,
    expression_type: ExpressionType,
    sub_version: i64,
    hold: Duration,
    max_messages: Option<u32>,
    addr: Option<String>,
}

impl Pull {
    pub fn all() -> Self {
        Self::tags("*")
    }

    pub fn tags(expression: &str) -> Self {
        Self { expression: Some(expression.into()), ..Self::default() }
    }

    pub fn sql(expression: &str) -> Self {
        Self { expression_type: ExpressionType::Sql92, ..Self::tags(expression) }
    }

    pub(crate) fn subscribed(subscription: &Subscription) -> Self {
        let Subscription { expression_type, sub_version, .. } = *subscription;
        Self { expression_type, sub_version, ..Self::default() }
    }

    /// Long polling: the broker keeps the pull for up to this long while it has nothing to give.
    pub fn hold(self, hold: Duration) -> Self {
        Self { hold, ..self }
    }

    /// 32 by default, which is also the most that a broker gives.
    pub fn max(self, messages: u32) -> Self {
        Self { max_messages: Some(messages), ..self }
    }

    /// Asks this server, such as a slave, whatever the route says.
    pub fn from(self, addr: &str) -> Self {
        Self { addr: Some(addr.into()), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PullStatus {
    Found,
    /// The offset is the end of the queue.
    NoNewMessage,
    /// There were messages, and the filter took none of them.
    NoMatchedMessage,
    /// The offset is outside the queue, or the group has been reset. `next_offset` says where to go on.
    OffsetIllegal,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PullResult {
    pub status: PullStatus,
    pub next_offset: u64,
    pub min_offset: u64,
    pub max_offset: u64,
    pub messages: Vec<MessageExt>,
}

/// Acts for a group without joining it, under the id of the [`Client`] that it came from.
#[derive(Clone)]
pub struct PullConsumer {
    client: Client,
    actor: Actor,
}

impl Client {
    pub fn pull_consumer(&self, group: &str) -> PullConsumer {
        PullConsumer { client: self.clone(), actor: self.actor(group) }
    }
}

impl PullConsumer {
    pub async fn pull(&self, queue: &MessageQueue, offset: u64) -> Result<PullResult> {
        self.pull_with(queue, offset, &Pull::all()).await
    }

    pub async fn pull_with(&self, queue: &MessageQueue, offset: u64, pull: &Pull) -> Result<PullResult> {
        let result = self.pull_unobserved(queue, offset, pull).await?;
        self.client.report(&self.actor, Event::Pulled { queue, offset, result: &result });
        Ok(result)
    }

    pub(crate) async fn pull_unobserved(
        &self,
        queue: &MessageQueue,
        offset: u64,
        pull: &Pull,
    ) -> Result<PullResult> {
        let flag_if = |condition, flag| if condition { flag } else { 0 };
        let header = PullRequest {
            group: &self.actor.group,
            topic: &queue.topic,
            queue_id: queue.queue_id,
            queue_offset: QueueOffset(offset),
            max_messages: pull.max_messages.unwrap_or(32),
            max_bytes: None,
            sys_flag: flag_if(!pull.hold.is_zero(), pull_flag::SUSPEND)
                | flag_if(pull.expression.is_some(), pull_flag::SUBSCRIPTION),
            commit_offset: None,
            suspend_timeout_ms: pull.hold.as_millis() as i64,
            subscription: pull.expression.as_deref(),
            sub_version: pull.sub_version,
            expression_type: pull.expression_type,
        };
        let addr = self.addr_for(queue, pull).await?;
        let overrun = if pull.hold.is_zero() { Duration::ZERO } else { HOLD_OVERRUN };
        let limit = pull.hold + overrun + self.client.timeout();
        let response = self.client.exchange(&addr, Frame::request(PULL_MESSAGE, &header), limit).await?;
        let status = match response.code {
            SUCCESS => PullStatus::Found,
            PULL_NOT_FOUND => PullStatus::NoNewMessage,
            PULL_RETRY_IMMEDIATELY => PullStatus::NoMatchedMessage,
            PULL_OFFSET_MOVED => PullStatus::OffsetIllegal,
            _ => return Err(refusal(response)),
        };
        let reply: PullReply = response.header()?;
        Ok(PullResult {
            status,
            next_offset: reply.next_offset.0,
            min_offset: reply.min_offset.0,
            max_offset: reply.max_offset.0,
            messages: MessageExt::decode_all(&response.body, &queue.broker_name)?,
        })
    }

    /// Every message that the topic holds, queue by queue. A topic without a route holds none.
    pub async fn read_topic(&self, topic: &str) -> Result<Vec<MessageExt>> {
        let route = none_if(TOPIC_NOT_EXIST, self.client.refresh_route(topic).await)?;
        let mut messages = Vec::new();
        if let Some(route) = route {
            self.client.admin().await_dispatch_in(&route).await;
            for queue in route.readable_queues() {
                messages.extend(self.read_to_end(&queue, &Pull::all()).await?);
            }
        }
        Ok(messages)
    }

    /// Every message of the queue that the broker gives for this pull.
    pub async fn read_queue(&self, queue: &MessageQueue, pull: &Pull) -> Result<Vec<MessageExt>> {
        self.client.admin().await_dispatch(&self.addr_for(queue, pull).await?).await;
        self.read_to_end(queue, pull).await
    }

    async fn read_to_end(&self, queue: &MessageQueue, pull: &Pull) -> Result<Vec<MessageExt>> {
        let (mut messages, mut offset, mut end) = (Vec::new(), 0, u64::MAX);
        while offset < end {
            let result = self.pull_with(queue, offset, pull).await?;
            messages.extend(result.messages);
            if result.next_offset <= offset {
                break;
            }
            // The end is where it was at the first pull, or a busy producer would keep us here.
            (offset, end) = (result.next_offset, end.min(result.max_offset));
        }
        Ok(messages)
    }

    /// Where the broker says the group should go on. For a group with no offset it says 0 while the queue still
    /// has its first message, which is why a new group replays a young queue.
    pub async fn offset(&self, queue: &MessageQueue) -> Result<Option<u64>> {
        self.query_offset(queue, None).await
    }

    /// Only what the group has really committed.
    pub async fn stored_offset(&self, queue: &MessageQueue) -> Result<Option<u64>> {
        self.query_offset(queue, Some(false)).await
    }

    /// `offset` is the next message to read.
    pub async fn commit(&self, queue: &MessageQueue, offset: u64) -> Result<()> {
        let (group, topic, queue_id) = (&*self.actor.group, &*queue.topic, queue.queue_id);
        let header = UpdateOffsetRequest { group, topic, queue_id, commit_offset: QueueOffset(offset) };
        self.client.call_broker_of(queue, Frame::request(UPDATE_CONSUMER_OFFSET, &header)).await.map(drop)
    }

    /// Takes or renews the group's lock on the queue; `false` if another client id has it.
    pub async fn lock(&self, queue: &MessageQueue) -> Result<bool> {
        let locked: LockedQueues = self.call_about_lock(LOCK_BATCH_MQ, queue).await?.json()?;
        Ok(locked.queues.contains(queue))
    }

    pub async fn unlock(&self, queue: &MessageQueue) -> Result<()> {
        self.call_about_lock(UNLOCK_BATCH_MQ, queue).await.map(drop)
    }

    /// Asks the topic's brokers whether they would filter by this SQL92 expression.
    pub async fn check_sql(&self, topic: &str, expression: &str) -> Result<()> {
        let Actor { group, client_id } = self.actor.clone();
        let subscription = Subscription::new(topic, ExpressionType::Sql92, expression, now_ms());
        let request = Frame::request(CHECK_CLIENT_CONFIG, &()).with_json(&CheckClientConfig {
            client_id,
            group,
            subscription,
        });
        for (_, addr) in self.client.route(topic).await?.brokers() {
            self.client.call(addr, request.clone()).await?;
        }
        Ok(())
    }

    async fn addr_for(&self, queue: &MessageQueue, pull: &Pull) -> Result<String> {
        match &pull.addr {
            Some(addr) => Ok(addr.clone()),
            None => self.client.addr_of(queue).await,
        }
    }

    async fn query_offset(
        &self,
        queue: &MessageQueue,
        set_zero_if_not_found: Option<bool>,
    ) -> Result<Option<u64>> {
        let (group, topic, queue_id) = (&*self.actor.group, &*queue.topic, queue.queue_id);
        let header = QueryOffsetRequest { group, topic, queue_id, set_zero_if_not_found };
        let response =
            self.client.call_broker_of(queue, Frame::request(QUERY_CONSUMER_OFFSET, &header)).await;
        none_if(QUERY_NOT_FOUND, response)?
            .map(|found| Ok(found.header::<OffsetReply>()?.offset.0))
            .transpose()
    }

    async fn call_about_lock(&self, code: i32, queue: &MessageQueue) -> Result<Frame> {
        let Actor { group, client_id } = self.actor.clone();
        let body = LockQueues { group, client_id, queues: vec![queue.clone()] };
        self.client.call_broker_of(queue, Frame::request(code, &()).with_json(&body)).await
    }
}
