//! A running `importer cook --watch`.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use serde_json::Value;

use crate::Project;

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(300);

/// Stops the importer when it is dropped.
pub struct Watcher {
    /// The importer.
    pub child: Child,
    /// The JSON report of each cook.
    pub reports: mpsc::Receiver<Value>,
}

impl Watcher {
    /// Starts to watch a project.
    pub fn start(project: &Project) -> Self {
        let mut command = project.command(&["cook", "--watch", "--json"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
        let (sender, reports) = mpsc::channel();
        let mut parsed = lines.map(|line| serde_json::from_str(&line).unwrap());
        thread::spawn(move || parsed.try_for_each(|report| sender.send(report)));
        Self { child, reports }
    }

    /// The next report that `is_wanted`.
    pub fn wait_for(&self, is_wanted: impl FnMut(&Value) -> bool) -> Value {
        let mut reports = std::iter::repeat_with(|| self.reports.recv_timeout(PATIENCE).unwrap());
        reports.find(is_wanted).unwrap()
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}
