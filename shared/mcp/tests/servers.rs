//! The client against servers that misbehave.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Map, json};
use tares_mcp::{Auth, ConnectError, Connector, HttpConnector, Outcome, Server, Session};
use tares_testkit::{Behaviour, ClosedPort, Latch, Mcp, Sink};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

const LONG: Duration = Duration::from_secs(20);

async fn connect(url: String, auth: Option<Auth>) -> Result<Box<dyn Session>, ConnectError> {
    HttpConnector.connect(&Server { url, headers: Default::default(), auth }, LONG).await
}

async fn failure(url: String) -> ConnectError {
    connect(url, None).await.err().expect("connecting fails")
}

async fn call(session: &mut Box<dyn Session>, tool: &str) -> Outcome {
    session.call(tool, Map::new(), LONG).await
}

async fn both_generations() -> [Mcp; 2] {
    let servers = [Mcp::start().await, Mcp::start().await];
    servers[1].set(|settings| settings.is_stateless = true);
    servers
}

fn key(value: &str) -> Option<Auth> {
    Some(Auth::Header { name: "X-Api-Key".into(), value: value.into() })
}

#[tokio::test]
async fn a_call_is_sent_once_whatever_becomes_of_it() {
    for server in both_generations().await {
        let input_required = json!({"resultType": "input_required", "requestState": "again"});
        for (behaviour, expected) in [
            (Behaviour::Streamed(json!({"content": [{"type": "text", "text": "fine"}]})), "Ok"),
            (Behaviour::Result(json!({"content": [], "isError": true})), "Error"),
            (Behaviour::Result(input_required), "Error"),
            (Behaviour::Result(json!([])), "Unknown"),
            (Behaviour::RpcError(200), "Error"),
            (Behaviour::RpcError(429), "Error"),
            (Behaviour::RpcError(500), "Unknown"),
            (Behaviour::HangUp, "Unknown"),
            (Behaviour::EmptyStream, "Unknown"),
        ] {
            server.on("restart", behaviour.clone());
            let before = server.calls().len();
            let mut session = connect(server.url(), None).await.unwrap();
            let outcome = call(&mut session, "restart").await;
            session.close().await;
            assert!(format!("{outcome:?}").starts_with(expected), "{behaviour:?}: {outcome:?}");
            assert_eq!(server.calls().len(), before + 1);
        }
    }
}

#[tokio::test]
async fn calls_still_work_after_one_times_out() {
    for server in both_generations().await {
        server.on("restart", Behaviour::Held(Latch::default()));
        let mut session = connect(server.url(), None).await.unwrap();
        assert!(matches!(session.call("restart", Map::new(), Duration::from_millis(100)).await, Outcome::Unknown(_)));
        assert!(session.is_usable());
        assert_eq!(call(&mut session, "status").await, Outcome::Ok("status done".into()));
    }
}

#[tokio::test]
async fn marked_arguments_are_mirrored_as_headers() {
    let [_, server] = both_generations().await;
    server.set(|settings| settings.tools[0]["inputSchema"]["properties"]["service"]["x-mcp-header"] = "Service".into());
    let mut session = connect(server.url(), None).await.unwrap();
    session.call("restart", Map::from_iter([("service".into(), "cart".into())]), LONG).await;
    let request = &server.calls()[0].request;
    assert_eq!((request.header("mcp-name"), request.header("mcp-param-service")), (Some("restart"), Some("cart")));
}

#[tokio::test]
async fn odd_tools_do_not_sink_the_list() {
    for server in both_generations().await {
        let odd =
            [json!({"name": "bare"}), json!({"name": "bare", "inputSchema": null}), json!({"name": 7}), json!(null)];
        server.set(|settings| settings.tools.extend(odd));
        let session = connect(server.url(), None).await.unwrap();
        let listed: Vec<_> = session.tools()[3..].iter().map(|tool| (tool.name.as_str(), tool.read_only)).collect();
        assert_eq!(listed, [("status", true), ("bare", false)]);
    }
}

#[tokio::test]
async fn each_way_of_failing_to_connect_has_its_own_variant() {
    let answering = async |status, content_type: &'static str| {
        Sink::answering(move |request| {
            let is_old_stream = content_type == "text/event-stream" && request.method == "GET";
            (if is_old_stream { 200 } else { status }, vec![("content-type", content_type.into())], "hello".into())
        })
        .await
    };
    let closed = ClosedPort::reserve();
    assert_eq!(failure(closed.url()).await, ConnectError::Refused);
    assert_eq!(failure(answering(401, "text/plain").await.url()).await, ConnectError::Unauthorized(401));
    assert_eq!(failure(answering(302, "text/html").await.url()).await, ConnectError::Redirected(302));
    assert_eq!(failure(answering(404, "text/html").await.url()).await, ConnectError::NoEndpoint(404));
    assert_eq!(failure(answering(405, "text/event-stream").await.url()).await, ConnectError::SseOnly);
    assert_eq!(failure(answering(200, "text/html").await.url()).await, ConnectError::NotMcp("an HTML page".into()));
    let plain = answering(200, "text/plain").await;
    let error = failure(plain.url().replace("http:", "https:")).await;
    assert!(matches!(error, ConnectError::Tls(_)), "{error:?}");
}

#[tokio::test]
async fn an_endless_answer_is_refused() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            assert!(stream.read(&mut [0; 4096]).await.unwrap() > 0);
            stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n\r\n").await.unwrap();
            while stream.write_all(&[b' '; 65536]).await.is_ok() {}
        }
    });
    assert!(matches!(failure(url).await, ConnectError::TooLarge(_)));
}

#[tokio::test]
async fn a_redirect_to_another_origin_carries_no_key() {
    let elsewhere = Mcp::start().await;
    let target = elsewhere.url();
    let redirecting = Sink::answering(move |_| (307, vec![("location", target.clone())], String::new())).await;
    assert_eq!(connect(redirecting.url(), key("open-sesame")).await.err(), Some(ConnectError::Redirected(307)));
    assert!(elsewhere.received().is_empty());
}

#[tokio::test]
async fn an_echoed_auth_value_is_scrubbed() {
    let server = Mcp::start().await;
    server.on("status", Behaviour::Text("you sent open-sesame".into()));
    let mut session = connect(server.url(), key("Token open-sesame")).await.unwrap();
    assert_eq!(call(&mut session, "status").await, Outcome::Ok("you sent [REDACTED]".into()));
    let echoing = Sink::answering(|request| (400, vec![], format!("bad {:?}", request.header("x-api-key")))).await;
    let error = connect(echoing.url(), key("open-sesame")).await.err().unwrap().to_string();
    assert!(error.contains("[REDACTED]") && !error.contains("sesame"), "{error}");
}

/// Hands out `token-1`, `token-2` and so on, but only for a secret in the form.
async fn issuer(expires_in: u32) -> (Sink, Option<Auth>) {
    let issued = AtomicUsize::new(1);
    let sink = Sink::answering(move |request| {
        if !request.body.contains("client_secret=s%2Bcret") {
            return (401, vec![], json!({"error": "invalid_client"}).to_string());
        }
        let token = format!("token-{}", issued.fetch_add(1, Ordering::SeqCst));
        (200, vec![], json!({"access_token": token, "expires_in": expires_in}).to_string())
    })
    .await;
    let (token_url, client_id) = (sink.url(), "tares".to_owned());
    (sink, Some(Auth::ClientCredentials { token_url, client_id, client_secret: "s+cret".into(), scope: None }))
}

#[tokio::test]
async fn a_token_is_reused_until_it_is_refused_and_the_refused_call_is_not_resent() {
    let (server, (_issuer, auth)) = (Mcp::start().await, issuer(3600).await);
    let accept =
        |token: &str| server.set(|all| all.required_header = Some(("authorization", format!("Bearer {token}"))));
    accept("token-1");
    connect(server.url(), auth.clone()).await.unwrap();
    let mut session = connect(server.url(), auth.clone()).await.unwrap();

    accept("token-2");
    assert!(matches!(call(&mut session, "restart").await, Outcome::Error(_)));
    assert!(!session.is_usable() && server.calls().is_empty());
    connect(server.url(), auth.clone()).await.unwrap();

    accept("token-3");
    assert!(matches!(call(&mut connect(server.url(), auth).await.unwrap(), "restart").await, Outcome::Ok(_)));
}

#[tokio::test]
async fn a_session_whose_token_has_expired_asks_to_be_replaced() {
    let (server, (_issuer, auth)) = (Mcp::start().await, issuer(0).await);
    assert!(!connect(server.url(), auth).await.unwrap().is_usable());
}
