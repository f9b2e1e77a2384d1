//! Parked messages whose topic is deleted, or whose topic's settings are lost, while they wait.

use super::*;
use crate::store::Disk;

#[tokio::test]
async fn an_emptied_list_of_topics_keeps_the_newest_topic_of_a_parked_message() {
    let (Fixture { server, disk }, mut peer) = Fixture::new(&[]).await;
    peer.ok(send_with(&[(property::TIMER_DELAY_SEC, "3600")], "parked")).await;
    server.stop().await.unwrap();
    disk.reset("config/topics.json", 0, 0).unwrap();

    let (restarted, _) = Fixture::on(disk, &[]).await;
    let route = restarted.namesrv().await.route(TOPIC).await.unwrap();
    assert_eq!(route.queue_datas[0].read_queue_nums, 2);
}

#[tokio::test]
async fn a_released_message_does_not_bring_its_deleted_topic_back() {
    let (Fixture { server, disk }, mut peer) = Fixture::new(&[]).await;
    let delete = Frame::request(DELETE_TOPIC_IN_BROKER, &TopicRequest { topic: TOPIC });
    // In one write, so that the timer cannot ring between them.
    peer.post([send_with(&[(property::TIMER_DELAY_MS, "50")], "late"), delete]).await;
    eventually(async || peer.max_offset(TOPIC).await == 1).await;
    server.stop().await.unwrap();

    let rebuilt = disk.copy();
    rebuilt.remove("snapshot").unwrap();
    for disk in [disk, rebuilt] {
        let (restarted, _) = Fixture::on(disk, &[]).await;
        assert_eq!(restarted.namesrv().await.route(TOPIC).await, None);
    }
}

#[tokio::test]
async fn a_topic_that_was_made_again_is_found_in_the_log_when_the_list_is_lost() {
    let (Fixture { server, disk }, mut peer) = Fixture::new(&[]).await;
    peer.ok(send(to(TOPIC), "old")).await;
    peer.ok(Frame::request(DELETE_TOPIC_IN_BROKER, &TopicRequest { topic: TOPIC })).await;
    peer.ok(send(to(TOPIC), "new")).await;
    server.stop().await.unwrap();
    disk.remove("config").unwrap();
    assert_eq!(Fixture::on(disk, &[]).await.1.read(TOPIC).await, ["new"]);
}

#[tokio::test]
async fn recalling_a_timer_is_refused_rather_than_delivered_as_a_message() {
    let (_fixture, mut peer) = Fixture::new(&[]).await;
    let recall = send_with(&[(property::TIMER_DELAY_SEC, "1"), ("TIMER_DEL_UNIQKEY", "id")], "recall");
    assert_eq!(peer.code(recall).await, MESSAGE_ILLEGAL);
    assert_eq!(peer.max_offset(wire::name::TIMER_TOPIC).await, 0);
}
