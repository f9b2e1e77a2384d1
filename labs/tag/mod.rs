//! The broker filters by a tag's hash, and the client finishes the job by its text.

use client::Pull;

use crate::kit::prelude::*;

const UNTAGGED: &str = "(none)";

/// Each group, and what it subscribes to. `Aa` has the same Java hash as `BB`.
const GROUPS: [(&str, &str); 4] = [("only-a", "A"), ("a-or-b", "A || B"), ("all", "*"), ("only-aa", "Aa")];

#[derive(Serialize)]
pub struct Parameters {
    #[serde(skip)]
    tags: Vec<&'static str>,
    labels: Vec<String>,
    /// `m-1 A`, for the student.
    tagged: Vec<String>,
}

impl Parameters {
    fn messages(&self) -> impl Iterator<Item = (&String, &'static str)> {
        self.labels.iter().zip(self.tags.iter().copied())
    }

    fn with_tags(&self, wanted: &[&str]) -> Vec<&String> {
        self.messages().filter(|(_, tag)| wanted.contains(tag)).map(|(label, _)| label).collect()
    }
}

impl Experiment for Parameters {
    const VERSION: u32 = 1;
    const CLUSTER: Cluster = Cluster::Core;

    fn pick(dice: &mut Dice) -> Self {
        let tags = dice.shuffle(["A", "B", "C", "A", UNTAGGED, "a", "Aa", "BB"]);
        let labels = numbered("m", 1..=tags.len());
        let tagged = labels.iter().zip(&tags).map(|(label, tag)| format!("{label} {tag}")).collect();
        Self { tags, labels, tagged }
    }

    async fn run(&self, stage: &Stage) -> Result<()> {
        let topic = stage.topic("orders", 1).await?;
        let mut consumers = Vec::new();
        for (name, tags) in GROUPS {
            let group = stage.group(name).await?;
            consumers.push(stage.consumer(name, &group).subscribe(&topic, tags).start(accept).await?);
        }

        let shop = stage.producer("shop");
        for (label, tag) in self.messages() {
            let message = Message::new(&topic, label.clone());
            shop.send(if tag == UNTAGGED { message } else { message.tag(tag) }).await?;
        }
        stage.drain(consumers).await?;

        // A raw pull shows what the broker sends, before any client has looked at it.
        let queue = &shop.queues(&topic).await?[0];
        stage.reader("raw-a").read_queue(queue, &Pull::tags("A")).await?;
        stage.reader("raw-aa").read_queue(queue, &Pull::tags("Aa")).await?;
        Ok(())
    }

    fn checks(&self, history: &History) -> Vec<Check> {
        let got = |group| Answer::set(history.delivered().in_group(group).labels());
        let pulled = |reader| Answer::set(history.pulled().by(reader).labels());
        let tagged = |tags| Answer::set(self.with_tags(tags));
        vec![
            Check::equal("gotA", tagged(&["A"]), got("only-a")),
            Check::equal("gotAOrB", tagged(&["A", "B"]), got("a-or-b")),
            Check::equal("gotAll", Answer::set(&self.labels), got("all")),
            Check::equal("pulledA", tagged(&["A"]), pulled("raw-a")),
            Check::equal("pulledAa", tagged(&["Aa", "BB"]), pulled("raw-aa")),
            Check::equal("gotAa", tagged(&["Aa"]), got("only-aa")),
        ]
    }

    fn sabotage(&self) -> Sabotage {
        Sabotage::Wire(harm::widen_filter())
    }

    #[cfg(test)]
    fn model(&self, script: &mut Script) {
        for (label, tag) in self.messages() {
            script.send(label, "orders", 0);
            for (group, expression) in GROUPS {
                if expression == "*" || expression.split(" || ").any(|wanted| wanted == tag) {
                    script.deliver(group, group, label);
                }
            }
            for (reader, wanted) in [("raw-a", "A"), ("raw-aa", "Aa")] {
                if client::wire::java_hash(tag) == client::wire::java_hash(wanted) {
                    script.add(Kind::Pulled, reader, label);
                }
            }
        }
    }
}
