//! Enough of PostgreSQL's protocol to answer any query with one text column.

use std::io;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt, BufStream};
use tokio::net::{TcpListener, TcpStream};

/// One column called `row`, of type 25, which is text.
const COLUMNS: &[u8] = b"\0\x01row\0\0\0\0\0\0\0\0\0\0\x19\xff\xff\xff\xff\xff\xff\0\0";

type Rows = Arc<Mutex<Vec<Vec<u8>>>>;

/// Answers with the rows that it was last given, whatever it is asked and by whom.
pub struct CannedPostgres {
    port: u16,
    rows: Rows,
}

impl CannedPostgres {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (port, rows) = (listener.local_addr().unwrap().port(), Rows::default());
        let shared = rows.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(converse(stream, shared.lock().unwrap().clone()));
            }
        });
        Self { port, rows }
    }

    pub fn dsn(&self) -> String {
        format!("postgres://reader:password-1@127.0.0.1:{}/shop?sslmode=disable", self.port)
    }

    pub fn set(&self, rows: impl IntoIterator<Item = impl Into<Vec<u8>>>) {
        *self.rows.lock().unwrap() = rows.into_iter().map(Into::into).collect();
    }
}

async fn converse(stream: TcpStream, rows: Vec<Vec<u8>>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut stream = BufStream::new(stream);
    let (ready, done) = (message(b'Z', b"I"), message(b'C', b"SELECT 0\0"));
    let row = |text: &Vec<u8>| message(b'D', &[&[0, 1], &(text.len() as u32).to_be_bytes()[..], text].concat());
    // The first message alone has no kind.
    let mut kind = None;
    loop {
        let length = stream.read_u32().await? as usize;
        stream.read_exact(&mut vec![0; length - 4]).await?;
        let answer = match kind {
            None => vec![message(b'R', &[0; 4]), ready.clone()],
            Some(b'Q') => vec![done.clone(), ready.clone()],
            Some(b'P') => vec![message(b'1', b"")],
            Some(b'B') => vec![message(b'2', b"")],
            Some(b'C') => vec![message(b'3', b"")],
            Some(b'D') => vec![message(b't', &[0; 2]), message(b'T', COLUMNS)],
            Some(b'E') => rows.iter().map(row).chain([done.clone()]).collect(),
            Some(b'S') => vec![ready.clone()],
            Some(_) => return Ok(()),
        };
        stream.write_all(&answer.concat()).await?;
        stream.flush().await?;
        kind = Some(stream.read_u8().await?);
    }
}

fn message(kind: u8, body: &[u8]) -> Vec<u8> {
    [&[kind], &(body.len() as u32 + 4).to_be_bytes()[..], body].concat()
}
