//! The tap is a relay between a lab's clients and the servers. A lab gives it rules, to lose a reply
//! on purpose; so does a sabotage. The runner provides the relay.

use std::net::SocketAddr;
use std::time::Duration;

use client::wire::Frame;

use super::servers::Pending;

/// Dropping it closes its relays and their connections.
pub trait Tap: Send + Sync {
    /// A loopback address that leads to this NameServer. Routes read there lead through the tap too.
    fn relay<'a>(&'a self, namesrv: &'a str) -> Pending<'a, SocketAddr>;

    /// Rules see each frame in the order in which they were added, until one does not let it pass.
    fn add_rule(&self, rule: Rule);

    /// The frames so far, as their senders wrote them.
    fn frames(&self) -> Vec<Tapped>;
}

pub type Rule = Box<dyn FnMut(Passing<'_>) -> Fate + Send>;

/// A frame on its way. A rule may alter it.
pub struct Passing<'a> {
    pub direction: Direction,
    pub frame: &'a mut Frame,
    /// If the frame is a reply, the request that it answers.
    pub request: Option<&'a Frame>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    ToServer,
    ToClient,
}

pub enum Fate {
    Pass,
    Drop,
    /// Drop it, and close the connection on which it was to arrive.
    HangUp,
    /// Drop the request, and give its sender this reply. The tap fills in `opaque` and the reply flag.
    Answer(Frame),
    /// Pass it on after this long. Later frames overtake it.
    Hold(Duration),
}

#[derive(Clone, Debug)]
pub struct Tapped {
    /// Milliseconds since 1970, like the times in a history and in the store.
    pub at_ms: i64,
    pub direction: Direction,
    /// The frame's own code if it is a request, else that of the request that it answers.
    pub request_code: i32,
    pub frame: Frame,
    /// Whether a rule dropped, held or altered it.
    pub disturbed: bool,
}
