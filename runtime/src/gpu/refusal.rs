//! Catches a device's errors before they reach the game's own error handler, which by default
//! panics.

use std::{
    pin::Pin,
    task::{Context, Poll, Waker},
};

use wgpu::ErrorFilter;

use crate::sync::Mutex;

/// In a browser, `wgpu` panics on an internal error that a scope has caught.
const FILTERS: &[ErrorFilter] = &[
    #[cfg(not(target_family = "wasm"))]
    ErrorFilter::Internal,
    ErrorFilter::Validation,
    ErrorFilter::OutOfMemory,
];

type ScopeResult = Pin<Box<dyn Future<Output = Option<wgpu::Error>> + Send>>;

/// Whether a device has refused some work. A native one says so at once, and a browser's only after
/// the game has returned to it.
#[derive(Default)]
pub(crate) struct Verdict(Mutex<Vec<ScopeResult>>);

impl std::fmt::Debug for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Verdict").finish_non_exhaustive()
    }
}

impl Verdict {
    /// Gives the first error, once.
    pub fn poll(&self) -> Poll<Option<wgpu::Error>> {
        let scopes = &mut *self.0.lock();
        while let Some(scope) = scopes.first_mut() {
            let error =
                std::task::ready!(scope.as_mut().poll(&mut Context::from_waker(Waker::noop())));
            drop(scopes.remove(0));
            if error.is_some() {
                return Poll::Ready(error);
            }
        }
        Poll::Ready(None)
    }
}

/// Runs `work`, and catches the errors that the device raises for it.
pub(crate) fn awaiting_verdict<T>(device: &wgpu::Device, work: impl FnOnce() -> T) -> (T, Verdict) {
    let scopes: Vec<_> = FILTERS.iter().map(|&filter| device.push_error_scope(filter)).collect();
    let (result, verdict) = (work(), Verdict::default());
    verdict.0.lock().extend(scopes.into_iter().rev().map(|scope| Box::pin(scope.pop()) as _));
    (result, verdict)
}
