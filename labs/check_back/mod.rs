//! When a decision never comes, the broker asks: the producer, or any peer, or in the end no one.

use std::sync::{Arc, Mutex};

use client::Decision;
use client::wire::name::CHECK_MAX_TIME_TOPIC;
use client::wire::protocol::EndTransactionRequest;
use client::wire::request_code::END_TRANSACTION;

use crate::kit::prelude::*;
use crate::kit::recorder::label;
use crate::kit::tap::Rule;

/// `transactionCheckMax` and `transactionTimeOut` of the quick cluster.
const CHECK_MAX: usize = 5;
const TIMEOUT_MS: i64 = 1000;

#[derive(Serialize)]
pub struct Parameters {
    orders: Vec<String>,
    /// Saved, and its commit is lost on the wire.
    lost: String,
    /// Their producer dies before it decides, after it has saved some and failed the others.
    saved: Vec<String>,
    failed: Vec<String>,
    /// No one ever learns what became of it.
    unknown: String,
}

/// The table in which local transactions record their results, which all producers share.
#[derive(Clone, Default)]
struct Database(Arc<Mutex<BTreeMap<String, Decision>>>);

impl Database {
    fn record(&self, order: &str, result: Decision) {
        self.0.lock().expect("no one panics with it").insert(order.to_owned(), result);
    }

    /// A missing row is no rollback: the transaction may still be running.
    fn answer_checks(&self, producer: client::Producer) -> client::Producer {
        let rows = self.0.clone();
        producer.on_check(move |half| {
            let result = rows.lock().expect("no one panics with it").get(&label(&half.body)).copied();
            async move { result.unwrap_or(Decision::Unknown) }
        })
    }
}

/// A rule for the producers' own decisions, or for their answers to checks.
fn on_decision(from_check: bool, harm: fn(&mut client::wire::Frame) -> Fate) -> Rule {
    harm::on_request(&[END_TRANSACTION], move |decision| {
        let is_meant =
            decision.header().is_ok_and(|header: EndTransactionRequest| header.from_check == from_check);
        if is_meant { harm(decision) } else { Fate::Pass }
    })
}

impl Experiment for Parameters {
    const VERSION: u32 = 1;
    const CLUSTER: Cluster =
        Cluster::Quick(&["transactionTimeOut", "transactionCheckInterval", "transactionCheckMax"]);

    fn pick(dice: &mut Dice) -> Self {
        let orders = numbered("order", 1..=5);
        let mut saved = dice.shuffle(orders.clone());
        let (lost, unknown) = (saved.remove(0), saved.remove(3));
        let failed = saved.split_off(dice.between(1..=2, 2));
        Self { orders, lost, saved, failed, unknown }
    }

    async fn run(&self, stage: &Stage) -> Result<()> {
        let topic = stage.topic("orders", 1).await?;
        let group = stage.group("points").await?;
        let points = stage.consumer("points", &group).subscribe(&topic, "*").start(accept).await?;
        let database = Database::default();
        let order = |label: &String| Message::new(&topic, label.clone());

        stage.step("commit-lost");
        stage.disturb(on_decision(false, |_| Fate::Drop));
        let till = database.answer_checks(stage.producer("till"));
        let half = till.send_half(order(&self.lost)).await?;
        database.record(&self.lost, Decision::Commit);
        till.commit(&half).await?;

        stage.step("producer-dies");
        let shop = stage.producer("shop");
        let peer =
            database.answer_checks(stage.client("peer").producer(&stage.notebook().names.full("shop")));
        peer.announce(&topic).await?;
        for (labels, result) in [(&self.saved, Decision::Commit), (&self.failed, Decision::Rollback)] {
            for label in labels {
                shop.send_half(order(label)).await?;
                database.record(label, result);
            }
        }
        shop.crash();
        stage.notebook().happened("shop", "crash");

        stage.step("nobody-knows");
        let kiosk = database.answer_checks(stage.producer("kiosk"));
        let half = kiosk.send_half(order(&self.unknown)).await?;
        let all_asked = |so_far: &History| so_far.all(Kind::Asked).of(&self.unknown).len() >= CHECK_MAX;
        stage.until_after(Duration::from_secs(CHECK_MAX as u64 + 1), all_asked).await?;
        let operator = stage.reader("operator");
        let is_given_up = || async {
            let given_up = operator.read_topic(CHECK_MAX_TIME_TOPIC).await?;
            Ok(given_up.iter().any(|message| message.id() == half.sent.id))
        };
        stage.poll(is_given_up).await?;
        stage.drain([points]).await
    }

    fn checks(&self, history: &History) -> Vec<Check> {
        let asked = history.all(Kind::Asked);
        let settled_by_peer = history.all(Kind::Decided).by("peer").such_that(|it| it.outcome != "unknown");
        // Other labs may have left messages in that topic too.
        let ours = history.acked().distinct(|ack| &ack.id);
        let given_up = history.pulled().such_that(|pulled| ours.contains(&pulled.id));
        let first_check_ms = asked.of(&self.lost).ms_after(&history.sent().of(&self.lost));
        vec![
            // Sets, because a check that races an answer can make Apache RocketMQ deliver twice.
            Check::equal(
                "delivered",
                Answer::set(self.saved.iter().chain([&self.lost])),
                Answer::set(history.delivered().labels()),
            ),
            Check::not_before("firstCheckMs", TIMEOUT_MS, first_check_ms).proof([&self.lost]),
            Check::equal(
                "settledByPeer",
                Answer::set(self.saved.iter().chain(&self.failed)),
                Answer::set(settled_by_peer.labels()),
            ),
            Check::equal("timesAsked", CHECK_MAX, asked.of(&self.unknown).len()).proof([&self.unknown]),
            Check::equal("givenUp", Answer::set([&self.unknown]), Answer::set(given_up.labels())),
        ]
    }

    fn sabotage(&self) -> Sabotage {
        Sabotage::Wire(on_decision(true, |_| Fate::Drop))
    }

    #[cfg(test)]
    fn model(&self, script: &mut Script) {
        for order in &self.orders {
            script.send(order, "orders", 0);
        }
        script.wait_ms(1400);
        script.add(Kind::Asked, "till", &self.lost);
        script.deliver("points", "points", &self.lost);
        for order in &self.saved {
            script.add(Kind::Decided, "peer", order).outcome = "commit".into();
            script.deliver("points", "points", order);
        }
        for order in &self.failed {
            script.add(Kind::Decided, "peer", order).outcome = "rollback".into();
        }
        for _ in 0..CHECK_MAX {
            script.add(Kind::Asked, "kiosk", &self.unknown);
        }
        script.add(Kind::Pulled, "operator", &self.unknown);
    }
}
