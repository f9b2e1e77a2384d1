//! Two NameServers and two brokers lose one of each. Who notices, and when?

use client::wire::Frame;
use client::wire::protocol::{RegisterBrokerRequest, Registration, TopicConfig};
use client::wire::request_code::REGISTER_BROKER;
use client::{Client, Producer};

use crate::kit::prelude::*;
use crate::kit::server::Server;
use crate::kit::servers::Role;
use crate::kit::stage::PATIENCE;

const BROKERS: [&str; 2] = ["broker-a", "broker-b"];

#[derive(Serialize)]
pub struct Parameters {
    /// On each broker.
    queues: usize,
    victim: &'static str,
    plain: usize,
    /// Order n is sent to queue n % (all queues), as a `MessageQueueSelector` would send it.
    orders: Vec<String>,
}

fn number(order: &str) -> usize {
    order.trim_start_matches("order-").parse().unwrap_or_default()
}

impl Parameters {
    fn survivor(&self) -> &'static str {
        if self.victim == BROKERS[0] { BROKERS[1] } else { BROKERS[0] }
    }

    fn orders_on_victim(&self) -> impl Iterator<Item = &String> {
        self.orders.iter().filter(|order| BROKERS[number(order) / self.queues % 2] == self.victim)
    }
}

/// A failure is part of the experiment: the history keeps it.
async fn send_by_number(producer: &Producer, topic: &str, order: &str) -> Result<()> {
    let queues = producer.queues(topic).await?;
    _ = producer.send_to(&queues[number(order) % queues.len()], Message::new(topic, order.to_owned())).await;
    Ok(())
}

/// Registers a broker that does not exist with one NameServer. It stays while the client does.
async fn register_stranger(namesrv: &Server<'_>) -> Result<Client> {
    let header = RegisterBrokerRequest {
        cluster: "elsewhere",
        broker_name: "stranger",
        broker_addr: "127.0.0.1:1",
        ..Default::default()
    };
    let mut registration = Registration::default();
    registration.topics.topics.extend(["a", "b"].map(|topic| (topic.to_owned(), TopicConfig::new(topic, 1))));
    let client = Client::new(&namesrv.address()).with_timeout(PATIENCE);
    client
        .call(&namesrv.address(), Frame::request(REGISTER_BROKER, &header).with_json(&registration))
        .await?;
    Ok(client)
}

async fn knows_stranger(namesrv: &Server<'_>) -> Result<bool> {
    let cluster = Client::new(&namesrv.address()).with_timeout(PATIENCE).admin().cluster_info().await?;
    Ok(cluster.broker_addr_table.contains_key("stranger"))
}

impl Experiment for Parameters {
    const VERSION: u32 = 1;
    const CLUSTER: Cluster = Cluster::Own;

    fn pick(dice: &mut Dice) -> Self {
        let (queues, first) = (dice.between(2..=3, 2), dice.between(1..=20, 1));
        Self {
            queues,
            victim: dice.pick(&BROKERS),
            plain: dice.between(6..=12, 8),
            orders: numbered("order", first..first + 6),
        }
    }

    async fn run(&self, stage: &Stage) -> Result<()> {
        let mut first = stage.start("namesrv-1", Role::NameServer, &[]).await?;
        let second = stage.start("namesrv-2", Role::NameServer, &[]).await?;
        let (mut victim, _survivor) = tokio::try_join!(
            stage.start(self.victim, Role::Broker, &[]),
            stage.start(self.survivor(), Role::Broker, &[]),
        )?;
        let topic = stage.topic("orders", self.queues).await?;

        let _stranger = register_stranger(&first).await?;
        let knowing = [knows_stranger(&first).await?, knows_stranger(&second).await?];
        stage.note("namesrvsKnowing", knowing.iter().filter(|knows| **knows).count());

        stage.step("namesrv-down");
        first.kill().await?;
        // A new producer has no route to fall back on. It would ask again every 30 s; here, only when told.
        let client = stage.client("producer").with_route_poll(Duration::from_secs(3600));
        let producer = client.producer("shop").timeout(PATIENCE);
        for label in numbered("early", 1..=2 * self.queues) {
            _ = producer.send(Message::new(&topic, label)).await;
        }

        stage.step("broker-down");
        victim.kill().await?;
        let admin = stage.admin();
        stage.poll(|| async { Ok(admin.route(&topic).await?.broker_names().len() < 2) }).await?;
        stage.note("namesrvRoute", Answer::set(admin.route(&topic).await?.broker_names()));
        for label in numbered("plain", 1..=self.plain) {
            _ = producer.send(Message::new(&topic, label)).await;
        }
        stage.step("keyed");
        for order in &self.orders {
            send_by_number(&producer, &topic, order).await?;
        }
        let cached = producer.queues(&topic).await?;
        stage.note("clientRoute", Answer::set(cached.iter().map(|queue| &queue.broker_name)));

        stage.step("fresh-route");
        producer.client().refresh_route(&topic).await?;
        for order in stage.history().all(Kind::Refused).during("keyed").labels() {
            send_by_number(&producer, &topic, order).await?;
        }
        stage.reader("reader").read_topic(&topic).await?;
        Ok(())
    }

    fn checks(&self, history: &History) -> Vec<Check> {
        let (acked, refused) = (history.acked(), history.all(Kind::Refused));
        let on_survivor = acked.such_that(|ack| ack.broker == self.survivor());
        let after_the_kill = on_survivor.such_that(|ack| ack.step != "namesrv-down");
        vec![
            Check::equal("namesrvsKnowing", 1, history.fact("namesrvsKnowing")),
            Check::equal("sentWithOneNamesrv", 2 * self.queues, acked.during("namesrv-down").len()),
            Check::equal("namesrvRoute", Answer::set([self.survivor()]), history.fact("namesrvRoute")),
            Check::equal("clientRoute", Answer::set(BROKERS), history.fact("clientRoute")),
            Check::equal("plainOnSurvivor", self.plain, on_survivor.during("broker-down").len())
                .proof(refused.during("broker-down").labels()),
            Check::equal(
                "keyedFailed",
                Answer::set(self.orders_on_victim()),
                Answer::set(refused.during("keyed").labels()),
            ),
            Check::equal(
                "keyedMoved",
                self.orders_on_victim().count(),
                on_survivor.during("fresh-route").len(),
            ),
            Check::none("lost", after_the_kill.missing_from(&history.pulled()).labels()),
        ]
    }

    fn sabotage(&self) -> Sabotage {
        Sabotage::Wire(harm::swallow("plain-2"))
    }

    #[cfg(test)]
    fn model(&self, script: &mut Script) {
        let store = |script: &mut Script, label: &str| {
            script.send(label, "orders", 0).broker = self.survivor().to_owned();
            script.add(Kind::Pulled, "reader", label);
        };
        script.note("namesrvsKnowing", 1);
        script.note("namesrvRoute", Answer::set([self.survivor()]));
        script.note("clientRoute", Answer::set(BROKERS));
        script.step("namesrv-down");
        numbered("early", 1..=2 * self.queues).iter().for_each(|label| store(script, label));
        script.step("broker-down");
        numbered("plain", 1..=self.plain).iter().for_each(|label| store(script, label));
        script.step("keyed");
        self.orders_on_victim().for_each(|order| _ = script.add(Kind::Refused, "producer", order));
        script.step("fresh-route");
        self.orders_on_victim().for_each(|order| store(script, order));
    }
}
