#pragma once

#include <openssl/err.h>

#include <memory>
#include <stdexcept>
#include <string>

// For the files that call OpenSSL.
namespace tegraprof {

// 112 bits: no SHA-1, and no RSA under 2048 bits.
inline constexpr int kSecurityLevel = 2;

template <typename Object>
std::unique_ptr<Object, void (*)(Object*)> Own(Object* object, void (*release)(Object*)) {
  if (!object) throw std::bad_alloc();
  return {object, release};
}

inline void CheckOpenSsl(bool succeeded, const std::string& what) {
  if (succeeded) return;
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  throw std::runtime_error(what + ": " + (reason ? reason : "OpenSSL gave no reason"));
}

}  // namespace tegraprof
