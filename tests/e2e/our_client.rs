//! The client against a running broker, in what the labs do not already show.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use client::trace::TraceKind;
use client::{Client, Decision, Event, Message, MessageExt, Outcome, Pull, PullStatus, StartFrom, now_ms};

use crate::served::Served;
use crate::support::until;

/// What listeners were given, in order.
#[derive(Clone, Default)]
struct Seen(Arc<Mutex<Vec<MessageExt>>>);

impl Seen {
    fn listener(
        &self,
        judge: fn(&MessageExt) -> Outcome,
    ) -> impl Fn(MessageExt) -> std::future::Ready<Outcome> + use<> {
        let seen = self.clone();
        move |message| {
            seen.0.lock().unwrap().push(message.clone());
            std::future::ready(judge(&message))
        }
    }

    fn accepting(&self) -> impl Fn(MessageExt) -> std::future::Ready<Outcome> + use<> {
        self.listener(|_| Outcome::Success)
    }

    fn take(&self) -> Vec<String> {
        self.0.lock().unwrap().drain(..).map(|message| message.text().into_owned()).collect()
    }
}

fn fail_if_bad(message: &MessageExt) -> Outcome {
    if message.text() == "bad" { Outcome::LaterAtLevel(1) } else { Outcome::Success }
}

async fn send_all(client: &Client, topic: &str, bodies: &[&'static str]) {
    let producer = client.producer("sender");
    for body in bodies {
        producer.send(Message::new(topic, *body).tag(body)).await.unwrap();
    }
}

#[test]
fn every_way_of_sending_stores_the_message_and_a_first_send_creates_the_topic() {
    Served::start().run(async |client, name| {
        let (producer, admin) = (client.producer("sender"), client.admin());
        let big = Message::new(name, vec![b'z'; 5000]).key("big");
        let sent = producer.send(big.clone()).await.unwrap();
        until(async || admin.route(name).await.is_ok()).await;
        assert_eq!(producer.queues(name).await.unwrap().len(), 4);

        producer.send_async(Message::new(name, "async")).await.unwrap();
        let batch =
            producer.send_batch(vec![Message::new(name, "1"), Message::new(name, "2")]).await.unwrap();
        assert_eq!(batch[1].queue_offset, batch[0].queue_offset + 1);
        producer.send_oneway(Message::new(name, "one-way")).await.unwrap();
        until(async || admin.message_count(name).await.unwrap() == 5).await;

        assert_eq!(client.pull_consumer(name).read_topic(name).await.unwrap().len(), 5);
        assert_eq!(admin.find_by_key(name, "big").await.unwrap()[0].body, big.body);
        assert_eq!(admin.find_by_id(name, &batch[1].id).await.unwrap()[0].text(), "2");
        assert_eq!(admin.find_by_offset_id(name, &sent.offset_id).await.unwrap().id(), big.id());
        assert_eq!(admin.find_by_key(name, "absent").await.unwrap(), []);

        admin.delete_topic(name).await.unwrap();
        assert_eq!(admin.route(name).await.unwrap_err().code(), Some(17));
    });
}

#[test]
fn catching_up_passes_filtered_messages_without_waiting_for_the_held_pull() {
    Served::start().run(async |client, name| {
        client.admin().create_topic(name, 1).await.unwrap();
        let seen = Seen::default();
        let consumer = client.consumer(name).subscribe(name, "Aa").start(seen.accepting()).await.unwrap();
        send_all(&client, name, &["Aa", "BB", "other"]).await;
        consumer.caught_up().await.unwrap();
        consumer.commit().await.unwrap();
        assert_eq!(seen.take(), ["Aa"]);
        assert_eq!(client.admin().lag(name, name).await.unwrap(), 0);

        let (reader, queue) = (client.pull_consumer("reader"), &consumer.assigned()[0]);
        assert_eq!(reader.pull_with(queue, 0, &Pull::tags("Aa")).await.unwrap().messages.len(), 2);
        assert_eq!(reader.pull(queue, 9).await.unwrap().status, PullStatus::OffsetIllegal);

        client.admin().reset_offset(name, name, 0).await.unwrap();
        consumer.caught_up().await.unwrap();
        assert_eq!(seen.take(), ["Aa"], "a reset replays the queue");
    });
}

#[test]
fn a_crash_repeats_what_was_not_committed_and_a_shutdown_repeats_nothing() {
    Served::start().run(async |client, name| {
        client.admin().create_topic(name, 1).await.unwrap();
        send_all(&client, name, &["a"]).await;
        let seen = Seen::default();
        for (crashes, expected) in [(true, &["a"][..]), (false, &["a"]), (false, &[])] {
            let settings = client.consumer(name).subscribe(name, "*").commit_interval(Duration::MAX);
            let consumer = settings.start(seen.accepting()).await.unwrap();
            consumer.wait_assigned(|queues| queues.len() == 1).await;
            consumer.caught_up().await.unwrap();
            assert_eq!(seen.take(), expected);
            if crashes { consumer.crash() } else { consumer.shutdown().await }
        }
        assert_eq!(client.admin().consumer_connections(name).await.unwrap_err().code(), Some(206));
    });
}

#[test]
fn orderly_members_hand_queues_over_under_the_lock() {
    Served::start().run(async |client, name| {
        client.admin().create_topic(name, 3).await.unwrap();
        let join = || client.consumer(name).subscribe(name, "*").orderly().start(Seen::default().accepting());
        let (first, second) = (join().await.unwrap(), join().await.unwrap());
        let last_queue = second.wait_assigned(|queues| queues.len() == 1).await.remove(0);
        assert_eq!((first.assigned().len(), last_queue.queue_id), (2, 2));
        let reported = client.admin().running_info(name, second.id()).await.unwrap();
        assert!(reported.mq_table[&last_queue].locked);

        first.shutdown().await;
        second.wait_assigned(|queues| queues.len() == 3).await;
        second.crash();
        assert!(
            !client.pull_consumer(name).lock(&last_queue).await.unwrap(),
            "a lock outlives its connection"
        );
    });
}

#[test]
fn both_kinds_of_consumer_dead_letter_after_one_delivery_more_than_the_limit() {
    Served::start().run(async |client, name| {
        client.admin().create_topic(name, 1).await.unwrap();
        send_all(&client, name, &["bad", "good"]).await;
        for (suffix, expected) in [("c", ["bad", "good", "bad"]), ("o", ["bad", "bad", "good"])] {
            let (group, seen) = (format!("{name}-{suffix}"), Seen::default());
            let settings = client.consumer(&group).subscribe(name, "*").threads(1).max_reconsume_times(1);
            let settings = if suffix == "o" { settings.orderly().suspend(Duration::ZERO) } else { settings };
            let consumer = settings.start(seen.listener(fail_if_bad)).await.unwrap();

            let (reader, dead_letters) = (client.pull_consumer("reader"), format!("%DLQ%{group}"));
            until(async || reader.read_topic(&dead_letters).await.unwrap().len() == 1).await;
            consumer.caught_up().await.unwrap();
            let first_id = seen.0.lock().unwrap()[0].id().to_owned();
            assert!(seen.0.lock().unwrap().iter().all(|message| message.topic == name));
            assert_eq!(seen.take(), expected);
            let dead = reader.read_topic(&dead_letters).await.unwrap().remove(0);
            assert_eq!((dead.id(), dead.reconsume_times), (&*first_id, 2));
        }
    });
}

#[test]
fn the_start_setting_counts_only_when_the_broker_names_no_offset() {
    Served::start().run(async |client, name| {
        client.admin().create_topic(name, 1).await.unwrap();
        send_all(&client, name, &["old"]).await;
        assert_eq!(client.admin().message_count(name).await.unwrap(), 1);
        let folder = tempfile::tempdir().unwrap();
        let member = |suffix: &str| client.consumer(&format!("{name}-{suffix}")).subscribe(name, "*");
        let broadcaster = || member("b").broadcasting(folder.path()).client_id("fixed");
        for (settings, expected) in [
            (member("last"), &["old"][..]),
            (member("strict").strict_start(), &[]),
            (member("time").strict_start().start_from(StartFrom::Timestamp(0)), &["old"]),
            (member("future").strict_start().start_from(StartFrom::Timestamp(now_ms() + 1000)), &[]),
            (broadcaster().start_from(StartFrom::First), &["old"]),
            (broadcaster().start_from(StartFrom::First), &[]),
        ] {
            let seen = Seen::default();
            let consumer = settings.start(seen.accepting()).await.unwrap();
            consumer.caught_up().await.unwrap();
            consumer.shutdown().await;
            assert_eq!(seen.take(), expected);
        }
    });
}

#[test]
fn an_sql_subscription_is_checked_at_start_and_filters_in_the_broker() {
    Served::start().run(async |client, name| {
        client.admin().create_topic(name, 1).await.unwrap();
        let seen = Seen::default();
        let start =
            |expression| client.consumer(name).subscribe_sql(name, expression).start(seen.accepting());
        assert_eq!(start("a != 1").await.err().unwrap().code(), Some(23));
        let consumer = start("TAGS = 'b'").await.unwrap();
        send_all(&client, name, &["a", "b", "c"]).await;
        consumer.caught_up().await.unwrap();
        assert_eq!(seen.take(), ["b"]);
    });
}

#[test]
fn a_peer_answers_for_a_producer_that_died_before_deciding() {
    Served::start().run(async |client, name| {
        client.admin().create_topic(name, 1).await.unwrap();
        let decisions = Arc::new(Mutex::new(Vec::new()));
        let record = decisions.clone();
        let client = client.with_observer(move |_, event| {
            if let Event::Decided { decision, from_check, .. } = event {
                record.lock().unwrap().push((decision, from_check));
            }
        });
        let producer = client.producer(name);
        let half = producer.send_half(Message::new(name, "rolled back")).await.unwrap();
        producer.rollback(&half).await.unwrap();
        producer.send_half(Message::new(name, "undecided")).await.unwrap();
        producer.crash();

        let is_known = |half: MessageExt| half.text() == "undecided";
        let peer = client.producer(name).on_check(move |half| async move {
            if is_known(half) { Decision::Commit } else { Decision::Rollback }
        });
        peer.announce(name).await.unwrap();
        until(async || client.admin().message_count(name).await.unwrap() > 0).await;
        assert_eq!(client.pull_consumer(name).read_topic(name).await.unwrap()[0].text(), "undecided");
        assert!(decisions.lock().unwrap().contains(&(Decision::Commit, true)));
        assert_eq!(
            client.admin().producer_connections(name, name).await.unwrap()[0].client_id,
            peer.client().id()
        );
    });
}

#[test]
fn traced_clients_report_a_message_s_path() {
    Served::start().run(async |client, name| {
        client.admin().create_topic(name, 1).await.unwrap();
        let producer = client.producer("sender").traced();
        let sent = producer.send(Message::new(name, "x")).await.unwrap();
        producer.shutdown().await;
        let consumer = client.consumer(name).subscribe(name, "*").traced().start(Seen::default().accepting());
        let consumer = consumer.await.unwrap();
        consumer.caught_up().await.unwrap();
        consumer.shutdown().await;
        let path: Vec<_> =
            client.admin().trace(&sent.id).await.unwrap().iter().map(|step| step.kind).collect();
        assert_eq!(path, [TraceKind::Pub, TraceKind::SubBefore, TraceKind::SubAfter]);
    });
}

#[test]
fn a_name_server_that_hangs_up_is_passed_over() {
    let served = Served::start();
    served.run(async |client, name| {
        let broken = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let both = format!("{};{}", broken.local_addr().unwrap(), served.namesrv);
        tokio::spawn(async move { while broken.accept().await.is_ok() {} });
        let client = client.with_namesrv(&both);
        client.admin().create_topic(name, 1).await.unwrap();
        assert_eq!(client.producer("sender").send(Message::new(name, "x")).await.unwrap().attempts, 1);
    });
}

#[test]
fn a_user_may_do_what_was_allowed_and_no_more() {
    let root = r#"initAuthenticationUser={"username":"root","password":"root-secret"}"#;
    Served::start_with(&["authenticationEnabled=true", "authorizationEnabled=true", root]).run(
        async |client, name| {
            let admin = client.with_credentials("root", "root-secret").admin();
            let (_, broker) = admin.masters().await.unwrap().remove(0);
            admin.create_topic(name, 1).await.unwrap();
            admin.create_user(&broker, "ann", "ann-secret").await.unwrap();
            admin.allow(&broker, "ann", &[&format!("Topic:{name}")], &["Pub", "Sub"]).await.unwrap();

            let (ann, seen) = (client.with_credentials("ann", "ann-secret"), Seen::default());
            let refused = client.producer("sender").send(Message::new(name, "anonymous")).await.unwrap_err();
            assert_eq!(refused.code(), Some(16));
            send_all(&ann, name, &["signed"]).await;
            let start = || ann.consumer(name).subscribe(name, "*").start(seen.accepting());
            assert_eq!(start().await.err().unwrap().code(), Some(16), "a consumer needs its group too");

            admin.allow(&broker, "ann", &[&format!("Group:{name}")], &["Sub"]).await.unwrap();
            start().await.unwrap().caught_up().await.unwrap();
            assert_eq!(seen.take(), ["signed"]);
        },
    );
}
