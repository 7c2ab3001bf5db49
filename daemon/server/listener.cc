#include "daemon/server/listener.h"

#include <netdb.h>
#include <sys/socket.h>

#include "base/errors.h"
#include "base/text.h"

namespace tegraprof {
namespace {

HostPort AddressOf(int socket, int (*get)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  char host[NI_MAXHOST] = "unknown";
  char port[NI_MAXSERV] = "0";
  if (get(socket, address, &size) == 0) {
    getnameinfo(address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
  }
  constexpr std::string_view kMappedIpv4 = "::ffff:";
  const size_t skip = std::string_view(host).starts_with(kMappedIpv4) ? kMappedIpv4.size() : 0;
  return {host + skip, ParseInteger<uint16_t>(port).value_or(0)};
}

}  // namespace

UniqueFd ListenTcp(const HostPort& address) {
  const std::string failure = "cannot listen on " + FormatHostPort(address);
  const addrinfo wanted{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &wanted, &found)) {
    ThrowErrno(failure, EINVAL);
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  UniqueFd fd(socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!fd && errno == EAFNOSUPPORT && address.host == "::")
    return ListenTcp({"0.0.0.0", address.port});
  if (!fd) ThrowErrno(failure);
  const int yes = 1;
  const int no = 0;
  setsockopt(fd.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  setsockopt(fd.get(), IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
  // At boot the interface may not have its address yet.
  setsockopt(fd.get(), IPPROTO_IP, IP_FREEBIND, &yes, sizeof yes);
  if (bind(fd.get(), found->ai_addr, found->ai_addrlen) != 0 || listen(fd.get(), SOMAXCONN) != 0) {
    ThrowErrno(failure);
  }
  return fd;
}

HostPort LocalAddress(int socket) { return AddressOf(socket, getsockname); }
HostPort PeerAddress(int socket) { return AddressOf(socket, getpeername); }

Listener::Listener(EventLoop& loop, UniqueFd socket, std::function<void(UniqueFd)> on_accepted)
    : loop_(loop), socket_(std::move(socket)), on_accepted_(std::move(on_accepted)), pause_(loop) {
  Watch();
}

void Listener::Watch() {
  watch_.emplace(loop_, socket_.get(), [this] { Accept(); });
}

// One at a time, so that a flood takes turns with everything else.
void Listener::Accept() {
  if (UniqueFd client{accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)}) {
    return on_accepted_(std::move(client));
  }
  if (errno != EMFILE && errno != ENFILE && errno != ENOMEM && errno != ENOBUFS) return;
  watch_.reset();
  pause_.After(std::chrono::seconds(1), [this] { Watch(); });
}

}  // namespace tegraprof
