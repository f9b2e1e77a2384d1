//! The time, and the one alarm that everything waiting for a time shares.
//!
//! Nothing polls. Whoever parks a message or holds a pull sets the alarm, and one task sleeps until the
//! earliest time asked for. The mechanisms themselves are only ever told the time, so their tests need
//! not wait for it.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::sync::watch;

use crate::broker::Shared;

/// A sleep does not notice the clock being set, or a laptop's lid being closed.
const LONGEST_SLEEP: Duration = Duration::from_secs(5);

fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub(crate) fn now_ms() -> i64 {
    since_epoch().as_millis() as i64
}

#[derive(Default)]
pub(crate) struct Alarm(watch::Sender<Option<i64>>);

impl Alarm {
    /// Makes sure that the alarm rings no later than `at_ms`.
    pub fn set(&self, at_ms: Option<i64>) {
        if at_ms.is_some_and(|at_ms| self.0.borrow().is_none_or(|set_ms| at_ms < set_ms)) {
            self.0.send_replace(at_ms);
        }
    }
}

pub(crate) async fn ring_alarms(shared: Arc<Shared>) {
    let mut alarm = shared.lock().alarm.0.subscribe();
    // Messages may have fallen due while the broker was stopped.
    shared.lock().do_what_is_due(now_ms());
    loop {
        let at = alarm.borrow_and_update().map(|at_ms| Duration::from_millis(at_ms.max(0) as u64));
        match at.map(|at| at.saturating_sub(since_epoch())) {
            None => _ = alarm.changed().await,
            Some(Duration::ZERO) => {
                {
                    let mut broker = shared.lock();
                    broker.alarm.0.send_replace(None);
                    broker.do_what_is_due(now_ms());
                }
                tokio::task::yield_now().await;
            }
            Some(wait) => _ = tokio::time::timeout(wait.min(LONGEST_SLEEP), alarm.changed()).await,
        }
    }
}
