//! One message's path, put together from what the clients that opted in have reported.

use client::trace::TraceKind;
use client::wire::name::TRACE_TOPIC;

use crate::kit::prelude::*;

const GROUPS: [&str; 4] = ["billing", "shipping", "points", "audit"];

#[derive(Serialize)]
pub struct Parameters {
    /// The groups that opt in. Billing is always one.
    traced: Vec<&'static str>,
    /// How often billing fails before it succeeds.
    failures: usize,
}

impl Experiment for Parameters {
    const VERSION: u32 = 1;
    const CLUSTER: Cluster = Cluster::Quick(&["traceTopicEnable", "messageDelayLevel"]);

    fn pick(dice: &mut Dice) -> Self {
        let others = dice.shuffle(GROUPS[1..].to_vec());
        Self {
            traced: [&GROUPS[..1], &others[..dice.between(1..=2, 1)]].concat(),
            failures: dice.between(1..=2, 1),
        }
    }

    async fn run(&self, stage: &Stage) -> Result<()> {
        let topic = stage.topic("orders", 1).await?;
        let mut consumers = Vec::new();
        for name in GROUPS {
            let consumer = stage.consumer(name, &stage.group(name).await?).subscribe(&topic, "*");
            let consumer = if self.traced.contains(&name) { consumer.traced() } else { consumer };
            let failures = if name == "billing" { self.failures as u32 } else { 0 };
            consumers.push(consumer.start(failing(move |message| message.reconsume_times < failures)).await?);
        }

        let shop = stage.producer("shop").traced();
        let id = shop.send(Message::new(&topic, "order-1").key("order-1")).await?.id;
        stage.until(|so_far| so_far.delivered().ok().len() >= GROUPS.len()).await?;
        // Clients report in the background, and send what is left when they shut down.
        stage.drain(consumers).await?;
        shop.shutdown().await;

        let path = stage.admin().trace(&id).await?;
        let of_kind = |kind| path.iter().filter(move |record| record.kind == kind);
        let names = stage.notebook().names;
        stage.note("records", path.len());
        stage.note("published", of_kind(TraceKind::Pub).count());
        stage.note(
            "groupsInTrace",
            Answer::set(of_kind(TraceKind::SubBefore).map(|record| names.short(&record.group))),
        );
        stage.note("failuresInTrace", of_kind(TraceKind::SubAfter).filter(|record| !record.success).count());
        Ok(())
    }

    fn checks(&self, history: &History) -> Vec<Check> {
        let deliveries = self.traced.len() + self.failures;
        vec![
            Check::equal(
                "groupsServed",
                GROUPS.len(),
                history.delivered().ok().distinct(|got| &got.group).len(),
            ),
            Check::equal("published", 1, history.fact("published")),
            Check::equal("groupsInTrace", Answer::set(&self.traced), history.fact("groupsInTrace")),
            Check::equal("failuresInTrace", self.failures, history.fact("failuresInTrace"))
                .proof(["order-1"]),
            Check::equal("records", 1 + 2 * deliveries, history.fact("records")).proof(["order-1"]),
        ]
    }

    fn sabotage(&self) -> Sabotage {
        Sabotage::Wire(harm::on_request(&harm::SENDS, |send| {
            let reports_an_outcome = String::from_utf8_lossy(&send.body).contains("SubAfter");
            if send.fields.get("b") == Some(TRACE_TOPIC) && reports_an_outcome {
                harm::pretend_stored(send)
            } else {
                Fate::Pass
            }
        }))
    }

    #[cfg(test)]
    fn model(&self, script: &mut Script) {
        script.send("order-1", "orders", 0);
        (0..self.failures)
            .for_each(|_| script.deliver("billing", "billing", "order-1").outcome = "failed".into());
        GROUPS.into_iter().for_each(|group| _ = script.deliver(group, group, "order-1"));
        let reported =
            script.history.delivered().such_that(|got| self.traced.contains(&got.group.as_str())).len();
        script.note("published", 1);
        script.note("records", 1 + reported * 2);
        script.note("groupsInTrace", Answer::set(&self.traced));
        script.note("failuresInTrace", self.failures);
    }
}
