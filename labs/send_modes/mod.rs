//! What each way of sending tells the sender, and how a lost reply makes a duplicate.

use crate::kit::prelude::*;

#[derive(Serialize)]
pub struct Parameters {
    sync: usize,
    batch: usize,
    /// Fewer than the producer's three attempts, so that the send succeeds in the end.
    lost_replies: usize,
}

const ASYNC: usize = 2;

impl Parameters {
    fn stored(&self) -> usize {
        let (one_way, payments) = (1, self.lost_replies + 1);
        self.sync + self.batch + ASYNC + one_way + payments
    }
}

impl Experiment for Parameters {
    const VERSION: u32 = 1;
    const CLUSTER: Cluster = Cluster::Quick(&[]);

    fn pick(dice: &mut Dice) -> Self {
        Self {
            sync: dice.between(1..=4, 2),
            batch: dice.between(3..=6, 3),
            lost_replies: dice.between(1..=2, 1),
        }
    }

    async fn run(&self, stage: &Stage) -> Result<()> {
        let topic = stage.topic("orders", 1).await?;
        let shop = stage.producer("shop");

        shop.send_oneway(Message::new(&topic, "one-way")).await?;
        // Nothing says when it is stored, and the offsets of what follows depend on it.
        stage.poll(|| async { Ok(stage.admin().message_count(&topic).await? > 0) }).await?;
        send_all(&shop, &topic, &numbered("sync", 1..=self.sync)).await?;
        shop.send_batch(messages(&topic, numbered("batch", 1..=self.batch))).await?;
        send_at_once(&shop, messages(&topic, numbered("async", 1..=ASYNC))).await?;

        // The connection breaks after the broker has stored the payment, and before the shop hears so.
        let mut to_lose = self.lost_replies;
        stage.disturb(harm::on_reply(&harm::SENDS, move |_, _| match to_lose {
            0 => Fate::Pass,
            _ => {
                to_lose -= 1;
                Fate::HangUp
            }
        }));
        shop.send(Message::new(&topic, "payment")).await?;

        stage.reader("auditor").read_topic(&topic).await?;
        Ok(())
    }

    fn checks(&self, history: &History) -> Vec<Check> {
        let (acked, stored) = (history.acked(), history.pulled());
        let batch = stored.such_that(|message| message.label.starts_with("batch"));
        let payments = stored.of("payment");
        let first_of_batch = 1 + self.sync;
        vec![
            Check::equal("acked", self.sync + self.batch + ASYNC + 1, acked.len()),
            Check::equal("stored", self.stored(), stored.len()).proof(acked.missing_from(&stored).labels()),
            Check::equal(
                "storedUnacked",
                Answer::set(["one-way"]),
                Answer::set(stored.missing_from(&acked).labels()),
            ),
            Check::equal(
                "batchOffsets",
                Answer::order(first_of_batch..first_of_batch + self.batch),
                Answer::order(batch.iter().map(|message| message.queue_offset)),
            ),
            Check::equal("paymentCopies", self.lost_replies + 1, payments.len()).proof(["payment"]),
            Check::equal("paymentIds", 1, payments.distinct(|copy| &copy.id).len()).proof(["payment"]),
        ]
    }

    fn sabotage(&self) -> Sabotage {
        Sabotage::Wire(harm::swallow("async-1"))
    }

    #[cfg(test)]
    fn model(&self, script: &mut Script) {
        script.add(Kind::Pulled, "auditor", "one-way");
        let answered = [("sync", self.sync), ("batch", self.batch), ("async", ASYNC)];
        for label in answered.into_iter().flat_map(|(mode, count)| numbered(mode, 1..=count)) {
            script.send(&label, "orders", 0).queue_offset += 1;
            script.add(Kind::Pulled, "auditor", &label);
        }
        script.send("payment", "orders", 0);
        for _ in 0..=self.lost_replies {
            script.add(Kind::Pulled, "auditor", "payment");
        }
    }
}
