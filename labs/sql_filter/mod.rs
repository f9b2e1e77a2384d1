//! The broker filters by properties, and a message is sent on only if the condition is surely true.

use client::Pull;
use client::wire::request_code::PULL_MESSAGE;
use client::wire::response_code::{SUBSCRIPTION_PARSE_FAILED, SYSTEM_ERROR};

use crate::kit::prelude::*;
use crate::kit::servers::Role;

/// A `region` and an `amount`, where an empty one is left out.
type Order = (&'static str, &'static str);
type Rule = fn(Order) -> bool;

const ORDERS: [Order; 7] =
    [("eu", "150"), ("eu", "80"), ("us", "200"), ("", "120"), ("us", "150.5"), ("eu", "n/a"), ("us", "")];

/// Each filter: the name of its check, its expression, and the same rule in Rust.
const FILTERS: [(&str, &str, Rule); 5] = [
    ("over100", "amount > 100", |(_, amount)| is_whole_and_over_100(amount)),
    ("overDecimal", "amount > 100.0", |(_, amount)| amount.parse().is_ok_and(|amount: f64| amount > 100.0)),
    ("notEu", "region <> 'eu'", |(region, _)| !region.is_empty() && region != "eu"),
    ("regionFirst", "region = 'eu' OR amount > 100", |(region, amount)| {
        region == "eu" || is_whole_and_over_100(amount)
    }),
    ("amountFirst", "amount > 100 OR region = 'eu'", |(region, amount)| {
        let can_be_read = amount.is_empty() || amount.parse::<i32>().is_ok();
        can_be_read && (is_whole_and_over_100(amount) || region == "eu")
    }),
];

fn is_whole_and_over_100(amount: &str) -> bool {
    amount.parse().is_ok_and(|amount: i32| amount > 100)
}

fn properties((region, amount): Order) -> impl Iterator<Item = (&'static str, &'static str)> {
    [("region", region), ("amount", amount)].into_iter().filter(|(_, value)| !value.is_empty())
}

#[derive(Serialize)]
pub struct Parameters {
    #[serde(skip)]
    orders: Vec<Order>,
    labels: Vec<String>,
    /// `m-1 (region=eu amount=80)`, for the student.
    described: Vec<String>,
}

impl Parameters {
    fn passing(&self, rule: Rule) -> impl Iterator<Item = &String> {
        self.labels.iter().zip(&self.orders).filter(move |(_, order)| rule(**order)).map(|(label, _)| label)
    }
}

impl Experiment for Parameters {
    const VERSION: u32 = 1;
    const CLUSTER: Cluster = Cluster::Own;

    fn pick(dice: &mut Dice) -> Self {
        let (orders, labels) = (dice.shuffle(ORDERS), numbered("m", 1..=ORDERS.len()));
        let describe = |(label, &order)| {
            let pairs: Vec<_> = properties(order).map(|(name, value)| format!("{name}={value}")).collect();
            format!("{label} ({})", pairs.join(" "))
        };
        Self { described: labels.iter().zip(&orders).map(describe).collect(), orders, labels }
    }

    async fn run(&self, stage: &Stage) -> Result<()> {
        let broker = stage.start("broker-a", Role::Both, &[]).await?;
        let topic = stage.topic("orders", 1).await?;
        let shop = stage.producer("shop");
        for (label, &order) in self.labels.iter().zip(&self.orders) {
            let message = Message::new(&topic, label.clone());
            shop.send(
                properties(order).fold(message, |message, (name, value)| message.property(name, value)),
            )
            .await?;
        }

        // This is what a Java consumer asks when it starts.
        let starter = stage.reader("starter");
        stage.note("codeWhenOff", response_code(starter.check_sql(&topic, "amount > 100").await)?);
        stage.admin().update_broker_config(&broker.address(), "enablePropertyFilter", "true").await?;
        stage.note("codeForBad", response_code(starter.check_sql(&topic, "region != 'eu'").await)?);

        // Raw pulls, so that all the filtering is the broker's.
        let queue = &shop.queues(&topic).await?[0];
        for (name, expression, _) in FILTERS {
            stage.reader(name).read_queue(queue, &Pull::sql(expression)).await?;
        }
        Ok(())
    }

    fn checks(&self, history: &History) -> Vec<Check> {
        let mut checks = vec![
            Check::equal("codeWhenOff", SYSTEM_ERROR, history.fact("codeWhenOff")),
            Check::equal("codeForBad", SUBSCRIPTION_PARSE_FAILED, history.fact("codeForBad")),
        ];
        checks.extend(FILTERS.map(|(name, _, rule)| {
            Check::equal(
                name,
                Answer::set(self.passing(rule)),
                Answer::set(history.pulled().by(name).labels()),
            )
        }));
        checks
    }

    fn sabotage(&self) -> Sabotage {
        Sabotage::Wire(harm::on_request(&[PULL_MESSAGE], |pull| {
            let widened = format!(
                "amount IS NULL OR region IS NULL OR {}",
                pull.fields.get("subscription").unwrap_or("TRUE")
            );
            pull.fields.set("subscription", widened);
            Fate::Pass
        }))
    }

    #[cfg(test)]
    fn model(&self, script: &mut Script) {
        for label in &self.labels {
            script.send(label, "orders", 0);
        }
        script.note("codeWhenOff", 1);
        script.note("codeForBad", 23);
        for (name, _, rule) in FILTERS {
            for label in self.passing(rule) {
                script.add(Kind::Pulled, name, label);
            }
        }
    }
}
