//! Makes the object store for an address, with its credentials.

use std::{fs, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use object_store::{
    BackoffConfig, Certificate, ClientConfigKey, ClientOptions, HeaderMap, HeaderValue,
    ObjectStore, RetryConfig,
    aws::{AmazonS3Builder, AmazonS3ConfigKey as Key},
    http::HttpBuilder,
    local::LocalFileSystem,
    path::Path,
    prefix::PrefixStore,
};
use percent_encoding::percent_decode_str;
use url::Url;

use super::{RemoteCache, replies::Connector};

/// Holds a bearer token for an HTTP cache.
const TOKEN: &str = "LODESTONE_CACHE_TOKEN";

const LONGEST_BACKOFF: Duration = Duration::from_millis(600);

/// How long a request is tried before it has failed.
#[derive(Clone, Copy)]
pub(super) struct Patience {
    /// After this much silence it is sent again.
    silence: Duration,
    retries: usize,
    /// No new try starts after this time.
    retry_for: Duration,
    /// How long a cache that fails is left alone at first; `None` is for good.
    pub first_pause: Option<Duration>,
}

impl Patience {
    /// A cook can do the work itself, so it soon does. Its tries span over a second, which is how
    /// long some stores refuse a second write to a key.
    pub const OF_A_COOK: Self = Self {
        silence: Duration::from_secs(2),
        retries: 6,
        retry_for: Duration::from_secs(3),
        first_pause: Some(Duration::from_secs(2)),
    };

    /// A shard is of no use without the cache.
    pub const OF_A_SHARD: Self = Self {
        silence: Duration::from_secs(6),
        retries: 50,
        retry_for: Duration::from_secs(10),
        first_pause: None,
    };

    /// By when all tries of a short request have ended.
    pub fn deadline(self) -> Duration {
        self.retry_for + self.silence + LONGEST_BACKOFF
    }

    fn retry_config(self) -> RetryConfig {
        RetryConfig {
            backoff: BackoffConfig {
                init_backoff: Duration::from_millis(200),
                max_backoff: LONGEST_BACKOFF,
                base: 2.0,
            },
            max_retries: self.retries,
            retry_timeout: self.retry_for,
        }
    }
}

/// The store, or why there is none. The reason holds no value of the URL or the environment.
pub(super) fn open(
    address: &RemoteCache,
    patience: Patience,
) -> Result<Box<dyn ObjectStore>, String> {
    if address.location.0.scheme() == "file" {
        return folder(address);
    }
    // This fails only if the program has installed a provider already, which serves as well.
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but spares building aws-lc"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // CI systems give a secret that is withheld as an empty variable.
    let variables = std::env::vars_os().filter_map(|(name, value)| {
        let value = Some(value.to_str()?.trim()).filter(|value| !value.is_empty())?;
        Some((name.into_string().ok()?, value.to_owned()))
    });
    let environment = Environment(variables.collect());
    match address.location.0.scheme() {
        "s3" => s3(address, &environment, patience),
        _ => http(&address.location.0, &environment, patience),
    }
}

struct Environment(Vec<(String, String)>);

impl Environment {
    fn get(&self, name: &str) -> Option<&str> {
        let found = self.0.iter().find(|(known, _)| known == name);
        found.map(|(_, value)| value.as_str())
    }
}

fn folder(address: &RemoteCache) -> Result<Box<dyn ObjectStore>, String> {
    let folder = address.location.0.to_file_path().unwrap_or_default();
    if address.is_read_only && !folder.is_dir() {
        return Err("there is no such folder".into());
    }
    let prefix = Path::from_absolute_path(folder).map_err(|_| "its path is not plain text")?;
    Ok(Box::new(PrefixStore::new(LocalFileSystem::new(), prefix)))
}

fn http(
    url: &Url,
    environment: &Environment,
    patience: Patience,
) -> Result<Box<dyn ObjectStore>, String> {
    let authorization = match login(url) {
        Some((user, password)) => {
            let pair = BASE64_STANDARD.encode(format!("{user}:{password}"));
            Some(format!("Basic {pair}"))
        }
        None => environment.get(TOKEN).map(|token| format!("Bearer {token}")),
    };
    let mut headers = HeaderMap::new();
    if let Some(text) = authorization {
        let mut value = HeaderValue::from_str(&text).map_err(|_| not_plain(TOKEN))?;
        value.set_sensitive(true);
        headers.insert("authorization", value);
    }
    let mut url = url.clone();
    // Each of these fails only for a URL without a host.
    let _ = (url.set_username(""), url.set_password(None));
    if let Ok(mut segments) = url.path_segments_mut() {
        segments.pop_if_empty();
    }
    let options = client(url.scheme() == "https").with_default_headers(headers);
    let store = HttpBuilder::new()
        .with_url(url)
        .with_client_options(options)
        .with_retry(patience.retry_config())
        .with_http_connector(Connector(patience.silence))
        .build();
    Ok(Box::new(store.map_err(|_| "no HTTP client can be made")?))
}

fn s3(
    address: &RemoteCache,
    environment: &Environment,
    patience: Patience,
) -> Result<Box<dyn ObjectStore>, String> {
    let prefix =
        Path::from_url_path(address.location.0.path()).map_err(|_| "its prefix is invalid")?;
    let store = s3_settings(address, environment)?
        .with_retry(patience.retry_config())
        .with_http_connector(Connector(patience.silence))
        .build();
    let store = store.map_err(|_| "an AWS_* variable has a value that is not valid")?;
    Ok(Box::new(PrefixStore::new(store, prefix)))
}

fn s3_settings(address: &RemoteCache, env: &Environment) -> Result<AmazonS3Builder, String> {
    let endpoints = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"];
    let endpoint = endpoints.into_iter().find_map(|name| Some((name, env.get(name)?)));
    let mut needs_tls = true;
    if let Some((name, value)) = endpoint {
        let url = Url::parse(value).ok().filter(|_| is_plain(value));
        match url.as_ref().map(Url::scheme) {
            Some("http") => needs_tls = env.get("AWS_WEB_IDENTITY_TOKEN_FILE").is_some(),
            Some("https") => {}
            _ => return Err(format!("{name} does not start with http:// or https://")),
        }
    }
    let mut options = client(needs_tls);
    if let Some(bundle) = env.get("AWS_CA_BUNDLE").filter(|_| needs_tls) {
        let pem = fs::read(bundle).ok();
        let certificates = pem.and_then(|pem| Certificate::from_pem_bundle(&pem).ok());
        for certificate in certificates.ok_or("AWS_CA_BUNDLE names no file of certificates")? {
            options = options.with_root_certificate(certificate);
        }
    }

    let mut builder = AmazonS3Builder::new().with_client_options(options);
    for (name, value) in env.0.iter().filter(|(name, _)| name.starts_with("AWS_")) {
        match name.to_ascii_lowercase().parse() {
            // `object_store` panics on what cannot stand in a header.
            Ok(Key::AccessKeyId | Key::Token | Key::Region | Key::DefaultRegion)
                if !is_plain(value) =>
            {
                return Err(not_plain(name));
            }
            Ok(Key::Client(ClientConfigKey::AllowHttp)) | Err(_) => {}
            Ok(key) => builder = builder.with_config(key, value),
        }
    }
    if let Some((id, secret)) = login(&address.location.0) {
        if !is_plain(&id) {
            return Err(not_plain("its user name"));
        }
        builder = builder.with_access_key_id(id).with_secret_access_key(secret);
    }
    let has = |key| builder.get_config_value(&key).is_some();
    let has_keys = has(Key::AccessKeyId);
    if has_keys != has(Key::SecretAccessKey) {
        return Err("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set".into());
    }
    let has_identity = has(Key::WebIdentityTokenFile) && has(Key::RoleArn);
    if !has_keys && !has_identity && !address.may_ask_cloud {
        // Without keys `object_store` would ask the metadata address. These are never sent.
        builder =
            builder.with_access_key_id("").with_secret_access_key("").with_skip_signature(true);
    }
    let bucket = address.location.0.host_str().unwrap_or_default();
    Ok(builder.with_bucket_name(bucket))
}

/// No timeout suits every whole request, because objects differ too much in size.
fn client(needs_tls: bool) -> ClientOptions {
    ClientOptions::new()
        .with_allow_http(true)
        .with_timeout_disabled()
        // Reading the system's certificates takes longer than a small cook.
        .with_no_system_certificates(!needs_tls)
}

/// The user name and password in `url`.
fn login(url: &Url) -> Option<(String, String)> {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    (!url.username().is_empty() || url.password().is_some())
        .then(|| (decode(url.username()), decode(url.password().unwrap_or(""))))
}

fn is_plain(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_graphic())
}

fn not_plain(what: &str) -> String {
    format!("{what} holds a space or a character that is not ASCII")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only settings are made here, so nothing is asked of any address.
    fn settings(
        variables: &[(&str, &str)],
        may_ask_cloud: bool,
    ) -> Result<AmazonS3Builder, String> {
        let address: RemoteCache = "s3://bucket/prefix".parse().unwrap();
        let variables = variables.iter().map(|&(a, b)| (a.into(), b.into()));
        let address = address.instance_credentials(may_ask_cloud);
        s3_settings(&address, &Environment(variables.collect()))
    }

    #[test]
    fn the_metadata_service_is_asked_only_when_allowed() {
        // `object_store` turns to the metadata service only if it has no key.
        let key = |builder: AmazonS3Builder| builder.get_config_value(&Key::AccessKeyId);
        let container = [("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/role")];
        for variables in [&[][..], &container] {
            let unsigned = settings(variables, false).unwrap();
            let skips = unsigned.get_config_value(&Key::SkipSignature);
            assert_eq!(skips.as_deref(), Some("true"));
            assert!(key(unsigned).is_some());
            assert!(key(settings(variables, true).unwrap()).is_none());
        }
    }

    #[test]
    fn a_bad_variable_is_named_and_its_value_is_not() {
        for name in ["AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL"] {
            let reason = settings(&[(name, "top\nsecret")], false).unwrap_err();
            assert!(reason.contains(name) && !reason.contains("secret"));
        }
    }
}
