//! Topics, groups and consumer offsets are not in the log, so a slave asks its master for them.
//!
//! It asks every second (Apache: every minute). So after a promotion a group may repeat what it consumed
//! last. Apache's slave also asks how far the delayed messages have got; ours reads that from the log.

use std::convert::Infallible;
use std::io;
use std::time::Duration;

use tokio::time::sleep;
use tracing::warn;
use wire::request_code::{GET_ALL_CONSUMER_OFFSET, GET_ALL_SUBSCRIPTIONGROUP_CONFIG, GET_ALL_TOPIC_CONFIG};
use wire::{Frame, signature};

use crate::broker::Shared;
use crate::remoting::Outbound;

const PERIOD: Duration = Duration::from_secs(1);

pub async fn follow(shared: &Shared, master: &str) -> Infallible {
    let mut has_complained = false;
    loop {
        let Err(error) = copy_while_connected(shared, master).await;
        if !std::mem::replace(&mut has_complained, true) {
            warn!("cannot copy topics, groups and offsets from {master}, and will keep trying: {error}");
        }
        sleep(PERIOD).await;
    }
}

async fn copy_while_connected(shared: &Shared, master: &str) -> io::Result<Infallible> {
    let master = Outbound::dial(master).await?;
    let credentials = shared.lock().config.inner_client_authentication_credentials.clone();
    let ask = |code| {
        let mut request = Frame::request(code, &());
        if let Some(credentials) = &credentials {
            signature::sign(&mut request, &credentials.username, &credentials.password);
        }
        master.call(request)
    };
    loop {
        let (topics, groups, offsets) = tokio::try_join!(
            ask(GET_ALL_TOPIC_CONFIG),
            ask(GET_ALL_SUBSCRIPTIONGROUP_CONFIG),
            ask(GET_ALL_CONSUMER_OFFSET),
        )?;
        {
            let mut broker = shared.lock();
            broker.topics.adopt(&topics.body)?;
            broker.groups.adopt(&groups.body)?;
            broker.offsets.adopt(offsets.json()?);
        }
        sleep(PERIOD).await;
    }
}
