//! A half message is stored but invisible. A commit makes it visible, and a rollback never does.

use client::wire::name::HALF_TOPIC;
use client::wire::request_code::END_TRANSACTION;
use client::wire::sys_flag::TRANSACTION_COMMIT;
use client::{HalfMessage, MessageQueue, Pull};

use crate::kit::prelude::*;

#[derive(Serialize)]
pub struct Parameters {
    orders: Vec<String>,
    rolled_back: Vec<String>,
    /// In the order in which they are committed.
    committed: Vec<String>,
}

impl Experiment for Parameters {
    const VERSION: u32 = 1;
    const CLUSTER: Cluster = Cluster::Core;

    fn pick(dice: &mut Dice) -> Self {
        let orders = numbered("order", 1..=dice.between(4..=6, 4));
        let mut committed = dice.shuffle(orders.iter().rev().cloned());
        let rolled_back = committed.split_off(dice.between(2..=3, 3));
        Self { orders, rolled_back, committed }
    }

    async fn run(&self, stage: &Stage) -> Result<()> {
        let topic = stage.topic("orders", 1).await?;
        let group = stage.group("points").await?;
        let points = stage.consumer("points", &group).subscribe(&topic, "*").start(accept).await?;
        let shop = stage.producer("shop");
        // Whatever became visible before a plain message has been delivered once the consumer is past it.
        let catch_up = async |marker: &'static str| {
            shop.send(Message::new(&topic, marker)).await?;
            stage.wait(points.caught_up()).await??;
            anyhow::Ok(())
        };

        stage.step("undecided");
        let mut halves = BTreeMap::new();
        for order in &self.orders {
            halves.insert(order, shop.send_half(Message::new(&topic, order.clone())).await?);
        }
        catch_up("marker-1").await?;

        stage.step("decided");
        for order in &self.rolled_back {
            shop.rollback(&halves[order]).await?;
        }
        for order in &self.committed {
            // A decision is one-way, so only the delivery says that the broker has acted on it.
            shop.commit(&halves[order]).await?;
            stage.until(|so_far| !so_far.delivered().of(order).is_empty()).await?;
        }
        catch_up("marker-2").await?;

        let (auditor, mut kept) = (stage.reader("auditor"), 0);
        for HalfMessage { sent, .. } in halves.values() {
            // The offset in the reply to a half message is its place in the half topic.
            let half_queue = MessageQueue::new(HALF_TOPIC, &sent.queue.broker_name, 0);
            let there = auditor.pull_with(&half_queue, sent.queue_offset, &Pull::all().max(1)).await?;
            kept += there.messages.iter().filter(|stored| stored.id() == sent.id).count();
        }
        stage.note("halvesKept", kept);
        stage.drain([points]).await
    }

    fn checks(&self, history: &History) -> Vec<Check> {
        let orders = history.delivered().such_that(|got| self.orders.contains(&got.label));
        let leaked = orders.such_that(|got| self.rolled_back.contains(&got.label));
        vec![
            Check::none("visibleBeforeCommit", orders.during("undecided").labels()),
            Check::equal("delivered", Answer::order(&self.committed), Answer::order(orders.labels())),
            Check::none("rolledBackDelivered", leaked.labels()),
            Check::equal("halvesKept", self.orders.len(), history.fact("halvesKept")),
        ]
    }

    fn sabotage(&self) -> Sabotage {
        Sabotage::Wire(harm::set_field(END_TRANSACTION, "commitOrRollback", TRANSACTION_COMMIT))
    }

    #[cfg(test)]
    fn model(&self, script: &mut Script) {
        script.step("undecided");
        for order in &self.orders {
            script.send(order, "orders", 0);
        }
        script.deliver("points", "points", "marker-1");
        script.step("decided");
        for order in &self.committed {
            script.deliver("points", "points", order);
        }
        script.note("halvesKept", self.orders.len());
    }
}
