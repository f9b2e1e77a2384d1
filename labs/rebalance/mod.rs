//! Queues change hands as members come and go, and the new holder starts from the committed offset.

use std::collections::BTreeSet;

use client::PushConsumer;
use client::wire::request_code::QUERY_CONSUMER_OFFSET;
use tokio::sync::watch;

use crate::kit::prelude::*;

const NAMES: [&str; 7] = ["alice", "bob", "carol", "dave", "erin", "frank", "grace"];

#[derive(Serialize)]
pub struct Parameters {
    queues: usize,
    /// More than there are queues, in the order of their client ids.
    members: Vec<&'static str>,
    /// All in the last queue, which is the first to change hands.
    orders: Vec<String>,
    stuck: String,
    #[serde(skip)]
    stuck_offset: usize,
}

impl Parameters {
    /// Waits until every queue has one holder and the shares are even, then notes who has none.
    async fn settle(&self, stage: &Stage, members: &[(&str, PushConsumer)], note: &str) -> Result<()> {
        let shares = || members.iter().map(|(_, member)| member.assigned());
        let is_settled = || {
            let is_even = shares().all(|share| share.len() <= self.queues.div_ceil(members.len()));
            let held: Vec<_> = shares().flatten().collect();
            is_even && held.len() == self.queues && BTreeSet::from_iter(held).len() == self.queues
        };
        stage.poll(|| async { Ok(is_settled()) }).await?;
        let idle = members.iter().filter(|(_, member)| member.assigned().is_empty());
        stage.note(note, Answer::set(idle.map(|(name, _)| name)));
        Ok(())
    }
}

impl Experiment for Parameters {
    const VERSION: u32 = 1;
    const CLUSTER: Cluster = Cluster::Quick(&[]);

    fn pick(dice: &mut Dice) -> Self {
        let queues = dice.between(2..=4, 3);
        let members = NAMES[..queues + dice.between(1..=3, 2)].to_vec();
        let orders = numbered("order", 1..=dice.between(5..=7, 6));
        let stuck_offset = dice.between(1..=3, 2);
        Self { queues, members, stuck: orders[stuck_offset].clone(), orders, stuck_offset }
    }

    async fn run(&self, stage: &Stage) -> Result<()> {
        let topic = stage.topic("orders", self.queues).await?;
        let group = stage.group("billing").await?;
        let member = |name| stage.consumer(name, &group).subscribe(&topic, "*");
        let shop = stage.producer("shop");
        let last_queue = &shop.queues(&topic).await?[self.queues - 1];

        stage.step("alone");
        let (bank_is_down, bank) = watch::channel(());
        let stuck = self.stuck.clone();
        let slow_listener = move |message: MessageExt| {
            let (is_stuck, mut bank) = (message.text() == stuck, bank.clone());
            async move {
                if is_stuck {
                    _ = bank.changed().await;
                }
                Outcome::Success
            }
        };
        let alice = member("alice").start(slow_listener).await?;
        for order in &self.orders {
            shop.send_to(last_queue, Message::new(&topic, order.clone())).await?;
        }
        stage.until(|so_far| so_far.delivered().ok().len() >= self.orders.len() - 1).await?;
        alice.commit().await?;

        stage.step("handover");
        let bob = member("bob").start(accept).await?;
        stage.wait(alice.wait_assigned(|queues| !queues.contains(last_queue))).await?;
        stage.wait(bob.caught_up()).await??;
        bob.commit().await?;
        drop(bank_is_down);

        stage.step("crowd");
        let mut members = vec![("alice", alice), ("bob", bob)];
        for &name in &self.members[2..] {
            members.push((name, member(name).start(accept).await?));
        }
        self.settle(stage, &members, "idle").await?;
        members.remove(0).1.shutdown().await;
        self.settle(stage, &members, "idleAfterLeave").await?;

        stage.step("settled");
        send_all(&shop, &topic, &numbered("late", 1..=self.queues)).await?;
        stage.drain(members.into_iter().map(|(_, member)| member)).await
    }

    fn checks(&self, history: &History) -> Vec<Check> {
        let delivered = history.delivered();
        let late = delivered.such_that(|got| got.label.starts_with("late"));
        vec![
            Check::equal(
                "repeatedAtHandover",
                Answer::set(&self.orders[self.stuck_offset..]),
                Answer::set(delivered.by("bob").during("handover").labels()),
            ),
            Check::equal("idle", Answer::set(&self.members[self.queues..]), history.fact("idle")),
            Check::equal(
                "idleAfterLeave",
                Answer::set(&self.members[self.queues + 1..]),
                history.fact("idleAfterLeave"),
            ),
            Check::equal(
                "working",
                Answer::set(&self.members[1..=self.queues]),
                Answer::set(late.distinct(|got| &got.actor)),
            ),
            Check::none("lost", history.acked().missing_from(&delivered).labels()),
        ]
    }

    fn sabotage(&self) -> Sabotage {
        Sabotage::Wire(harm::on_reply(&[QUERY_CONSUMER_OFFSET], |_, reply| {
            reply.fields.set("offset", 0);
            Fate::Pass
        }))
    }

    #[cfg(test)]
    fn model(&self, script: &mut Script) {
        for order in &self.orders {
            script.send(order, "orders", self.queues - 1);
            script.deliver("alice", "billing", order);
        }
        script.step("handover");
        self.orders[self.stuck_offset..].iter().for_each(|order| _ = script.deliver("bob", "billing", order));
        script.step("settled");
        script.note("idle", Answer::set(self.members.iter().skip(self.queues)));
        script.note("idleAfterLeave", Answer::set(self.members[1..].iter().skip(self.queues)));
        for (label, member) in numbered("late", 1..=self.queues).iter().zip(&self.members[1..]) {
            script.deliver(member, "billing", label);
        }
    }
}
