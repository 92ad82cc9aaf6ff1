//! Reads a server's replies before `object_store` does.
//!
//! `object_store` takes every 404 for a missing object, even that of a missing bucket. It takes a
//! login page for the reply to the request that was redirected there, and refuses a reply with no
//! length. Here a refusal becomes a [`Fault`], in an error of the kind that `object_store` retries
//! if another try could help.

use std::time::Duration;

use futures_util::StreamExt;
use object_store::{
    ClientOptions, HeaderValue,
    client::{
        HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpRequestBody,
        HttpResponse, HttpService, ReqwestConnector,
    },
};
use reqwest::{
    Method, StatusCode,
    header::{CONTENT_LENGTH, CONTENT_TYPE, ETAG, LOCATION},
};
use tower_http::follow_redirect::RequestUri;

use super::problem::Fault;

/// A longer upload may take any time to send, so a wait for its reply says nothing of the server.
const SHORT_UPLOAD: usize = 16 << 10;

/// S3's reason for a refusal is within this many bytes of the start.
const ERROR_PAGE_LEN: usize = 4096;

/// Makes clients that send a request again after this much silence.
#[derive(Debug)]
pub(super) struct Connector(pub Duration);

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let timed = options.clone().with_read_timeout(self.0);
        Ok(HttpClient::new(Client {
            timed: ReqwestConnector::default().connect(&timed)?,
            for_long_uploads: ReqwestConnector::default().connect(options)?,
        }))
    }
}

#[derive(Debug)]
struct Client {
    timed: HttpClient,
    for_long_uploads: HttpClient,
}

#[async_trait::async_trait]
impl HttpService for Client {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let client = if request.body().content_length() > SHORT_UPLOAD {
            &self.for_long_uploads
        } else {
            &self.timed
        };
        let mut reply = client.execute(request.clone()).await?;
        let method = request.method().as_str();
        // A cache need take only GET and PUT.
        if method == "HEAD" && matches!(reply.status().as_u16(), 405 | 501) {
            reply = self.get(&request).await?;
        }

        // A download may come from another address, but no object is a web page.
        let last_uri = reply.extensions().get::<RequestUri>();
        let was_redirected = last_uri.is_some_and(|last| last.0.path() != request.uri().path());
        if was_redirected && (method == "PUT" || is_html(&reply)) {
            return Err(refusal(Fault::Redirected));
        }
        // A proxy may show its login with no redirect. Some stores also say "OK" in HTML.
        if method == "PUT"
            && reply.status() == StatusCode::OK
            && is_html(&reply)
            && self.get(&request).await?.status() == StatusCode::NOT_FOUND
        {
            return Err(refusal(Fault::NotKept));
        }
        // WebDAV refuses to make a folder that another writer has just made. The PUT that follows
        // shows whether it is there.
        if method == "MKCOL" && reply.status() != StatusCode::CONFLICT {
            *reply.status_mut() = StatusCode::OK;
        }
        if !reply.status().is_success() {
            return explain(reply).await;
        }
        // The transport takes the length only as a hint. Without its tag, `object_store` does not
        // try to resume a download from that false length.
        if !reply.headers().contains_key(CONTENT_LENGTH) && method != "PUT" {
            let headers = reply.headers_mut();
            headers.insert(CONTENT_LENGTH, HeaderValue::from(0));
            headers.remove(ETAG);
        }
        Ok(reply)
    }
}

impl Client {
    /// Asks for the object that `request` names.
    async fn get(&self, request: &HttpRequest) -> Result<HttpResponse, HttpError> {
        let mut request = request.clone();
        *request.method_mut() = Method::GET;
        *request.body_mut() = HttpRequestBody::empty();
        request.headers_mut().remove(CONTENT_LENGTH);
        self.timed.execute(request).await
    }
}

/// The fault behind a reply that is no success, or the reply itself if an object or a folder is
/// merely missing.
async fn explain(reply: HttpResponse) -> Result<HttpResponse, HttpError> {
    let (head, body) = reply.into_parts();
    let (mut pieces, mut page) = (body.bytes_stream(), Vec::new());
    while page.len() < ERROR_PAGE_LEN
        && let Some(Ok(piece)) = pieces.next().await
    {
        page.extend_from_slice(&piece);
    }
    let page = String::from_utf8_lossy(&page);
    let region = head.headers.get("x-amz-bucket-region").and_then(|value| value.to_str().ok());
    let region = region.or_else(|| element(&page, "Region"));
    let wrong_region = Fault::WrongRegion(region.filter(|name| is_region(name)).map(String::from));

    Err(refusal(match (head.status.as_u16(), element(&page, "Code")) {
        (_, Some("NoSuchBucket")) => Fault::NoBucket,
        (_, Some("RequestTimeTooSkewed")) => Fault::WrongClock,
        (_, Some("RequestTimeout")) => Fault::Silent,
        (_, Some("PermanentRedirect" | "IllegalLocationConstraintException")) => wrong_region,
        (301 | 400, _) if region.is_some() => wrong_region,
        (301, _) if !head.headers.contains_key(LOCATION) => wrong_region,
        (300..400, _) => Fault::Redirected,
        (404 | 409, _) => return Ok(HttpResponse::from_parts(head, Vec::new().into())),
        _ => Fault::Status(head.status),
    }))
}

fn refusal(fault: Fault) -> HttpError {
    let kind = if fault.is_transient() { HttpErrorKind::Request } else { HttpErrorKind::Unknown };
    HttpError::new(kind, fault)
}

fn is_html(reply: &HttpResponse) -> bool {
    let content_type = reply.headers().get(CONTENT_TYPE);
    content_type.is_some_and(|value| value.as_bytes().starts_with(b"text/html"))
}

/// The text of an element of S3's error page.
fn element<'a>(page: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = page.split_once(&format!("<{name}>"))?;
    Some(rest.split_once('<')?.0)
}

/// Whether a server's word is safe to show as the name of a region.
fn is_region(word: &str) -> bool {
    let is_plain = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
    (1..=24).contains(&word.len()) && word.bytes().all(is_plain)
}
