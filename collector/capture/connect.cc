#include "collector/capture/connect.h"

#include <fmt/core.h>
#include <netdb.h>

#include <cstring>

#include "base/errors.h"
#include "base/runtime_dir.h"

namespace tegraprof {
namespace {

constexpr timeval kConnectLimit{.tv_sec = 5};

constexpr char kHowToJoin[] = "sudo usermod -aG tegraprof $USER, then log in again";

UniqueFd ConnectTcp(const HostPort& address) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(),
                                    &wanted, &found)) {
    throw std::runtime_error(
        fmt::format("cannot find the host {}: {}", address.host, gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> candidates(found, freeaddrinfo);
  int error = 0;
  for (const addrinfo* next = found; next; next = next->ai_next) {
    UniqueFd fd(socket(next->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (fd) setsockopt(fd.get(), SOL_SOCKET, SO_SNDTIMEO, &kConnectLimit, sizeof kConnectLimit);
    if (fd && connect(fd.get(), next->ai_addr, next->ai_addrlen) == 0) return fd;
    if (error != ECONNREFUSED) error = errno == EINPROGRESS ? ETIMEDOUT : errno;
  }
  throw std::runtime_error(fmt::format(
      "cannot reach {}: {}{}", FormatHostPort(address), std::strerror(error),
      error == ECONNREFUSED
          ? ". Is tegraprofd running there (sudo systemctl start tegraprofd)? It listens "
            "on loopback only, unless 'listen' in its configuration says otherwise"
          : ""));
}

}  // namespace

DaemonConnection Connect(const CaptureOptions& options) {
  if (options.address)
    return {nullptr, {ConnectTcp(*options.address), FormatHostPort(*options.address)}};

  if (UniqueFd socket = ConnectLocal(RuntimeDir() + '/' + kControlSocketName, SOCK_STREAM)) {
    DaemonClient client(std::move(socket), "the daemon");
    if (client.hello().may_record()) return {nullptr, std::move(client)};
    const std::string problem = fmt::format(
        "only root and the group tegraprof may record through the daemon ({})", kHowToJoin);
    if (options.command.empty()) throw std::runtime_error(problem);
    fmt::print(stderr, "Using a private daemon, since {}.\n", problem);
  } else if (options.command.empty()) {
    throw std::runtime_error(
        "no daemon is running in " + RuntimeDir() +
        "; give --host HOST or -- COMMAND, or: sudo systemctl start tegraprofd");
  }
  auto daemon = std::make_unique<PrivateDaemon>();
  DaemonClient client(daemon->Start(), "the private daemon");
  setenv(kRuntimeDirVariable, daemon->runtime_dir().c_str(), 1);
  return {std::move(daemon), std::move(client)};
}

}  // namespace tegraprof
