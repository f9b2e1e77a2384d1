//! From the files themselves: one log holds every topic, and a queue is only a list of places in it.

use std::io::{Seek, SeekFrom, Write};

use anyhow::Context;

use crate::kit::files::{ENTRY_BYTES, StoreFiles};
use crate::kit::prelude::*;
use crate::kit::profile::CORE_SEGMENT_BYTES;

/// The six experiments. This lab adds to their topics, and creates those whose lab has not run.
const LABS: [&str; 6] = ["normal", "tag", "delay", "ordered", "retry", "transaction"];

/// Just too small to be compressed.
const BODY_BYTES: usize = 4000;

#[derive(Serialize)]
pub struct Parameters {
    /// Enough to fill a segment. They go to the six topics in turn.
    count: usize,
    /// Then these are sent in this order: `a` to one topic and `b` to another.
    probes: Vec<&'static str>,
}

fn topic_of(lab: &str) -> String {
    format!("{lab}-orders")
}

impl Parameters {
    /// Each message's label and topic, in the order of sending.
    fn messages(&self) -> Vec<(String, String)> {
        let filling = numbered("fill", 1..=self.count).into_iter().zip(LABS.into_iter().cycle());
        let probes =
            self.probes.iter().map(|&probe| (probe.into(), LABS[usize::from(probe.starts_with('b'))]));
        filling.chain(probes).map(|(label, lab)| (label, topic_of(lab))).collect()
    }
}

impl Experiment for Parameters {
    const VERSION: u32 = 1;
    const CLUSTER: Cluster = Cluster::CoreFiles;

    fn pick(dice: &mut Dice) -> Self {
        let probes = dice.pick(&[
            ["a1", "b1", "a2", "b2"],
            ["b1", "a1", "b2", "a2"],
            ["a1", "b1", "b2", "a2"],
            ["b1", "a1", "a2", "b2"],
        ]);
        Self { count: dice.between(17..=24, 18), probes: probes.into() }
    }

    async fn run(&self, stage: &Stage) -> Result<()> {
        stage.acked_earlier().iter().for_each(|ack| stage.record(ack.clone()));
        for topic in LABS.map(topic_of) {
            if stage.admin().route(&topic).await.is_err() {
                stage.admin().create_topic(&topic, 1).await?;
            }
        }
        let shop = stage.producer("shop");
        for (label, topic) in self.messages() {
            shop.send(Message::new(&topic, format!("{label:BODY_BYTES$}"))).await?;
        }

        // A broker answers a send first, and writes the ConsumeQueue's file a little later.
        let files = stage.files()?;
        stage.poll(|| async { Ok(files.records()?.iter().all(|record| record.entry.is_some())) }).await?;
        files.queue_entries()?.into_iter().for_each(|entry| stage.record(entry));
        files.records()?.into_iter().for_each(|record| stage.record(record.event));
        stage.note("secondFileName", files.segments()?.get(1).map_or(0, |segment| segment.start));
        Ok(())
    }

    fn checks(&self, history: &History) -> Vec<Check> {
        let (acked, records, entries) =
            (history.acked(), history.all(Kind::Stored), history.all(Kind::Indexed));
        let stored = records.distinct(|record| (record.log_offset, &record.id, record.body_crc));
        let missing = acked.such_that(|ack| !stored.contains(&(ack.log_offset, &ack.id, ack.body_crc)));
        let place = |at: &Event| (at.topic.clone(), at.queue, at.queue_offset, at.log_offset, at.size);
        let (of_records, of_entries) = (records.distinct(place), entries.distinct(place));
        let mut topics = entries.distinct(|entry| entry.topic.clone());
        topics.retain(|topic| LABS.map(topic_of).contains(topic));
        let probes = records.such_that(|record| self.probes.contains(&record.label.as_str()));
        let filling = records.such_that(|record| record.label.starts_with("fill"));
        let files = records.distinct(|record| record.log_offset / CORE_SEGMENT_BYTES);
        vec![
            Check::at_least("commitlogFiles", 2, files.len()),
            Check::equal("consumeQueueTopics", LABS.len(), topics.len()),
            Check::at_least("acked", self.messages().len() as i64, acked.len()),
            Check::none("notInLog", missing.labels()),
            Check::none("badCrc", records.such_that(|record| record.outcome != "ok").labels()),
            Check::none(
                "strayEntries",
                entries.such_that(|entry| !of_records.contains(&place(entry))).labels(),
            ),
            Check::equal("logOrder", Answer::order(&self.probes), Answer::order(probes.labels())),
            Check::equal(
                "entryBytes",
                self.count * ENTRY_BYTES,
                filling.such_that(|record| of_entries.contains(&place(record))).len() * ENTRY_BYTES,
            ),
            Check::equal("secondFileName", CORE_SEGMENT_BYTES, history.fact("secondFileName")),
        ]
    }

    fn sabotage(&self) -> Sabotage {
        Sabotage::Files(Box::new(|dir| {
            let files = StoreFiles { dir: dir.to_owned() };
            let victim = files.records()?.into_iter().find(|record| record.event.label == "fill-3");
            let in_its_body = victim.context("fill-3 is not stored")?.event.log_offset + 1000;
            let segment = files.segments()?.into_iter().rfind(|segment| segment.start <= in_its_body);
            let segment = segment.context("no segment")?;
            let mut file = std::fs::File::options().write(true).open(segment.path)?;
            file.seek(SeekFrom::Start(in_its_body - segment.start))?;
            Ok(file.write_all(&[!b' '])?)
        }))
    }

    #[cfg(test)]
    fn model(&self, script: &mut Script) {
        for (number, (label, topic)) in self.messages().iter().enumerate() {
            script.send(label, topic, 0).log_offset = (number * BODY_BYTES) as u64;
            script.add(Kind::Stored, "", label).outcome = "ok".into();
            script.add(Kind::Indexed, "", label);
        }
        script.note("secondFileName", CORE_SEGMENT_BYTES);
    }
}
