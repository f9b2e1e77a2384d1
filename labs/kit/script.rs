//! Writes out a history without a broker, for the tests of a lab's checks.

use super::answer::Answer;
use super::history::{Event, History, Kind};
use super::recorder::content;

#[derive(Default)]
pub struct Script {
    pub history: History,
    now_ms: i64,
    step: String,
}

impl Script {
    pub fn step(&mut self, name: &str) {
        self.step = name.to_owned();
    }

    pub fn wait_ms(&mut self, ms: i64) {
        self.now_ms += ms;
    }

    pub fn note(&mut self, name: &str, value: impl Into<Answer>) {
        self.history.facts.insert(name.to_owned(), value.into());
    }

    /// A send and its acknowledgement, which it returns. Offsets count up as a broker's do.
    pub fn send(&mut self, label: &str, topic: &str, queue: usize) -> &mut Event {
        let acked = self.history.acked();
        let (log_offset, ahead) =
            (acked.len() * 100, acked.in_topic(topic).such_that(|e| e.queue == queue).len());
        self.add(Kind::Sent, "producer", label).topic = topic.to_owned();
        let ack = self.add(Kind::Acked, "producer", label);
        (ack.queue, ack.queue_offset, ack.log_offset) = (queue, ahead as u64, log_offset as u64);
        ack.outcome = "SEND_OK".to_owned();
        ack
    }

    pub fn deliver(&mut self, actor: &str, group: &str, label: &str) -> &mut Event {
        let delivery = self.add(Kind::Delivered, actor, label);
        (delivery.group, delivery.outcome) = (group.to_owned(), "ok".to_owned());
        delivery
    }

    /// Any event. It finds the message where it was last sent or acknowledged.
    pub fn add(&mut self, kind: Kind, actor: &str, label: &str) -> &mut Event {
        let sent = |event: &&Event| event.label == label && matches!(event.kind, Kind::Sent | Kind::Acked);
        let fresh = || Event { id: format!("id-of-{label}"), ..content(label.as_bytes(), |_| None) };
        let message = self.history.events.iter().rfind(sent).cloned().unwrap_or_else(fresh);
        let (at_ms, step, actor) = (self.now_ms, self.step.clone(), actor.to_owned());
        self.history.events.push(Event { at_ms, step, kind, actor, outcome: String::new(), ..message });
        self.history.events.last_mut().unwrap()
    }
}
