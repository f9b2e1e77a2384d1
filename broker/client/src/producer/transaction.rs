//! Transactions, on the producer's side: send a half message, do the local work, then say commit or rollback.
//!
//! The decision is one-way, so it can be lost unnoticed. The broker then asks a producer of the group, and it
//! knows producers only from their heartbeats: hence a heartbeat before the first half message.

use std::collections::BTreeSet;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};
use wire::property::{PGROUP, TRAN_MSG};
pub use wire::protocol::TransactionState as Decision;
use wire::protocol::{
    CheckTransactionRequest, EndTransactionRequest, Heartbeat, ProducerData, UnregisterClientRequest,
};
use wire::request_code::{CHECK_TRANSACTION_STATE, END_TRANSACTION, HEART_BEAT, UNREGISTER_CLIENT};
use wire::{Frame, OffsetId, QueueOffset};

use super::{Choice, Producer, SendResult};
use crate::connection::Notice;
use crate::route::not_in_route;
use crate::task::{Task, lock};
use crate::{Actor, Client, Event, Message, MessageExt, Result, SendMode};

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(30);
const RECONNECT_AFTER: Duration = Duration::from_millis(500);

/// A message that is stored, but that no consumer sees until it is committed.
#[derive(Clone, Debug)]
pub struct HalfMessage {
    pub sent: SendResult,
}

type CheckListener = Arc<dyn Fn(MessageExt) -> Pin<Box<dyn Future<Output = Decision> + Send>> + Send + Sync>;

/// Keeps the producer known to its brokers and answers them. Idle until the first heartbeat.
pub struct CheckBacks {
    state: Arc<Mutex<State>>,
    task: Mutex<Option<Task>>,
}

struct State {
    notices: Option<UnboundedReceiver<Notice>>,
    listener: Option<CheckListener>,
    broker_addrs: BTreeSet<String>,
}

impl CheckBacks {
    pub fn new(notices: UnboundedReceiver<Notice>) -> Self {
        let state = State { notices: Some(notices), listener: None, broker_addrs: BTreeSet::new() };
        Self { state: Arc::new(Mutex::new(state)), task: Mutex::default() }
    }
}

impl Producer {
    /// Sets what answers the broker's check-backs. Without it the answer is [`Decision::Unknown`].
    pub fn on_check<F>(self, listener: impl Fn(MessageExt) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Decision> + Send + 'static,
    {
        lock(&self.shared.check_backs.state).listener = Some(Arc::new(move |half| Box::pin(listener(half))));
        self
    }

    pub async fn send_half(&self, message: Message) -> Result<HalfMessage> {
        let half = message.property(TRAN_MSG, true).property(PGROUP, &self.shared.actor.group);
        Ok(HalfMessage { sent: self.send_one(half, SendMode::Half, Choice::InTurn).await? })
    }

    pub async fn commit(&self, half: &HalfMessage) -> Result<()> {
        self.end_transaction(half, Decision::Commit).await
    }

    pub async fn rollback(&self, half: &HalfMessage) -> Result<()> {
        self.end_transaction(half, Decision::Rollback).await
    }

    /// `Ok` says only that the decision has left.
    pub async fn end_transaction(&self, half: &HalfMessage, decision: Decision) -> Result<()> {
        let SendResult { id, offset_id, queue, queue_offset, .. } = &half.sent;
        let route = self.publish_route(&queue.topic).await?;
        let addr = route.master(&queue.broker_name).ok_or_else(|| not_in_route(queue))?;
        let request = EndTransactionRequest {
            producer_group: &self.shared.actor.group,
            queue_offset: QueueOffset(*queue_offset),
            log_offset: offset_id.parse::<OffsetId>()?.log_offset,
            state: decision,
            from_check: false,
            uniq_key: id,
            transaction_id: Some(id),
            topic: Some(&queue.topic),
        };
        decide(self.client(), &self.shared.actor, addr, request).await
    }

    /// Makes this producer known to the topic's brokers, so that it can be asked about its group's half messages
    /// without having sent one.
    pub async fn announce(&self, topic: &str) -> Result<()> {
        let route = self.publish_route(topic).await?;
        for addr in route.broker_names().into_iter().filter_map(|name| route.master(name)).collect::<Vec<_>>()
        {
            self.announce_to(addr).await?;
        }
        Ok(())
    }

    pub(super) async fn announce_to(&self, addr: &str) -> Result<()> {
        let CheckBacks { state, task } = &self.shared.check_backs;
        if let Some(notices) = lock(state).notices.take() {
            let (client, actor) = (self.client().clone(), self.shared.actor.clone());
            *lock(task) = Some(Task::spawn(stay_in_touch(client, actor, state.clone(), notices)));
        }
        if !lock(state).broker_addrs.contains(addr) {
            self.client().call(addr, heartbeat(&self.shared.actor)).await?;
            lock(state).broker_addrs.insert(addr.into());
        }
        Ok(())
    }

    pub(super) async fn unregister(&self) {
        let Actor { group, client_id } = &self.shared.actor;
        let header = UnregisterClientRequest { client_id, producer_group: Some(group), consumer_group: None };
        let broker_addrs = std::mem::take(&mut lock(&self.shared.check_backs.state).broker_addrs);
        for addr in broker_addrs {
            // A broker that misses this notices the closed connection instead.
            _ = self.client().call(&addr, Frame::request(UNREGISTER_CLIENT, &header)).await;
        }
    }
}

fn heartbeat(actor: &Actor) -> Frame {
    let producers = vec![ProducerData { group_name: actor.group.clone() }];
    let heartbeat = Heartbeat { client_id: actor.client_id.clone(), producers, consumers: Vec::new() };
    Frame::request(HEART_BEAT, &()).with_json(&heartbeat)
}

async fn stay_in_touch(
    client: Client,
    actor: Actor,
    state: Arc<Mutex<State>>,
    mut notices: UnboundedReceiver<Notice>,
) {
    let mut answers = JoinSet::new();
    let mut next_heartbeat = Instant::now() + HEARTBEAT_INTERVAL;
    while !client.is_closed() {
        tokio::select! {
            Some(notice) = notices.recv() => match notice {
                Notice::Request { addr, frame } if frame.code == CHECK_TRANSACTION_STATE => {
                    let listener = lock(&state).listener.clone();
                    answers.spawn(answer_check(client.clone(), actor.clone(), listener, addr, frame));
                }
                Notice::Request { .. } => {}
                Notice::Disconnected => next_heartbeat = next_heartbeat.min(Instant::now() + RECONNECT_AFTER),
            },
            // An answer that failed needs no handling: the broker asks again.
            Some(_) = answers.join_next() => {}
            () = sleep_until(next_heartbeat) => {
                let mut wait = HEARTBEAT_INTERVAL;
                let broker_addrs = lock(&state).broker_addrs.clone();
                for addr in broker_addrs {
                    if client.call(&addr, heartbeat(&actor)).await.is_err() {
                        wait = RECONNECT_AFTER;
                    }
                }
                next_heartbeat = Instant::now() + wait;
            }
        }
    }
}

async fn answer_check(
    client: Client,
    actor: Actor,
    listener: Option<CheckListener>,
    addr: String,
    check: Frame,
) -> Result<()> {
    let asked: CheckTransactionRequest = check.header()?;
    for half in MessageExt::decode_all(&check.body, asked.broker_name.unwrap_or_default())? {
        client.report(&actor, Event::CheckedBack { message: &half });
        let decision = match &listener {
            Some(listener) => listener(half.clone()).await,
            None => Decision::Unknown,
        };
        let request = EndTransactionRequest {
            producer_group: &actor.group,
            queue_offset: asked.queue_offset,
            log_offset: asked.log_offset,
            state: decision,
            from_check: true,
            uniq_key: half.id(),
            transaction_id: asked.transaction_id,
            topic: Some(&half.topic),
        };
        decide(&client, &actor, &addr, request).await?;
    }
    Ok(())
}

async fn decide(
    client: &Client,
    actor: &Actor,
    addr: &str,
    request: EndTransactionRequest<'_>,
) -> Result<()> {
    let EndTransactionRequest { uniq_key: message_id, state: decision, from_check, .. } = request;
    client.report(actor, Event::Decided { message_id, decision, from_check });
    client.call_oneway(addr, Frame::request(END_TRANSACTION, &request)).await
}
