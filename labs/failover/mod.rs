//! Replication is cut, the masters are lost, and the slaves are promoted by hand. What is gone?

use client::wire::protocol::MASTER_ID;
use client::wire::response_code::{FLUSH_SLAVE_TIMEOUT, SUCCESS};

use crate::kit::pair::Pair;
use crate::kit::prelude::*;
use crate::kit::servers::Role;

/// How long the slaves are given to promote themselves.
const CHANCE: Duration = Duration::from_secs(2);

#[derive(Serialize)]
pub struct Parameters {
    /// Messages for each master before replication is cut, and after.
    copied: usize,
    uncopied: usize,
}

impl Parameters {
    fn before_the_cut(&self, mode: &str) -> Vec<String> {
        numbered(mode, 1..=self.copied)
    }

    fn after_the_cut(&self, mode: &str) -> Vec<String> {
        numbered(mode, self.copied + 1..=self.copied + self.uncopied)
    }

    async fn lose_the_master(&self, stage: &Stage, pair: &mut Pair<'_>) -> Result<()> {
        let mode = pair.name;
        let (producer, topic) = (stage.producer(&format!("{mode}-producer")), pair.topic.clone());
        for label in self.before_the_cut(mode) {
            producer.send(Message::new(&topic, label.clone())).await?;
            stage.poll(|| async { pair.slave_has(&label) }).await?;
        }
        pair.cut_replication().await;
        send_at_once(&producer, messages(&topic, self.after_the_cut(mode))).await?;
        pair.master.kill().await
    }

    async fn promote_the_slave(&self, stage: &Stage, pair: &mut Pair<'_>) -> Result<()> {
        pair.slave.kill().await?;
        pair.slave.restart(&[("brokerRole", "ASYNC_MASTER"), ("brokerId", "0")]).await?;
        // Topics do not travel in the log, and Apache's slave asks for them only once a minute.
        let (topic, mode) = (&pair.topic, pair.name);
        stage.admin().create_topic_on(&pair.slave.address(), topic, 1, 1).await?;

        let next = Message::new(topic, format!("{mode}-next"));
        stage.producer(&format!("{mode}-producer")).send(next).await?;
        stage.reader("reader").read_topic(topic).await?;
        Ok(())
    }
}

async fn masters(stage: &Stage) -> Result<usize> {
    let cluster = stage.admin().cluster_info().await?;
    Ok(cluster.broker_addr_table.values().filter(|set| set.broker_addrs.contains_key(&MASTER_ID)).count())
}

impl Experiment for Parameters {
    const VERSION: u32 = 1;
    const CLUSTER: Cluster = Cluster::Own;

    fn pick(dice: &mut Dice) -> Self {
        Self { copied: dice.between(4..=9, 5), uncopied: dice.between(2..=6, 3) }
    }

    async fn run(&self, stage: &Stage) -> Result<()> {
        let _namesrv = stage.start("namesrv", Role::NameServer, &[]).await?;
        let (mut hasty, mut careful) = stage.start_pairs().await?;

        stage.step("old-master");
        tokio::try_join!(self.lose_the_master(stage, &mut hasty), self.lose_the_master(stage, &mut careful))?;

        stage.step("no-master");
        stage.poll(|| async { Ok(masters(stage).await? == 0) }).await?;
        stage.sleep(CHANCE).await;
        stage.note("mastersByThemselves", masters(stage).await?);
        for Pair { name: mode, topic, .. } in [&hasty, &careful] {
            let producer = stage.producer(&format!("{mode}-producer"));
            _ = producer.send(Message::new(topic, format!("{mode}-nowhere"))).await;
        }

        stage.step("new-master");
        tokio::try_join!(
            self.promote_the_slave(stage, &mut hasty),
            self.promote_the_slave(stage, &mut careful),
        )?;
        Ok(())
    }

    fn checks(&self, history: &History) -> Vec<Check> {
        let gone = history.acked().missing_from(&history.pulled());
        let lost = gone.such_that(|ack| ack.outcome == "SEND_OK");
        let (async_lost, sync_lost) = (lost.in_topic("async"), lost.in_topic("sync"));
        let warned = gone.in_topic("sync").such_that(|ack| ack.outcome == "FLUSH_SLAVE_TIMEOUT");
        let next = history.acked().of("async-next").first();
        vec![
            Check::equal("mastersByThemselves", 0, history.fact("mastersByThemselves")),
            Check::equal("refusedMeanwhile", 2, history.all(Kind::Refused).during("no-master").len()),
            Check::equal("asyncLost", self.uncopied, async_lost.len()).proof(async_lost.labels()),
            Check::none("syncLost", sync_lost.labels()),
            Check::equal("syncWarned", self.uncopied, warned.len()).proof(self.after_the_cut("sync")),
            Check::equal("nextOffset", self.copied, next.map(|ack| ack.queue_offset)).proof(["async-next"]),
        ]
    }

    fn sabotage(&self) -> Sabotage {
        Sabotage::Wire(harm::on_reply(&harm::SENDS, |_, reply| {
            if reply.code == FLUSH_SLAVE_TIMEOUT {
                reply.code = SUCCESS;
            }
            Fate::Pass
        }))
    }

    #[cfg(test)]
    fn model(&self, script: &mut Script) {
        script.note("mastersByThemselves", 0);
        for (mode, status) in [("async", "SEND_OK"), ("sync", "FLUSH_SLAVE_TIMEOUT")] {
            script.step("old-master");
            self.before_the_cut(mode).iter().for_each(|label| _ = script.send(label, mode, 0));
            self.after_the_cut(mode)
                .iter()
                .for_each(|label| script.send(label, mode, 0).outcome = status.into());
            script.step("no-master");
            script.add(Kind::Refused, "producer", "nowhere");
            script.step("new-master");
            let next = format!("{mode}-next");
            script.send(&next, mode, 0).queue_offset = self.copied as u64;
            for label in self.before_the_cut(mode).iter().chain([&next]) {
                script.add(Kind::Pulled, "reader", label);
            }
        }
    }
}
