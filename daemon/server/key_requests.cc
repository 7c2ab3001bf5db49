#include "daemon/server/key_requests.h"

#include <spdlog/spdlog.h>

#include "base/text.h"

namespace tegraprof {
namespace {

const char* KindOf(const AuthorizedKeys::Entry& entry) {
  if (entry.is_revoked) return "revoked";
  if (entry.authority) return "authority";
  return entry.is_from_file ? "file" : "paired";
}

}  // namespace

wire::Frame KeyRequests::Answer(const wire::KeysRequest& request, const std::string& client) {
  if (!device_key_) {
    throw std::runtime_error("it uses no keys, since it runs with --insecure or 'listen = none'");
  }
  if (request.has_pair()) {
    const wire::KeysRequest::Pair& pair = request.pair();
    const std::optional<KeyId> key = KeyId::Parse(pair.key());
    if (!key) {
      throw std::runtime_error("'" + pair.key() +
                               "' is not a key: sha256: and 64 hexadecimal digits, as "
                               "tegraprof-collect --keys prints");
    }
    keys_.Pair(*key, pair.name(), pair.even_if_revoked());
    spdlog::info("{} paired {} {}", client, key->text(), Printable(pair.name()));
  } else if (request.change_case() == wire::KeysRequest::kRevoke) {
    keys_.Revoke(request.revoke());
    spdlog::info("{} revoked {}", client, Printable(request.revoke()));
    on_revoked_();
  }

  wire::Frame answer;
  wire::Keys& keys = *answer.mutable_keys();
  keys.set_device_key(device_key_->text());
  const AuthorizedKeys::Listing listing = keys_.List();
  for (const AuthorizedKeys::Entry& entry : listing.entries) {
    wire::Keys::Entry& listed = *keys.add_entries();
    listed.set_key(entry.key.text());
    listed.set_kind(KindOf(entry));
    listed.set_name(entry.name);
  }
  for (const std::string& problem : listing.problems) keys.add_problems(problem);
  return answer;
}

}  // namespace tegraprof
