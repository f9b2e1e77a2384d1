//! Releasing: when the alarm rings, whatever is due gets its second record.
//!
//! Only a master releases. A slave copies the records that its master writes, and follows them.

use tracing::warn;
use wire::Record;
use wire::name::CHECK_MAX_TIME_TOPIC;

use super::{Check, Parked, Result, Stamp};
use crate::broker::Broker;
use crate::remoting::Refusal;
use crate::store::Store;

/// How long to wait after the store has refused a write.
const PAUSE_MS: i64 = 1000;

/// When [`release_due`] will next have work.
pub(crate) fn next_due(broker: &Broker) -> Option<i64> {
    broker.parked.next_due().filter(|_| !broker.config.is_slave())
}

/// Delivers the delayed messages that are due, and asks about the transactions that are overdue.
pub(crate) fn release_due(broker: &mut Broker, now_ms: i64) -> Result<(), Refusal> {
    if next_due(broker).is_none_or(|due_ms| now_ms < due_ms) {
        return Ok(());
    }
    let stamp = Stamp { now_ms, store_host: broker.address };
    let mut has_given_up = false;
    let checks = broker.parked.release(&mut broker.store, stamp, |record| {
        broker.held.wake(record.topic, record.queue_id);
        has_given_up |= record.topic == CHECK_MAX_TIME_TOPIC;
    })?;
    for Check { producer_group, topic, request } in checks {
        let producer = broker.clients.next_producer(&producer_group, &topic, &broker.acl);
        if !producer.is_some_and(|producer| producer.tell(request)) {
            warn!("no producer of group {producer_group:?} is there to ask about a half message");
        }
    }
    if has_given_up {
        broker.topics.create_if_missing(CHECK_MAX_TIME_TOPIC, 1)?;
    }
    Ok(())
}

impl Parked {
    /// `None` if nothing is waiting.
    pub(super) fn next_due(&self) -> Option<i64> {
        let unread = self.unread.map(|_| 0);
        let times = [unread, self.schedule.next_due(), self.timers.next_due(), self.transactions.next_due()];
        Some(times.into_iter().flatten().min()?.max(self.paused_until_ms))
    }

    /// Writes the records that are due, showing each to `visit`, and gives the questions for producers.
    /// Nothing else may be pending in the store.
    pub(super) fn release(
        &mut self,
        store: &mut Store,
        stamp: Stamp,
        visit: impl FnMut(&Record),
    ) -> Result<Vec<Check>> {
        let checks = self.append_due(store, stamp);
        let written = store.write_with(visit);
        let read_back = self.read_back(store);
        self.transactions.plan_next_scan(stamp.now_ms, &self.config);
        written.and(read_back).and(checks).inspect_err(|_| self.paused_until_ms = stamp.now_ms + PAUSE_MS)
    }

    fn append_due(&mut self, store: &mut Store, stamp: Stamp) -> Result<Vec<Check>> {
        self.read_back(store)?;
        self.unread = Some(store.end());
        self.schedule.release(store, &self.config, stamp)?;
        self.timers.release(store, stamp)?;
        self.transactions.check(store, &self.config, stamp)
    }
}
