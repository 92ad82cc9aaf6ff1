//! A small HTTP store on loopback that keeps a log, and misbehaves when asked to.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex, MutexGuard},
    thread,
    time::{Duration, Instant},
};

#[derive(Clone, Copy, Default)]
pub enum Manner {
    #[default]
    Honest,
    /// Honest, after this long.
    Slow(Duration),
    /// Answers with this status, and repeats the whole request in the body.
    Refusing(u16),
    /// Never answers.
    Silent,
    /// Sends the start of an answer, and no more.
    Stalling,
    /// Honest, in chunks and with no length.
    Chunked,
    /// Answers with this status, header line and body.
    Saying(u16, &'static str, &'static str),
}

/// Picks the manner for a request from its method and path.
pub type Script = Box<dyn FnMut(&str, &str) -> Manner + Send>;

#[derive(Default)]
pub struct Store {
    pub on_get: Manner,
    pub on_put: Manner,
    /// Takes the place of those two.
    pub script: Option<Script>,
    pub objects: HashMap<String, Vec<u8>>,
    /// Whether objects claim to be years old until they are next written.
    pub is_aged: bool,
    /// The head of each request.
    pub requests: Vec<String>,
    /// The paths that were stored, in order.
    pub written: Vec<String>,
    pub most_at_once: usize,
    at_once: usize,
}

pub struct MockServer {
    /// Host and port.
    pub address: String,
    store: Arc<Mutex<Store>>,
}

impl MockServer {
    pub fn start(on_get: Manner, on_put: Manner) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            address: listener.local_addr().unwrap().to_string(),
            store: Arc::new(Mutex::new(Store { on_get, on_put, ..Store::default() })),
        };
        let store = Arc::clone(&server.store);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (store, mut stream) = (Arc::clone(&store), BufReader::new(stream));
                thread::spawn(move || while serve(&mut stream, &store).is_some() {});
            }
        });
        server
    }

    pub fn follow(&self, script: impl FnMut(&str, &str) -> Manner + Send + 'static) {
        self.store().script = Some(Box::new(script));
    }

    /// Refuses with 503 for `time` from the next request on.
    pub fn fail_for(&self, time: Duration) {
        let mut start = None;
        self.follow(move |_, _| {
            if start.get_or_insert_with(Instant::now).elapsed() < time {
                Manner::Refusing(503)
            } else {
                Manner::Honest
            }
        });
    }

    pub fn url(&self) -> String {
        format!("http://{}/cache", self.address)
    }

    pub fn store(&self) -> MutexGuard<'_, Store> {
        self.store.lock().unwrap()
    }
}

/// Serves one request; `None` once the client has gone.
fn serve(stream: &mut BufReader<TcpStream>, shared: &Mutex<Store>) -> Option<()> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        stream.read_line(&mut head).ok().filter(|&len| len > 0)?;
    }
    let len = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; len.map_or(0, |len| len.parse().unwrap())];
    stream.read_exact(&mut body).ok()?;
    let mut words = head.split(' ').map(String::from);
    let (method, path) = (words.next()?, words.next()?);
    let is_put = method == "PUT";

    let mut store = shared.lock().unwrap();
    let manner = match &mut store.script {
        Some(script) => script(&method, &path),
        None if is_put => store.on_put,
        None => store.on_get,
    };
    store.requests.push(head.clone());
    store.at_once += 1;
    store.most_at_once = store.most_at_once.max(store.at_once);
    drop(store);
    if let Manner::Slow(delay) = manner {
        thread::sleep(delay);
    }
    let mut store = shared.lock().unwrap();
    store.at_once -= 1;
    let mut headers = String::new();
    if store.is_aged && !store.written.contains(&path) {
        headers += "last-modified: Wed, 01 Jan 2020 00:00:00 GMT\r\n";
    }
    let (status, mut body) = match manner {
        Manner::Silent => return Some(()),
        Manner::Stalling => (200, vec![0; 100]),
        Manner::Refusing(status) => (status, head.into()),
        Manner::Saying(status, header, body) => {
            headers += &format!("{header}\r\n");
            (status, body.into())
        }
        _ if is_put => {
            store.written.push(path.clone());
            store.objects.insert(path, body);
            // S3 tags what it has stored.
            headers += "etag: \"1\"\r\n";
            (201, Vec::new())
        }
        _ => store.objects.get(&path).map_or((404, Vec::new()), |it| (200, it.clone())),
    };
    drop(store);
    if matches!(manner, Manner::Chunked) {
        headers += "transfer-encoding: chunked\r\n";
        let chunks = body.chunks(100).chain([&[][..]]);
        let framed = |it: &[u8]| [format!("{:x}\r\n", it.len()).as_bytes(), it, b"\r\n"].concat();
        body = chunks.flat_map(framed).collect();
    } else {
        let len = body.len() + usize::from(matches!(manner, Manner::Stalling));
        headers += &format!("content-length: {len}\r\n");
    }
    if method == "HEAD" {
        body.clear();
    }
    let head = format!("HTTP/1.1 {status} -\r\n{headers}\r\n");
    stream.get_mut().write_all(&[head.as_bytes(), &body].concat()).ok()
}
