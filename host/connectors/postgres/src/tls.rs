//! What each `sslmode` asks of the server's certificate.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, ClientConnection, DigitallySignedStruct, Error, RootCertStore,
    SignatureScheme, SupportedProtocolVersion, version,
};

use super::settings::{ConnectSettings, Host, SslMode};

pub fn client(settings: &ConnectSettings, host: &Host) -> Result<ClientConnection, String> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, and is much lighter to build")]
    let provider = Arc::new(ring::default_provider());
    let trusted = trusted(settings)?;
    let revocations = settings.file("sslcrl", ".postgresql/root.crl");
    let revocations = revocations.or(settings.get("sslcrldir").map(Into::into));
    if let Some(list) = revocations.filter(|_| trusted.is_some()) {
        return Err(format!(
            "a list of revoked certificates (`sslcrl`, `sslcrldir`) is not supported, and {} is one; leave it out, \
             and have `sslrootcert` name only signers that have revoked none",
            list.display()
        ));
    }
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().flatten().cloned());
    let checks_name = settings.ssl_mode == SslMode::VerifyFull;
    let algorithms = provider.signature_verification_algorithms;
    let verifier = Verifier { trusted, roots, checks_name, algorithms };
    let builder = ClientConfig::builder_with_provider(provider).with_protocol_versions(&versions(settings)?);
    let builder = builder.map_err(|error| error.to_string())?;
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    let own = settings.file("sslcert", ".postgresql/postgresql.crt");
    let mut config = match own.filter(|_| settings.get("sslcertmode") != Some("disable")) {
        None => builder.with_no_client_auth(),
        Some(file) => {
            let key =
                settings.file("sslkey", ".postgresql/postgresql.key").ok_or("`sslcert` needs `sslkey`")?;
            let key = PrivateKeyDer::from_pem_file(&key).map_err(|error| unreadable(&key, error))?;
            let config = builder.with_client_auth_cert(certificates(&file)?, key);
            config.map_err(|error| unreadable(&file, error))?
        }
    };
    config.enable_sni = settings.get("sslsni") != Some("0");
    let name = match host.address {
        Some(address) if host.name.starts_with('/') => address.into(),
        _ => ServerName::try_from(host.name.clone()).map_err(|error| error.to_string())?,
    };
    ClientConnection::new(Arc::new(config), name).map_err(|error| error.to_string())
}

fn versions(settings: &ConnectSettings) -> Result<Vec<&'static SupportedProtocolVersion>, String> {
    // The names sort as the versions do.
    let bound = |key, default| settings.get(key).unwrap_or(default).to_ascii_lowercase();
    let allowed = bound("ssl_min_protocol_version", "TLSv1")..=bound("ssl_max_protocol_version", "TLSv1.3");
    let known = [("tlsv1.2", &version::TLS12), ("tlsv1.3", &version::TLS13)].into_iter();
    let versions = Vec::from_iter(known.filter(|it| allowed.contains(&it.0.to_owned())).map(|it| it.1));
    if versions.is_empty() {
        return Err(
            "`ssl_min_protocol_version` and `ssl_max_protocol_version` must allow TLSv1.2 or TLSv1.3".into(),
        );
    }
    Ok(versions)
}

/// The trusted certificates. `None` if any certificate will do.
fn trusted(settings: &ConnectSettings) -> Result<Option<Vec<CertificateDer<'static>>>, String> {
    if settings.get("sslrootcert") == Some("system") {
        return Ok(Some(rustls_native_certs::load_native_certs().certs));
    }
    match settings.file("sslrootcert", ".postgresql/root.crt") {
        Some(file) => certificates(&file).map(Some),
        None if settings.ssl_mode < SslMode::VerifyCa => Ok(None),
        None => {
            Err("this `sslmode` needs a root certificate; set `sslrootcert` to its file, or to system".into())
        }
    }
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if found.is_empty() => Err(unreadable(file, "it has no PEM certificate")),
        found => found.map_err(|error| unreadable(file, error)),
    }
}

fn unreadable(file: &Path, cause: impl std::fmt::Display) -> String {
    format!("cannot use {}: {cause}", file.display())
}

#[derive(Debug)]
struct Verifier {
    trusted: Option<Vec<CertificateDer<'static>>>,
    roots: RootCertStore,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

/// Whether the error is only that a server shows an authority's certificate, which is what PostgreSQL's
/// manual has people make. Its dates have passed the check by then.
fn is_authority_as_server(error: &Error) -> bool {
    matches!(error, Error::InvalidCertificate(CertificateError::Other(other))
        if other.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity))
}

/// Whether a certificate lists no host names, and has `name` as its common name. libpq accepts that too.
fn has_common_name(certificate: &CertificateDer<'_>, name: &ServerName<'_>) -> bool {
    const COMMON_NAME: [u8; 5] = [6, 3, 0x55, 4, 3];
    let name = name.to_str();
    // The attribute's id, the kind of string, its length and its text.
    let is_name = |field: &[u8]| {
        field[..5] == COMMON_NAME
            && usize::from(field[6]) == name.len()
            && field[7..].eq_ignore_ascii_case(name.as_bytes())
    };
    webpki::EndEntityCert::try_from(certificate).is_ok_and(|certificate| {
        certificate.valid_dns_names().next().is_none()
            && certificate.subject().windows(7 + name.len()).any(is_name)
    })
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(trusted) = &self.trusted else { return Ok(ServerCertVerified::assertion()) };
        let parsed = ParsedCertificate::try_from(certificate)?;
        let (roots, algorithms) = (&self.roots, self.algorithms.all);
        match verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, algorithms) {
            Err(error) if is_authority_as_server(&error) && !trusted.contains(certificate) => {
                return Err(CertificateError::UnknownIssuer.into());
            }
            Err(error) if is_authority_as_server(&error) => {}
            signed => signed?,
        }
        if self.checks_name && !has_common_name(certificate, name) {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    // A signature by a certificate that nobody vouches for proves nothing, and to check it would shut out
    // servers with version 1 certificates, which rustls cannot read.
    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match self.trusted {
            Some(_) => verify_tls12_signature(message, certificate, signature, &self.algorithms),
            None => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match self.trusted {
            Some(_) => verify_tls13_signature(message, certificate, signature, &self.algorithms),
            None => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
