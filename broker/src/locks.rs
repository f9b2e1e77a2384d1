//! Queue locks, which let one member of a group consume a queue in order.
//!
//! A lock is a lease: it lasts 60 s from its last renewal. Disconnecting does not free it, because the
//! holder may still be working on a message. Pulls never check it; it works because clients respect it.
//!
//! Locks live in memory only, as Apache's do.

use std::collections::HashMap;

use wire::MessageQueue;
use wire::name::{MAX_TOPIC_BYTES, check_group};
use wire::protocol::{LockQueues, LockedQueues};

use crate::broker::Broker;
use crate::dispatch::{Outcome, Reply, Request};
use crate::{clients, limits};

const LEASE_MS: i64 = 60_000;

#[derive(Default)]
pub(crate) struct QueueLocks {
    by_group: HashMap<String, HashMap<MessageQueue, Lease>>,
    count: usize,
    next_sweep_ms: i64,
}

struct Lease {
    client_id: String,
    until_ms: i64,
}

impl QueueLocks {
    /// Takes or renews a lock. Returns whether `client_id` now has it.
    fn lock(&mut self, group: &str, queue: &MessageQueue, client_id: &str, now_ms: i64) -> bool {
        self.sweep(now_ms);
        match self.by_group.get(group).and_then(|leases| leases.get(queue)) {
            Some(lease) if lease.client_id != client_id && now_ms < lease.until_ms => return false,
            Some(_) => {}
            None if self.count >= limits::QUEUE_LOCKS => return false,
            None => self.count += 1,
        }
        let lease = Lease { client_id: client_id.into(), until_ms: now_ms + LEASE_MS };
        self.by_group.entry(group.into()).or_default().insert(queue.clone(), lease);
        true
    }

    fn unlock(&mut self, group: &str, queue: &MessageQueue, client_id: &str) {
        let lease = self.by_group.get_mut(group).and_then(|leases| leases.get_mut(queue));
        if let Some(lease) = lease.filter(|lease| lease.client_id == client_id) {
            lease.until_ms = i64::MIN;
        }
    }

    /// Whether the group holds any lock, which is how the broker tells that it consumes in order.
    pub fn any_held_by(&self, group: &str, now_ms: i64) -> bool {
        self.by_group.get(group).is_some_and(|leases| leases.values().any(|lease| now_ms < lease.until_ms))
    }

    /// Now and then, frees the memory of leases that have ended.
    fn sweep(&mut self, now_ms: i64) {
        if now_ms >= self.next_sweep_ms {
            self.by_group.values_mut().for_each(|leases| leases.retain(|_, lease| now_ms < lease.until_ms));
            self.by_group.retain(|_, leases| !leases.is_empty());
            self.count = self.by_group.values().map(HashMap::len).sum();
            self.next_sweep_ms = now_ms + LEASE_MS;
        }
    }
}

pub(crate) fn lock(broker: &mut Broker, request: &Request) -> Outcome {
    let LockQueues { group, client_id, mut queues } = request.json()?;
    check_group(&group)?;
    clients::check_client_id(&client_id)?;
    queues.retain(|queue| {
        let has_legal_names = queue.topic.len().max(queue.broker_name.len()) <= MAX_TOPIC_BYTES;
        has_legal_names && broker.locks.lock(&group, queue, &client_id, request.now_ms)
    });
    Reply::json(&LockedQueues { queues })
}

pub(crate) fn unlock(broker: &mut Broker, request: &Request) -> Outcome {
    let LockQueues { group, client_id, queues } = request.json()?;
    queues.iter().for_each(|queue| broker.locks.unlock(&group, queue, &client_id));
    Reply::done()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_lasts_a_minute_from_its_last_renewal() {
        let (mut locks, queue) = (QueueLocks::default(), MessageQueue::new("orders", "a", 0));
        assert!(locks.lock("billing", &queue, "ann", 0));
        assert!(locks.lock("billing", &queue, "ann", 20_000));
        assert!(locks.lock("shipping", &queue, "bob", 20_000), "each group has its own locks");
        assert!(!locks.lock("billing", &queue, "bob", 79_999));
        assert!(locks.lock("billing", &queue, "bob", 80_000));
    }

    #[test]
    fn only_the_holder_can_unlock() {
        let (mut locks, queue) = (QueueLocks::default(), MessageQueue::new("orders", "a", 0));
        locks.lock("billing", &queue, "ann", 0);
        locks.unlock("billing", &queue, "bob");
        assert!(locks.any_held_by("billing", 1));
        locks.unlock("billing", &queue, "ann");
        assert!(!locks.any_held_by("billing", 1));
        assert!(locks.lock("billing", &queue, "bob", 2));
    }
}
