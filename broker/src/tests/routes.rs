use super::*;

async fn name_server(port: u16) -> Server {
    Server::start(Role::NameServer { port }, BrokerConfig::default()).await.unwrap()
}

async fn broker_under(name_servers: &[&Server]) -> Server {
    let addresses: Vec<_> =
        name_servers.iter().map(|server| server.namesrv_address.unwrap().to_string()).collect();
    start_on(&MemoryDisk::new(), Role::Broker, &[("namesrvAddr", &addresses.join(";"))]).await
}

#[tokio::test]
async fn the_system_topics_have_routes_from_the_start() {
    let (fixture, _) = Fixture::new(&[("traceTopicEnable", "true")]).await;
    let mut namesrv = fixture.namesrv().await;
    for topic in ["TBW102", "DefaultCluster", "broker-a", "SCHEDULE_TOPIC_XXXX", "RMQ_SYS_TRACE_TOPIC"] {
        let route = namesrv.route(topic).await.expect(topic);
        assert_eq!(
            route.broker_datas[0].broker_addrs[&0],
            fixture.server.broker_address.unwrap().to_string()
        );
    }
}

#[tokio::test]
async fn every_name_server_has_a_topic_once_it_is_created_and_until_its_broker_goes() {
    let (first, second) = (name_server(0).await, name_server(0).await);
    let broker = broker_under(&[&first, &second]).await;
    let mut peers = [Peer::connect(first.namesrv_address).await, Peer::connect(second.namesrv_address).await];
    Peer::connect(broker.broker_address).await.create_topic(TopicConfig::new(TOPIC, 1)).await;
    for peer in &mut peers {
        assert!(peer.route(TOPIC).await.is_some());
    }
    drop(broker);
    for peer in &mut peers {
        eventually(async || peer.route(TOPIC).await.is_none()).await;
    }
}

#[tokio::test]
async fn a_name_server_that_was_away_catches_up() {
    let namesrv = name_server(0).await;
    let (broker, address) = (broker_under(&[&namesrv]).await, namesrv.namesrv_address);
    namesrv.stop().await.unwrap();
    let _namesrv = name_server(address.unwrap().port()).await;
    Peer::connect(broker.broker_address).await.create_topic(TopicConfig::new(TOPIC, 1)).await;
    let mut peer = Peer::connect(address).await;
    eventually(async || peer.route(TOPIC).await.is_some()).await;
}
