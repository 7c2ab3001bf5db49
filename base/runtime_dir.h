#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <cstdlib>
#include <string>

#include "base/unique_fd.h"

// How programs and probes on the daemon's own machine find it.
namespace tegraprof {

inline constexpr char kRuntimeDirVariable[] = "TEGRAPROF_RUNTIME_DIR";
inline constexpr char kDefaultRuntimeDir[] = "/run/tegraprof";
inline constexpr char kControlSocketName[] = "control.sock";

inline std::string RuntimeDir() {
  const char* dir = std::getenv(kRuntimeDirVariable);
  return dir && *dir ? dir : kDefaultRuntimeDir;
}

// Leaves the cause of a failure in errno.
inline UniqueFd ConnectLocal(const std::string& path, int type) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) {
    errno = ENAMETOOLONG;
    return {};
  }
  path.copy(address.sun_path, path.size());
  UniqueFd fd(socket(AF_UNIX, type | SOCK_CLOEXEC, 0));
  if (!fd || connect(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof address)) return {};
  return fd;
}

}  // namespace tegraprof
