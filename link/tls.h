#pragma once

#include <memory>

#include "link/keys.h"

struct ssl_ctx_st;
struct ssl_st;

namespace tegraprof {

// TLS 1.3 in which each side proves that it holds a key. Whether that key is welcome is for the
// caller to judge after the handshake, when a refusal can say why.
class TlsContext {
 public:
  enum class Side { kDevice, kCollector };

  // With no chain, the key signs for itself.
  TlsContext(Side side, const PrivateKey& key, CertificateChain chain = {});

  bool is_device() const { return side_ == Side::kDevice; }
  ssl_ctx_st* native() const { return context_.get(); }

 private:
  Side side_;
  std::shared_ptr<ssl_ctx_st> context_;
};

CertificateChain ReadPeerChain(ssl_st* connection);

}  // namespace tegraprof
