//! What order costs when things go wrong: a blocked queue, a lock that lingers, and a key that moves.

use client::wire::Frame;
use client::wire::name::dlq_topic;
use client::wire::protocol::{LockQueues, LockedQueues};
use client::wire::request_code::LOCK_BATCH_MQ;
use client::{ConsumerBuilder, MessageQueue, PushConsumer, StartFrom};

use crate::kit::prelude::*;

/// Past the 16 at which concurrent retries stop.
const MANY_ATTEMPTS: usize = 20;

#[derive(Serialize)]
pub struct Parameters {
    /// `m-n` goes to queue `n % 2`.
    labels: Vec<String>,
    /// In queue 0.
    poison: String,
    limit: usize,
    /// An order whose key is in queue 0 of 2, but not once there are three queues.
    key: usize,
}

impl Parameters {
    fn in_queue(&self, queue: usize) -> impl Iterator<Item = &String> {
        self.labels.iter().skip(1 - queue).step_by(2)
    }

    fn before_poison(&self) -> impl Iterator<Item = &String> {
        self.in_queue(0).take_while(|&label| *label != self.poison)
    }

    /// All that the limited consumer is handed from queue 0.
    fn attempts_with_limit(&self) -> Vec<&str> {
        let times = |label: &String| if *label == self.poison { self.limit + 1 } else { 1 };
        self.in_queue(0).flat_map(|label| vec![label.as_str(); times(label)]).chain(["created"]).collect()
    }

    async fn start(&self, consumer: ConsumerBuilder, topic: &str) -> Result<PushConsumer> {
        let poison = self.poison.clone();
        let consumer = consumer.subscribe(topic, "*").start_from(StartFrom::First);
        let consumer = consumer.orderly().suspend(Duration::from_millis(50));
        Ok(consumer.start(failing(move |message| message.text() == poison)).await?)
    }
}

impl Experiment for Parameters {
    const VERSION: u32 = 1;
    const CLUSTER: Cluster = Cluster::Quick(&[]);

    fn pick(dice: &mut Dice) -> Self {
        let (poison, limit) = (format!("m-{}", dice.pick(&[4, 2, 6])), dice.between(1..=4, 2));
        Self { labels: numbered("m", 1..=8), poison, limit, key: dice.pick(&[4, 8, 10, 14, 16, 20]) }
    }

    async fn run(&self, stage: &Stage) -> Result<()> {
        let topic = stage.topic("orders", 2).await?;
        let shop = stage.producer("shop");
        let send_by = async |key: usize, label: &str| {
            let queues = shop.queues(&topic).await?;
            anyhow::Ok(
                shop.send_to(&queues[key % queues.len()], Message::new(&topic, label.to_owned())).await?,
            )
        };
        for (label, number) in self.labels.iter().zip(1..) {
            send_by(number, label).await?;
        }
        let first_queue = send_by(self.key, "created").await?.queue;
        stage.topic("orders", 3).await?;
        shop.client().refresh_route(&topic).await?;
        send_by(self.key, "paid").await?;

        let patient = self.start(stage.consumer("patient", &stage.group("patient").await?), &topic).await?;
        let others = self.in_queue(1).count() + self.before_poison().count() + 1;
        let has_done_what_it_can = |so_far: &History| {
            so_far.delivered().of(&self.poison).len() >= MANY_ATTEMPTS
                && so_far.delivered().ok().len() >= others
        };
        stage.until(has_done_what_it_can).await?;
        patient.shutdown().await;

        let group = stage.group("limited").await?;
        let limited = stage.consumer("limited", &group).max_reconsume_times(self.limit as u32);
        stage.drain([self.start(limited, &topic).await?]).await?;
        stage.reader("operator").read_topic(&dlq_topic(&group)).await?;

        contest_lock(stage, &first_queue).await
    }

    fn checks(&self, history: &History) -> Vec<Check> {
        let (patient, limited) = (history.delivered().by("patient"), history.delivered().by("limited"));
        let unblocked = self.in_queue(1).chain(self.before_poison()).map(String::as_str).chain(["paid"]);
        vec![
            Check::at_least("attemptsWithoutLimit", MANY_ATTEMPTS as i64, patient.of(&self.poison).len()),
            Check::equal("doneWhileBlocked", Answer::set(unblocked), Answer::set(patient.ok().labels())),
            Check::equal("attemptsWithLimit", self.limit + 1, limited.of(&self.poison).len())
                .proof([&self.poison]),
            Check::equal(
                "queueWithLimit",
                Answer::order(self.attempts_with_limit()),
                Answer::order(limited.such_that(|got| got.queue == 0).labels()),
            ),
            Check::equal(
                "deadLetters",
                Answer::order([&self.poison]),
                Answer::order(history.pulled().in_topic("%DLQ%limited").labels()),
            ),
            Check::equal("lockAfterDisconnect", false, history.fact("lockAfterDisconnect")),
            Check::equal("lockAfterUnlock", true, history.fact("lockAfterUnlock")),
        ]
    }

    fn sabotage(&self) -> Sabotage {
        Sabotage::Wire(harm::on_reply(&[LOCK_BATCH_MQ], |request, reply| {
            if let Ok(LockQueues { queues, .. }) = request.json() {
                reply.body = Frame::success(&()).with_json(&LockedQueues { queues }).body;
            }
            Fate::Pass
        }))
    }

    #[cfg(test)]
    fn model(&self, script: &mut Script) {
        for label in self.in_queue(1).chain(self.before_poison()).map(String::as_str).chain(["paid"]) {
            script.deliver("patient", "patient", label);
        }
        for _ in 0..MANY_ATTEMPTS {
            script.deliver("patient", "patient", &self.poison).outcome = "failed".into();
        }
        self.attempts_with_limit()
            .into_iter()
            .for_each(|label| _ = script.deliver("limited", "limited", label));
        script.add(Kind::Pulled, "operator", &self.poison).topic = "%DLQ%limited".into();
        script.note("lockAfterDisconnect", false);
        script.note("lockAfterUnlock", true);
    }
}

async fn contest_lock(stage: &Stage, queue: &MessageQueue) -> Result<()> {
    let group = stage.group("contest").await?;
    let connect_as = |id| stage.client(id).with_id(id).pull_consumer(&group);

    let holder = connect_as("holder");
    holder.lock(queue).await?;
    drop(holder);
    stage.notebook().happened("holder", "disconnect");
    // Time for a broker that frees locks on disconnection to do so.
    tokio::time::sleep(Duration::from_millis(200)).await;
    stage.note("lockAfterDisconnect", connect_as("rival").lock(queue).await?);

    connect_as("holder").unlock(queue).await?;
    stage.note("lockAfterUnlock", connect_as("rival").lock(queue).await?);
    Ok(connect_as("rival").unlock(queue).await?)
}
