//! Runs programs in a scratch folder, under a time limit, and leaves none of their processes behind.

use std::{
    fs::{self, File},
    io::{Read, Seek, SeekFrom},
    path::Path,
    process::{Child, Command, ExitStatus, Stdio},
    thread,
    time::{Duration, Instant},
};

use lodestone_engine::{Error, IoContext, Result};
use tempfile::TempDir;

/// How much is kept of the end of a program's output.
const OUTPUT_LEN: u64 = 16 << 10;

pub(crate) struct Scratch {
    /// It is dropped first, so that no process is left to write to the folder.
    #[cfg(unix)]
    guard: guard::Guard,
    folder: TempDir,
    timeout: Duration,
}

pub(crate) struct Finished {
    pub status: ExitStatus,
    /// The end of its standard output and error.
    pub output: String,
}

impl Scratch {
    pub fn new(timeout: Duration) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("lodestone-blend-").tempdir();
        let folder = folder.or_cannot("create a folder in", &std::env::temp_dir())?;
        Ok(Self {
            #[cfg(unix)]
            guard: guard::Guard::new(folder.path())?,
            folder,
            timeout,
        })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.path().join(name);
        let folder = path.parent().unwrap_or(self.path());
        fs::create_dir_all(folder).and_then(|()| fs::write(&path, bytes)).or_cannot("write", &path)
    }

    pub fn run(&self, mut command: Command) -> Result<Finished> {
        // A file, because a pipe would stay open for as long as any process that the program started.
        let path = self.path().join("output.txt");
        let log = File::create(&path).or_cannot("write", &path)?;
        command.stdout(log.try_clone().or_cannot("write", &path)?).stderr(log);
        command.stdin(Stdio::null()).current_dir(self.path());
        #[cfg(unix)]
        self.guard.adopt(&mut command);

        let program = Path::new(command.get_program()).to_owned();
        let mut child = command.spawn().or_cannot("start", &program)?;
        let start = Instant::now();
        let status = loop {
            if let Some(status) = child.try_wait().or_cannot("wait for", &program)? {
                break status;
            }
            if start.elapsed() > self.timeout {
                kill(&mut child);
                let (program, seconds) = (program.display(), self.timeout.as_secs());
                let message = format!("{program} was stopped after its time limit of {seconds} s");
                return Err(Error::new("blender-timeout", message).help(
                    "simplify the file, or allow more seconds with `blend = { timeout = … }` in a rule",
                ));
            }
            thread::sleep(
                (start.elapsed() / 50).clamp(Duration::from_millis(1), Duration::from_millis(20)),
            );
        };

        let mut output = Vec::new();
        let read = File::open(&path).and_then(|mut log| {
            log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(OUTPUT_LEN)))?;
            log.take(OUTPUT_LEN).read_to_end(&mut output)
        });
        read.or_cannot("read", &path)?;
        Ok(Finished { status, output: String::from_utf8_lossy(&output).into() })
    }
}

impl Finished {
    /// How it ended, with its last words.
    pub fn summary(&self) -> String {
        let lines = self.output.lines().map(str::trim).filter(|line| !line.is_empty());
        let mut last: Vec<String> =
            lines.rev().take(3).map(|line| line.chars().take(200).collect()).collect();
        last.reverse();
        if last.is_empty() {
            return format!("ended with {}", self.status);
        }
        format!("ended with {} after printing \"{}\"", self.status, last.join(" | "))
    }
}

/// On Unix the guard then ends what the child has started.
fn kill(child: &mut Child) {
    if cfg!(windows) {
        let _ =
            Command::new("taskkill").args(["/F", "/T", "/PID", &child.id().to_string()]).output();
    }
    // Either fails only if the child has just ended by itself.
    let _ = child.kill();
    let _ = child.wait();
}

#[cfg(unix)]
mod guard {
    use std::os::unix::process::CommandExt;

    use super::*;

    /// A shell that leads a process group, and kills all of it once its input is closed.
    ///
    /// Ctrl-C does not reach a group of its own, and an importer that is killed cleans up nothing. But
    /// however the importer ends, the system closes that input.
    pub(super) struct Guard(Child);

    impl Guard {
        pub fn new(folder: &Path) -> Result<Self> {
            const SHELL: &str = "/bin/sh";
            let mut shell = Command::new(SHELL);
            shell.args(["-c", "read -r _; command -p rm -rf -- \"$1\"; kill -s KILL 0", "guard"]);
            shell.arg(folder).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            shell.process_group(0).spawn().map(Self).or_cannot("start", Path::new(SHELL))
        }

        pub fn adopt(&self, command: &mut Command) {
            command.process_group(self.0.id().cast_signed());
        }
    }

    impl Drop for Guard {
        fn drop(&mut self) {
            // Waiting closes its input first.
            let _ = self.0.wait();
        }
    }
}
