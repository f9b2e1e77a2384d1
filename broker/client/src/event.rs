//! What an observer is told: everything that a producer or consumer does to a message, as it happens.

use crate::{Decision, Error, Message, MessageExt, MessageQueue, Outcome, PullResult, SendResult};

/// Who did it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Actor {
    pub group: String,
    pub client_id: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SendMode {
    Sync,
    Async,
    Oneway,
    Batch,
    Half,
}

#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// Once for each message, however many attempts follow.
    Sending { message: &'a Message, mode: SendMode },
    /// How a send ended. A one-way send that was written has no outcome: nobody knows it.
    Sent { message: &'a Message, result: Result<&'a SendResult, &'a Error> },
    /// A decision on a half message is about to go out.
    Decided { message_id: &'a str, decision: Decision, from_check: bool },
    /// The broker asks what became of a half message.
    CheckedBack { message: &'a MessageExt },
    /// The answer to a [`PullConsumer`](crate::PullConsumer)'s pull.
    Pulled { queue: &'a MessageQueue, offset: u64, result: &'a PullResult },
    /// A listener is about to be called.
    Delivered { message: &'a MessageExt },
    /// A listener has returned.
    Consumed { message: &'a MessageExt, outcome: Outcome },
    /// A push consumer's queues have changed. Its retry queue is left out.
    Assigned { queues: &'a [MessageQueue] },
}

pub(crate) type Observer = std::sync::Arc<dyn Fn(&Actor, Event<'_>) + Send + Sync>;
