//! The shared cache on real servers, which each test starts on loopback. `scripts/test-servers`
//! installs them and runs these.

#![cfg(unix)]

use std::{
    fs,
    io::Write,
    net::{TcpListener, TcpStream},
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use lodestone_testkit::{DESKTOP, Project, Run};
use serde_json::json;
use tempfile::TempDir;

use crate::fixtures::*;

const KEY: &str = "test-key";
const SECRET: &str = "test-secret";

struct Server {
    process: Child,
    folder: TempDir,
    port: u16,
    url: String,
}

impl Server {
    /// `/cache` takes anything; `/private` needs a password; `/small` takes a kilobyte.
    fn nginx() -> Self {
        let (folder, [port]) = (tempfile::tempdir().unwrap(), free_ports());
        let root = folder.path().display();
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let temporary = temporary.map(|kind| format!("{kind}_temp_path {root}/{kind};"));
        let config = format!(
            "daemon off; master_process off; pid {root}/pid; events {{}}
             http {{ access_log off; {}
               server {{
                 listen 127.0.0.1:{port}; root {root}/data;
                 client_max_body_size 0; dav_methods PUT DELETE; create_full_put_path on;
                 location /private {{ auth_basic cache; auth_basic_user_file {root}/users; }}
                 location /small {{ client_max_body_size 1k; }}
             }} }}",
            temporary.concat()
        );
        let users = format!("{KEY}:{{PLAIN}}{SECRET}\n");
        fs::write(folder.path().join("nginx.conf"), config).unwrap();
        fs::write(folder.path().join("users"), users).unwrap();
        let mut command = Command::new("nginx");
        command.args(["-e", "stderr", "-c", &format!("{root}/nginx.conf")]);
        let url = format!("http://127.0.0.1:{port}/cache/");
        Self::start(command, folder, port, url)
    }

    fn seaweedfs() -> Self {
        let (folder, ports) = (tempfile::tempdir().unwrap(), free_ports::<8>());
        let identity = json!({
            "name": "ci",
            "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
            "actions": ["Admin", "Read", "Write", "List"],
        });
        let config = json!({"identities": [identity]}).to_string();
        fs::write(folder.path().join("s3.json"), config).unwrap();
        let mut command = Command::new("weed");
        command.args(["server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]);
        command.args(["-master.telemetry=false", "-master.volumeSizeLimitMB=64"]);
        command.args(["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"]);
        command.arg("-volume.max=32");
        let parts = ["s3", "master", "volume", "filer"].iter();
        for (part, ports) in parts.zip(ports.chunks(2)) {
            command.arg(format!("-{part}.port={}", ports[0]));
            command.arg(format!("-{part}.port.grpc={}", ports[1]));
        }
        let server = Self::start(command, folder, ports[0], "s3://cache/game".into());

        let mut shell = Command::new("weed");
        shell.args(["shell", &format!("-master=127.0.0.1:{}.{}", ports[2], ports[3])]);
        shell.arg(format!("-filer=127.0.0.1:{}.{}", ports[6], ports[7]));
        let shell = shell.stdin(Stdio::piped()).stdout(Stdio::null());
        let mut shell = shell.current_dir(server.folder.path()).spawn().unwrap();
        let mut input = shell.stdin.take().unwrap();
        input.write_all(b"s3.bucket.create -name cache\n").unwrap();
        drop(input);
        assert!(shell.wait().unwrap().success());
        // It listens before it has made volumes to write to.
        wait_until("SeaweedFS stores objects", || {
            thread::sleep(Duration::from_millis(200));
            let project = project(DESKTOP);
            project.write("first.png", picture(fastrand::u64(..), 64, image::ImageFormat::Png));
            codes(&run(&mut server.cook(&project, &[])).json()).is_empty()
        });
        server
    }

    fn start(mut command: Command, folder: TempDir, port: u16, url: String) -> Self {
        let log = folder.path().join("log");
        command.current_dir(folder.path()).stdout(Stdio::null());
        let process = command.stderr(fs::File::create(&log).unwrap()).spawn();
        let mut server = Self {
            process: process.expect("the server is not on the path; run scripts/test-servers"),
            folder,
            port,
            url,
        };
        wait_until("the server listens", || {
            let has_ended = server.process.try_wait().unwrap().is_some();
            assert!(!has_ended, "{}", fs::read_to_string(&log).unwrap());
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        server
    }

    fn cook(&self, project: &Project, more_args: &[&str]) -> Command {
        let mut command = shared_cook(project, &self.url, more_args);
        command.env("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{}", self.port));
        command.envs([("AWS_ACCESS_KEY_ID", KEY), ("AWS_SECRET_ACCESS_KEY", SECRET)]);
        command
    }

    fn signal(&self, name: &str) {
        let script = format!("kill -{name} {}", self.process.id());
        run(Command::new("sh").args(["-c", &script])).success();
    }

    /// Two shards, a link and a fresh clone.
    fn serves_a_team(&self) {
        let project = team_project();
        let cook = |project: &Project, args: &[&str]| {
            let report = run(&mut self.cook(project, args)).success().json();
            assert!(codes(&report).is_empty(), "{report}");
            report
        };
        for shard in ["0/2", "1/2"] {
            cook(&project, &["--shard", shard]);
        }
        let encoded = &cook(&project, &[])["encoded"];
        assert_eq!(*encoded, json!({"texture": 0, "mesh": 0}));
        let (clone, alone) = (clean_copy(&project), clean_copy(&project));
        assert_eq!(cook(&clone, &["--remote-read-only"])["cooked"], 0);
        alone.cook();
        assert_same_build(&clone, &alone);
    }

    /// Sends `signal` when the cook is under way, as its local cache shows.
    fn is_stopped_in_mid_cook(&self, signal: &str) {
        let project = project(DESKTOP);
        for seed in 0..150 {
            let file = picture(1000 + seed, 128, image::ImageFormat::Png);
            project.write(&format!("{seed}.png"), file);
        }
        let cook = self.cook(&project, &["--jobs", "1"]).spawn().unwrap();
        let log = project.path(".lodestone/segments/00000000.log");
        wait_until("thirty textures are cooked", || {
            fs::metadata(&log).is_ok_and(|log| log.len() > 30 * 22_000)
        });
        self.signal(signal);
        let report = Run::from(cook.wait_with_output().unwrap()).success().json();
        assert_eq!(codes(&report), ["remote-cache"]);
        assert_eq!(report["encoded"]["texture"], 150);
        let alone = clean_copy(&project);
        alone.cook();
        assert_same_build(&project, &alone);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

fn free_ports<const N: usize>() -> [u16; N] {
    let listeners = [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    listeners.map(|listener| listener.local_addr().unwrap().port())
}

#[test]
#[ignore = "needs nginx"]
fn nginx_serves_shards_a_link_and_a_fresh_clone() {
    Server::nginx().serves_a_team();
}

#[test]
#[ignore = "needs nginx"]
fn nginx_takes_a_password_and_names_its_limits() {
    let server = Server::nginx();
    let host = format!("127.0.0.1:{}", server.port);
    let project = team_project();
    let cook = |url: String| run(&mut shared_cook(&clean_copy(&project), &url, &[])).success();
    cook(format!("http://{KEY}:wrong@{host}/private")).says(&["401", "password"]);
    cook(format!("http://{KEY}:{SECRET}@{host}/private"));
    let report = cook(format!("http://{KEY}:{SECRET}@{host}/private")).json();
    assert_eq!(report["cooked"], 0);

    // What is too large for the server does not keep the rest out.
    cook(format!("http://{host}/small")).says(&["413", "limit"]);
    let report = cook(format!("http://{host}/small")).json();
    assert_eq!(report["encoded"]["texture"], 0);
}

#[test]
#[ignore = "needs nginx"]
fn nginx_dies_in_mid_cook() {
    Server::nginx().is_stopped_in_mid_cook("KILL");
}

#[test]
#[ignore = "needs nginx"]
fn nginx_freezes_in_mid_cook() {
    Server::nginx().is_stopped_in_mid_cook("STOP");
}

/// One test, because the server takes seconds to start.
#[test]
#[ignore = "needs SeaweedFS"]
fn seaweedfs_serves_a_team_refuses_a_wrong_key_and_dies_in_mid_cook() {
    let server = Server::seaweedfs();
    server.serves_a_team();

    let project = team_project();
    let mut cook = server.cook(&project, &[]);
    let refused = run(cook.env("AWS_SECRET_ACCESS_KEY", "hunter2")).success();
    let refused = refused.says(&["403", "AWS_SECRET_ACCESS_KEY"]);
    assert_eq!(codes(&refused.json()), ["remote-cache"]);
    assert!(!refused.stderr.contains("hunter2") && !refused.stderr.contains(KEY));

    server.is_stopped_in_mid_cook("KILL");
}
