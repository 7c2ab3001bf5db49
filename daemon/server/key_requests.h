#pragma once

#include <functional>

#include "daemon/trust/authorized_keys.h"
#include "proto/tegraprof.pb.h"

namespace tegraprof {

// Pairs, revokes and lists keys for an administrator on the device.
class KeyRequests {
 public:
  // With no device key, the daemon does not serve TLS.
  KeyRequests(AuthorizedKeys& keys, std::optional<KeyId> device_key,
              std::function<void()> on_revoked)
      : keys_(keys), device_key_(std::move(device_key)), on_revoked_(std::move(on_revoked)) {}

  // Throws, naming the cause.
  wire::Frame Answer(const wire::KeysRequest& request, const std::string& client);

 private:
  AuthorizedKeys& keys_;
  const std::optional<KeyId> device_key_;
  const std::function<void()> on_revoked_;
};

}  // namespace tegraprof
