//! A small HTTP store on loopback that keeps a log, and misbehaves when asked to.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex, MutexGuard},
    thread,
    time::Duration,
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
}

#[derive(Default)]
pub struct Store {
    pub on_get: Manner,
    pub on_put: Manner,
    pub objects: HashMap<String, Vec<u8>>,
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
            store: Arc::new(Mutex::new(Store {
                on_get,
                on_put,
                ..Store::default()
            })),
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
    let len = (head.lines()).find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; len.map_or(0, |len| len.parse().unwrap())];
    stream.read_exact(&mut body).ok()?;
    let (is_put, path) = (head.starts_with("PUT"), head.split(' ').nth(1)?.to_owned());

    let mut store = shared.lock().unwrap();
    let manner = if is_put { store.on_put } else { store.on_get };
    store.requests.push(head.clone());
    store.at_once += 1;
    store.most_at_once = store.most_at_once.max(store.at_once);
    drop(store);
    if let Manner::Slow(delay) = manner {
        thread::sleep(delay);
    }
    let mut store = shared.lock().unwrap();
    store.at_once -= 1;
    let (status, body) = match manner {
        Manner::Silent => return Some(()),
        Manner::Stalling => (200, vec![0; 100]),
        Manner::Refusing(status) => (status, head.into()),
        _ if is_put => {
            store.written.push(path.clone());
            store.objects.insert(path, body);
            (201, Vec::new())
        }
        _ => (store.objects.get(&path)).map_or((404, Vec::new()), |it| (200, it.clone())),
    };
    drop(store);
    let len = body.len() + usize::from(matches!(manner, Manner::Stalling));
    let head = format!("HTTP/1.1 {status} -\r\ncontent-length: {len}\r\n\r\n");
    (stream
        .get_mut()
        .write_all(&[head.as_bytes(), &body].concat()))
    .ok()
}
