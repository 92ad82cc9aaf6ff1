//! Shows a long cook's progress: a bar on a terminal, plain lines anywhere else.

use std::{
    io::{self, IsTerminal},
    sync::{
        Once,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};
use lodestone_engine::{Activity, Plain, Progress};
use parking_lot::Mutex;

use super::{counted, note};

const TICK: Duration = Duration::from_millis(100);
const FIRST_LINE_AFTER: Duration = Duration::from_secs(1);
/// Lines come further apart as a cook goes on, up to this, so that a log stays short.
const MOST_BETWEEN_LINES: Duration = Duration::from_secs(10);

/// The bar on screen, for the interrupt handler to clear.
static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Shows `progress` while `work` runs. A quick cook shows nothing.
pub fn show<T>(progress: &Progress, work: impl FnOnce() -> T) -> T {
    handle_interrupts();
    let (done, finished) = mpsc::channel::<()>();
    let is_running = move || finished.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout);
    thread::scope(|scope| {
        scope.spawn(move || {
            if is_interactive() {
                draw_bar(progress, is_running)
            } else {
                print_lines(progress, is_running)
            }
        });
        let result = work();
        drop(done);
        result
    })
}

fn is_interactive() -> bool {
    let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    io::stderr().is_terminal() && !is_dumb && std::env::var_os("CI").is_none()
}

fn draw_bar(progress: &Progress, is_running: impl Fn() -> bool) {
    let style =
        ProgressStyle::with_template("{prefix} [{bar:24}] {pos}/{len} {elapsed} {wide_msg}");
    let style = style.expect("the template is valid").progress_chars("=> ");
    let bar = ProgressBar::new(0).with_style(style);
    *BAR.lock() = Some(bar.clone());
    while is_running() {
        let activity = progress.activity();
        bar.set_length(activity.sources as u64);
        bar.set_position(activity.sources_done as u64);
        bar.set_message(details(progress, &activity));
        bar.set_prefix(activity.stage);
    }
    bar.finish_and_clear();
}

fn print_lines(progress: &Progress, is_running: impl Fn() -> bool) {
    let start = Instant::now();
    let mut next_line = FIRST_LINE_AFTER;
    while is_running() {
        let elapsed = start.elapsed();
        if elapsed >= next_line {
            next_line = elapsed + elapsed.min(MOST_BETWEEN_LINES);
            let activity = progress.activity();
            let Activity { stage, sources, sources_done, .. } = &activity;
            let seconds = elapsed.as_secs();
            note(match sources {
                0 => format!("[{seconds} s] {stage}"),
                _ => {
                    let details = details(progress, &activity);
                    format!("[{seconds} s] {stage}: {sources_done}/{sources} sources, {details}")
                }
            });
        }
    }
}

fn details(progress: &Progress, activity: &Activity) -> String {
    let jobs = counted(progress.cooked(), "job");
    match activity.working_on.first() {
        Some(source) => format!("{jobs} done, now {}", Plain(source)),
        None => format!("{jobs} done"),
    }
}

/// Ctrl-C ends the process at once. That is safe at any moment, just as a kill is.
fn handle_interrupts() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // This fails only if the program has a handler of its own, which then stands.
        let _ = ctrlc::set_handler(|| {
            if let Some(bar) = &*BAR.lock() {
                bar.finish_and_clear();
            }
            note("interrupted; the last good build is in place, and finished jobs are kept");
            std::process::exit(130);
        });
    });
}
