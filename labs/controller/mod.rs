//! Automatic failover: Apache RocketMQ's controller replaces a master that is killed.

use std::time::Instant;

use client::Client;
use client::wire::Frame;
use serde::Deserialize;

use crate::kit::prelude::*;
use crate::kit::server::Server;
use crate::kit::servers::Role;
use crate::kit::stage::PATIENCE;

const CONTROLLER_GET_REPLICA_INFO: i32 = 1004;
const BROKER_NAME: &str = "broker-a";

#[derive(Serialize)]
pub struct Parameters {
    /// Messages for the first master, and for the second.
    before: usize,
    after: usize,
}

/// What the controller holds about the two brokers.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Replicas {
    /// The brokers that have every acknowledged message. Only one of these may be elected.
    sync_state_set: Vec<u64>,
    #[serde(skip)]
    master: String,
    /// Counts the elections.
    #[serde(skip)]
    epoch: u32,
}

async fn ask(controller: &Server<'_>) -> Result<Replicas> {
    let mut request = Frame::request(CONTROLLER_GET_REPLICA_INFO, &());
    request.fields.set("brokerName", BROKER_NAME);
    let client = Client::new(&controller.address()).with_timeout(PATIENCE);
    let reply = client.call(&controller.controller_address(), request).await?;
    let field = |name| reply.fields.get(name).unwrap_or_default();
    Ok(Replicas {
        master: field("masterAddress").to_owned(),
        epoch: field("masterEpoch").parse()?,
        ..reply.json()?
    })
}

/// Waits until so many brokers are in sync. A controller that has only just started refuses to say.
async fn in_sync(stage: &Stage, controller: &Server<'_>, count: usize) -> Result<()> {
    stage
        .poll(|| async { Ok(ask(controller).await.is_ok_and(|now| now.sync_state_set.len() == count)) })
        .await
}

/// Waits until the route sends producers to this broker.
async fn routed_to(stage: &Stage, topic: &str, broker: &Server<'_>) -> Result<()> {
    let address = broker.address();
    let names_it = |route: client::Route| route.master(BROKER_NAME) == Some(&address);
    stage.poll(|| async { Ok(stage.admin().route(topic).await.is_ok_and(names_it)) }).await
}

impl Experiment for Parameters {
    const VERSION: u32 = 1;
    const CLUSTER: Cluster = Cluster::OwnApache;

    fn pick(dice: &mut Dice) -> Self {
        Self { before: dice.between(4..=9, 6), after: dice.between(2..=6, 3) }
    }

    async fn run(&self, stage: &Stage) -> Result<()> {
        let controller = stage.start("controller", Role::Controller, &[]).await?;
        let controller_address = controller.controller_address();
        // Both have the same settings: the controller hands out the roles.
        let settings = [
            ("brokerName", BROKER_NAME),
            ("enableControllerMode", "true"),
            ("controllerAddr", &controller_address),
            ("allAckInSyncStateSet", "true"),
            ("brokerRole", "SLAVE"),
            ("brokerId", "-1"),
            // A broker that stalls on a busy laptop must not be taken for dead. A killed one is noticed
            // by its connection closing.
            ("controllerHeartBeatTimeoutMills", "600000"),
            ("haMaxTimeSlaveNotCatchup", "600000"),
            ("clientCloseSocketIfTimeout", "false"),
        ];
        let mut first = stage.start("first", Role::Broker, &settings).await?;
        in_sync(stage, &controller, 1).await?;
        let second = stage.start("second", Role::Broker, &settings).await?;
        in_sync(stage, &controller, 2).await?;
        let topic = stage.topic_name("orders");
        for broker in [&first, &second] {
            stage.admin().create_topic_on(&broker.address(), &topic, 1, 1).await?;
        }
        routed_to(stage, &topic, &first).await?;

        stage.step("first-master");
        let producer = stage.producer("producer");
        send_all(&producer, &topic, &numbered("order", 1..=self.before)).await?;

        stage.step("second-master");
        let began = Instant::now();
        first.kill().await?;
        routed_to(stage, &topic, &second).await?;
        stage.note("failoverMs", began.elapsed().as_millis() as u64);
        // Left alone, the producer would fail until its next look at the route, up to 30 s away.
        producer.client().refresh_route(&topic).await?;
        let mut last_offset = 0;
        for label in numbered("order", self.before + 1..=self.before + self.after) {
            last_offset = producer.send(Message::new(&topic, label)).await?.queue_offset;
        }
        stage.poll(|| async { Ok(stage.admin().message_count(&topic).await? > last_offset) }).await?;
        stage.reader("reader").read_topic(&topic).await?;

        stage.step("return");
        first.restart(&[]).await?;
        let copies =
            || anyhow::Ok(first.files()?.records()?.iter().filter(|it| it.event.topic == topic).count());
        stage.poll(|| async { Ok(copies()? as u64 > last_offset) }).await?;
        let now = ask(&controller).await?;
        stage.note("returnsAs", if now.master == first.address() { "master" } else { "slave" });
        stage.note("caughtUp", copies()?);
        stage.note("epoch", now.epoch);
        Ok(())
    }

    fn checks(&self, history: &History) -> Vec<Check> {
        let confirmed = history.acked().such_that(|ack| ack.outcome == "SEND_OK");
        vec![
            Check::figure("failoverMs", history.fact("failoverMs")),
            Check::at_least("epoch", 2, history.fact("epoch")),
            Check::equal("sentToNewMaster", self.after, confirmed.during("second-master").len()),
            Check::none("lost", confirmed.missing_from(&history.pulled()).labels()),
            Check::equal("readable", self.before + self.after, history.pulled().len()),
            Check::equal("returnsAs", "slave", history.fact("returnsAs")),
            Check::equal("caughtUp", self.before + self.after, history.fact("caughtUp")),
        ]
    }

    fn sabotage(&self) -> Sabotage {
        Sabotage::Wire(harm::swallow(&format!("order-{}", self.before)))
    }

    #[cfg(test)]
    fn model(&self, script: &mut Script) {
        for (index, label) in numbered("order", 1..=self.before + self.after).iter().enumerate() {
            script.step(if index < self.before { "first-master" } else { "second-master" });
            script.send(label, "orders", 0);
            script.add(Kind::Pulled, "reader", label);
        }
        script.note("epoch", 2);
        script.note("returnsAs", "slave");
        script.note("caughtUp", self.before + self.after);
    }
}
