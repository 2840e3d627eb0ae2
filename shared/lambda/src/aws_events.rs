//! Events that AWS services hand straight to the ingest function. IAM has let them in, so they need no key.

use axum::response::IntoResponse;
use axum::{Json, Router};
use lambda_http::request::RequestContext;
use lambda_http::{Error, Request, RequestExt, service_fn};
use serde_json::json;
use tares_core::catalog::Source;
use tares_core::{Caller, Error as Refusal, Tares, ingest};

use crate::gateway;

const SOURCE: &str = "aws";

/// Serves `router` behind the gateway, and takes direct invocations too.
pub async fn serve_ingest(tares: Tares, router: Router) -> Result<(), Error> {
    let handle = |request: Request| {
        let (tares, router) = (tares.clone(), router.clone());
        async move {
            if !matches!(request.request_context_ref(), Some(RequestContext::PassThrough)) {
                return gateway::answer(router, request).await;
            }
            // On an error Lambda tries twice more, and then keeps the event in the dead-letter queue.
            let event = ingest::Request { body: request.body().to_vec().into(), ..ingest::Request::default() };
            Ok(Json(json!({"ingested": deliver(&tares, event).await?})).into_response())
        }
    };
    lambda_http::run(service_fn(handle)).await
}

async fn deliver(tares: &Tares, event: ingest::Request) -> Result<usize, Refusal> {
    let caller = Caller::system(SOURCE);
    let mut receipt = tares.ingest(Some(&caller), Some(SOURCE), event.clone()).await;
    if let Err(Refusal::NotFound(_)) = receipt {
        match tares.create::<Source>(&caller, json!({"name": SOURCE, "connector": "aws"})).await {
            Ok(_) | Err(Refusal::Conflict(_)) => {}
            Err(error) => return Err(error),
        }
        receipt = tares.ingest(Some(&caller), Some(SOURCE), event).await;
    }
    match receipt {
        // The source is paused.
        Err(Refusal::Conflict(_)) => Ok(0),
        receipt => Ok(receipt?.ingested),
    }
}
