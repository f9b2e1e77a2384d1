//! Order holds within a queue, so messages that must stay in order are sent to the same one.

use client::StartFrom;
use client::wire::record::{self, Record};
use client::wire::request_code::PULL_MESSAGE;

use crate::kit::prelude::*;

const STAGES: [&str; 3] = ["created", "paid", "shipped"];

#[derive(Serialize)]
pub struct Parameters {
    queues: usize,
    /// Order numbers. Five out of seven in a row cannot all share a queue.
    keys: Vec<usize>,
    watched: usize,
}

fn shards() -> Vec<String> {
    numbered("shard", 0..=5)
}

fn life_of(key: usize) -> [String; 3] {
    STAGES.map(|stage| format!("order-{key}-{stage}"))
}

impl Experiment for Parameters {
    const VERSION: u32 = 1;
    const CLUSTER: Cluster = Cluster::Core;

    fn pick(dice: &mut Dice) -> Self {
        let lowest = dice.between(3..=40, 7);
        let keys = dice.shuffle(lowest..lowest + 7)[..5].to_vec();
        Self { queues: dice.between(3..=5, 4), watched: keys[0], keys }
    }

    async fn run(&self, stage: &Stage) -> Result<()> {
        let topic = stage.topic("orders", self.queues).await?;
        let shop = stage.producer("shop");
        let queues = shop.queues(&topic).await?;
        for shard in shards() {
            shop.send_to(&queues[0], Message::new(&topic, shard).key("shards")).await?;
        }
        for step in 0..STAGES.len() {
            for &key in &self.keys {
                let message = Message::new(&topic, life_of(key)[step].clone()).key(key.to_string());
                shop.send_to(&queues[key % queues.len()], message).await?;
            }
        }

        let group = stage.group("warehouse").await?;
        let warehouse =
            stage.consumer("warehouse", &group).subscribe(&topic, "*").start_from(StartFrom::First);
        stage.drain([warehouse.orderly().start(accept).await?]).await
    }

    fn checks(&self, history: &History) -> Vec<Check> {
        let delivered = history.delivered();
        let with_key = |key: &str| delivered.such_that(|got| got.keys == key);
        let got_shards = with_key("shards");
        let disturbed = self.keys.iter().filter(|&&key| with_key(&key.to_string()).labels() != life_of(key));
        let disturbed: Vec<usize> = disturbed.copied().collect();

        let orders = delivered.such_that(|got| got.keys != "shards");
        let watched_queue = with_key(&self.watched.to_string()).first().map(|got| got.queue);
        let beside_it = orders.such_that(|got| Some(got.queue) == watched_queue).distinct(|got| &got.keys);
        let same_remainder = self.keys.iter().filter(|&key| key % self.queues == self.watched % self.queues);
        vec![
            Check::equal("sequence", Answer::order(shards()), Answer::order(got_shards.labels())),
            Check::equal("shardQueues", 1, got_shards.distinct(|got| got.queue).len()),
            Check::none("keysOutOfOrder", &disturbed).proof(disturbed.iter().flat_map(|&key| life_of(key))),
            Check::equal("watchedQueue", self.watched % self.queues, watched_queue),
            Check::equal("sharingIt", Answer::set(same_remainder), Answer::set(beside_it)),
        ]
    }

    /// Two records of a pull reply change places, and so do their queue offsets.
    fn sabotage(&self) -> Sabotage {
        Sabotage::Wire(harm::on_reply(&[PULL_MESSAGE], |_, reply| {
            let body = reply.body.clone();
            let mut records: Vec<Record<'_>> = record::records(&body).flatten().collect();
            if let [first, second, ..] = &mut records[..]
                && first.body.starts_with(b"shard")
            {
                std::mem::swap(&mut first.queue_offset, &mut second.queue_offset);
                std::mem::swap(first, second);
                let mut swapped = Vec::new();
                records.iter().for_each(|record| _ = record.encode(&mut swapped));
                reply.body = swapped.into();
            }
            Fate::Pass
        }))
    }

    #[cfg(test)]
    fn model(&self, script: &mut Script) {
        for shard in shards() {
            script.send(&shard, "orders", 0).keys = "shards".into();
            script.deliver("warehouse", "warehouse", &shard);
        }
        for &key in &self.keys {
            for label in life_of(key) {
                script.send(&label, "orders", key % self.queues).keys = key.to_string();
                script.deliver("warehouse", "warehouse", &label);
            }
        }
    }
}
