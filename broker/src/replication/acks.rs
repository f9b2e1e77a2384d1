//! What makes a `SYNC_MASTER`: a send's answer waits until slaves report having the message.
//!
//! The message is in the log before the wait begins, and stays there however the wait ends.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::sync::watch;
use wire::protocol::SendRequest;
use wire::response_code::FLUSH_SLAVE_TIMEOUT;
use wire::{Frame, LogOffset, property};

use crate::config::{BrokerConfig, BrokerRole};

/// Whether the answer to this request waits for slaves. A producer can decline with `WAIT=false`.
pub fn waits_for_slaves(config: &BrokerConfig, request: &Frame) -> bool {
    let wants_to = |send: SendRequest| send.properties.get(property::WAIT) != Some("false");
    config.broker_role == BrokerRole::SyncMaster && request.header().is_ok_and(wants_to)
}

/// How far each connected slave has got.
#[derive(Clone, Default)]
pub struct SlaveReports(watch::Sender<HashMap<SocketAddr, LogOffset>>);

impl SlaveReports {
    /// Gives the answers back once slaves have the log up to `end`, or with a warning if they take too long.
    pub fn confirm(
        &self,
        config: &BrokerConfig,
        end: LogOffset,
        mut answers: Vec<Frame>,
    ) -> impl Future<Output = Vec<Frame>> + use<> {
        // `inSyncReplicas` counts the master. With its default of 1 Apache waits for no one; we still do.
        let slaves = config.in_sync_replicas.max(2) - 1;
        let (reports, timeout) = (self.clone(), config.slave_timeout);
        async move {
            if !reports.wait(end, slaves, timeout).await {
                answers.iter_mut().for_each(|answer| answer.code = FLUSH_SLAVE_TIMEOUT);
            }
            answers
        }
    }

    async fn wait(&self, end: LogOffset, slaves: usize, timeout: Duration) -> bool {
        let mut reports = self.0.subscribe();
        let enough =
            reports.wait_for(|reports| reports.values().filter(|&&has| has >= end).count() >= slaves);
        matches!(tokio::time::timeout(timeout, enough).await, Ok(Ok(_)))
    }

    /// Returns whether the slave is new.
    pub(super) fn report(&self, slave: SocketAddr, has: LogOffset) -> bool {
        let mut is_new = false;
        self.0.send_modify(|reports| is_new = reports.insert(slave, has).is_none());
        is_new
    }

    /// Returns whether it had reported.
    pub(super) fn forget(&self, slave: SocketAddr) -> bool {
        self.0.send_if_modified(|reports| reports.remove(&slave).is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_connected_slaves_that_have_all_of_it_count() {
        let acks = SlaveReports::default();
        let [ahead, behind] = [1, 2].map(|port| SocketAddr::from(([127, 0, 0, 1], port)));
        let have_100 = async |slaves| acks.wait(LogOffset(100), slaves, Duration::ZERO).await;
        assert!(!have_100(1).await);
        acks.report(ahead, LogOffset(100));
        acks.report(behind, LogOffset(99));
        assert!(have_100(1).await && !have_100(2).await);
        acks.forget(ahead);
        assert!(!have_100(1).await);
    }
}
