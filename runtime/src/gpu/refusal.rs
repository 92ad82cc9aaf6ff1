//! Catches a device's errors before they reach the game's own error handler, which by default
//! panics.

use std::{
    pin::pin,
    task::{Context, Poll, Waker},
};

use wgpu::ErrorFilter;

/// Runs `work`, and gives the first error that the device raised meanwhile.
pub(crate) fn catching_refusal<T>(
    device: &wgpu::Device,
    work: impl FnOnce() -> T,
) -> (T, Option<wgpu::Error>) {
    let [internal, validation, memory] =
        [ErrorFilter::Internal, ErrorFilter::Validation, ErrorFilter::OutOfMemory]
            .map(|filter| device.push_error_scope(filter));
    let result = work();
    // On the native backends a scope's future is ready at once.
    let errors = [memory, validation, internal].map(|scope| {
        match pin!(scope.pop()).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(error) => error,
            Poll::Pending => None,
        }
    });
    (result, errors.into_iter().flatten().next())
}
