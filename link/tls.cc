#include "link/tls.h"

#include <openssl/ssl.h>

#include "link/openssl.h"

namespace tegraprof {
namespace {

constexpr long kMaxChainBytes = 16 << 10;

SSL_CTX* NewContext() {
  SSL_CTX* context = SSL_CTX_new(TLS_method());
  CheckOpenSsl(context != nullptr, "cannot set up TLS");
  return context;
}

}  // namespace

TlsContext::TlsContext(Side side, const PrivateKey& key, CertificateChain chain)
    : side_(side), context_(NewContext(), SSL_CTX_free) {
  SSL_CTX* context = native();
  SSL_CTX_set_security_level(context, kSecurityLevel);
  SSL_CTX_set_max_cert_list(context, kMaxChainBytes);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  SSL_CTX_set_cert_verify_callback(
      context, [](X509_STORE_CTX*, void*) { return 1; }, nullptr);
  // Every connection shows its key afresh, so that a revoked one has no way back in.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
  CheckOpenSsl(
      SSL_CTX_set_num_tickets(context, 0) && SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION),
      "cannot set up TLS 1.3");

  if (chain.empty()) chain.push_back(Certificate::SelfSigned(key));
  bool usable = SSL_CTX_use_certificate(context, chain.front().native()) &&
                SSL_CTX_use_PrivateKey(context, key.native());
  for (size_t issuer = 1; issuer < chain.size(); ++issuer) {
    usable = usable && SSL_CTX_add1_chain_cert(context, chain[issuer].native());
  }
  CheckOpenSsl(usable, "cannot use the key and its certificate");
}

CertificateChain ReadPeerChain(SSL* connection) {
  CertificateChain chain;
  X509* own = SSL_get_peer_certificate(connection);
  if (!own) throw std::runtime_error("the peer showed no key");
  chain.emplace_back(own);
  const auto* sent = SSL_get_peer_cert_chain(connection);
  for (int index = 0; index < sk_X509_num(sent); ++index) {
    X509* each = sk_X509_value(sent, index);
    if (each != own && X509_up_ref(each)) chain.emplace_back(each);
  }
  return chain;
}

}  // namespace tegraprof
