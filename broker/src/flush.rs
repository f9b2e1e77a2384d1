//! Flushing: getting what was written from the page cache onto the disk.
//!
//! A written message survives the death of the broker, because the page cache belongs to the operating
//! system. Only a synced one survives a power cut. `SYNC_FLUSH` acknowledges after the sync, and
//! `ASYNC_FLUSH` before it. That is the whole difference.
//!
//! Everything else that is saved follows a change after a delay, so an idle broker leaves the disk alone.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio::task::JoinSet;
use tracing::warn;
use wire::LogOffset;

use crate::broker::{Broker, Shared};
use crate::offsets;
use crate::store::{CheckpointJob, StoreError};

const DERIVED_FILES_DELAY: Duration = Duration::from_millis(100);
/// Recovery after a crash reads again what was written since the last checkpoint.
const CHECKPOINT_DELAY: Duration = Duration::from_secs(2);

/// Nobody is served during a sync on the server's own thread, so one that takes this long moves off it.
const SLOW_SYNC: Duration = Duration::from_millis(3);

/// Returns once the log is on the disk up to `end`. One sync serves every sender that is waiting, and those
/// that arrive meanwhile form the next group.
pub(crate) async fn group_commit(shared: &Shared, end: LogOffset) -> Result<(), StoreError> {
    // Let the other connections write what they have, so that it shares this sync.
    tokio::task::yield_now().await;
    let mut last_sync = shared.last_sync.lock().await;
    if shared.lock().store.flushed() >= end {
        return Ok(());
    }
    let (job, started) = (shared.lock().store.sync_job(), Instant::now());
    // On a fast disk, changing threads would be a good part of a send's latency.
    let synced = if *last_sync < SLOW_SYNC { job.run() } else { run_aside(shared, || job.run()).await };
    *last_sync = started.elapsed();
    synced.map(drop).inspect_err(|error| warn!("cannot sync the CommitLog: {error}"))
}

/// Runs a job on another thread. A stop waits for it.
async fn run_aside<T: Send + 'static>(shared: &Shared, job: impl FnOnce() -> T + Send + 'static) -> T {
    let running = shared.disk_jobs.clone().read_owned().await;
    match tokio::task::spawn_blocking(move || (job(), running).0).await {
        Ok(outcome) => outcome,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        Err(_runtime_is_ending) => std::future::pending().await,
    }
}

pub(crate) fn checkpoint_job(broker: &mut Broker) -> Result<CheckpointJob, StoreError> {
    let snapshot = broker.parked.snapshot(&mut broker.store)?;
    broker.snapshot_bytes = snapshot.len();
    broker.store.checkpoint_job(snapshot)
}

/// Saves everything, so that the next start has nothing to recover.
pub(crate) async fn close(shared: &Shared) -> Result<(), StoreError> {
    let _no_job_is_running = shared.disk_jobs.write().await;
    let broker = &mut *shared.lock();
    let saved = broker.offsets.save(&broker.store);
    let snapshot = broker.parked.snapshot(&mut broker.store)?;
    broker.store.close(snapshot).and(saved)
}

/// Slow work that was prepared under the lock, to be run outside it.
type Job = Box<dyn FnOnce() -> Result<(), StoreError> + Send>;
type Delay = fn(&Broker) -> Duration;
type Prepare = fn(&mut Broker) -> Result<Option<Job>, StoreError>;

pub(crate) fn spawn_tasks(shared: &Arc<Shared>, tasks: &mut JoinSet<()>) {
    let broker = shared.lock();
    let mut after_writes = |delay: Delay, prepare: Prepare| {
        let mut writes = broker.log_end.subscribe();
        // Recovery may have left something to save.
        writes.mark_changed();
        tasks.spawn(after_changes(shared.clone(), writes, delay, prepare));
    };
    after_writes(|_| DERIVED_FILES_DELAY, |broker| broker.store.write_derived().map(|()| None));
    after_writes(
        |broker| broker.config.flush_interval_commit_log,
        |broker| {
            let job = (broker.store.flushed() < broker.store.end()).then(|| broker.store.sync_job());
            Ok(job.map(|job| Box::new(|| job.run().map(drop)) as Job))
        },
    );
    after_writes(checkpoint_delay, |broker| {
        let job = broker.store.checkpoint_due().then(|| checkpoint_job(broker)).transpose()?;
        Ok(job.map(|job| Box::new(|| job.run()) as Job))
    });
    let delay: Delay = |broker| broker.config.flush_consumer_offset_interval;
    tasks.spawn(after_changes(shared.clone(), broker.offsets.changed.subscribe(), delay, |broker| {
        let (metadata, table) = (broker.store.metadata(), broker.offsets.to_json());
        Ok(Some(Box::new(move || metadata.save(offsets::FILE, table.as_bytes()))))
    }));
}

/// A checkpoint syncs the log too, so it comes no sooner than the flush was asked to. Many waiting timers
/// make it large, and each megabyte puts the next one off by a second.
fn checkpoint_delay(broker: &Broker) -> Duration {
    broker.config.flush_interval_commit_log.max(CHECKPOINT_DELAY)
        + Duration::from_micros(broker.snapshot_bytes as u64)
}

/// Runs a job `delay` after each change, and again after a failure.
async fn after_changes<T>(
    shared: Arc<Shared>,
    mut changes: watch::Receiver<T>,
    delay: Delay,
    prepare: Prepare,
) {
    let mut was_failing = false;
    while changes.changed().await.is_ok() {
        let delay = delay(&shared.lock());
        tokio::time::sleep(delay).await;
        changes.mark_unchanged();
        let prepared = prepare(&mut shared.lock());
        let outcome = match prepared {
            Ok(Some(job)) => run_aside(&shared, job).await,
            other => other.map(drop),
        };
        if let Err(error) = &outcome {
            changes.mark_changed();
            if !was_failing {
                warn!("cannot save, and will keep trying: {error}");
            }
        }
        was_failing = outcome.is_err();
    }
}
