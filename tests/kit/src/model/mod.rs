//! A scripted model behind HTTP, in every wire format.

mod asked;
mod reply;

use std::time::Duration;

pub use asked::{Asked, Format};
pub use reply::Reply;

use crate::eventually;
use crate::serve::Stub;

pub struct Model(Stub);

impl Model {
    /// Answers with whatever `script` says. Like a real provider, it answers 400 to a malformed conversation.
    pub async fn start(script: impl Fn(&Asked) -> Reply + Send + Sync + 'static) -> Self {
        let stub = Stub::start(move |request| {
            let asked = Asked::new(request);
            let reply = asked.fault().map_or_else(|| script(&asked), |fault| Reply::failure(400, &fault));
            async move {
                if reply.delay > Duration::ZERO {
                    tokio::time::sleep(reply.delay).await;
                }
                if let Some(latch) = &reply.latch {
                    latch.opened().await;
                }
                reply.into_response(&asked)
            }
        });
        Self(stub.await)
    }

    /// Gives these replies turn by turn in every conversation, and then concludes.
    pub async fn playing(replies: impl IntoIterator<Item = Reply>) -> Self {
        let replies: Vec<Reply> = replies.into_iter().collect();
        Self::start(move |asked| replies.get(asked.turn()).cloned().unwrap_or_else(|| Reply::conclude("All done.")))
            .await
    }

    /// The base URL, for any format.
    pub fn url(&self) -> String {
        self.0.origin.clone()
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.0.received().into_iter().map(Asked::new).collect()
    }

    pub fn last(&self) -> Asked {
        self.asked().pop().expect("the model was asked")
    }

    pub async fn wait_for_requests(&self, count: usize) {
        eventually(async || (self.0.received().len() >= count).then_some(()).ok_or(format!("under {count} requests")))
            .await
    }
}
