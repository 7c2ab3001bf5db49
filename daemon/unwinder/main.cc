// tegraprof-unwind: reads programs and libraries on the daemon's behalf, since any user can make
// one.
#include <fmt/core.h>

#include "base/errors.h"
#include "base/packets.h"
#include "daemon/unwinder/jail.h"
#include "daemon/unwinder/unwinder.h"

int main() try {
  using namespace tegraprof;
  constexpr size_t kLargestPacket = 256 << 10;
  std::vector<char> packet(kLargestPacket);
  unwinding::Request request;
  Unwinder unwinder;
  EnterJail();
  while (true) {
    UniqueFd attached;
    const ssize_t size = ReceivePacket(STDIN_FILENO, packet, attached);
    if (size <= 0 || !request.ParseFromArray(packet.data(), static_cast<int>(size)))
      _exit(kExitDone);
    const std::optional<unwinding::Stack> stack = unwinder.Handle(request, std::move(attached));
    if (!stack) continue;
    const std::string answer = stack->SerializeAsString();
    send(STDIN_FILENO, answer.data(), answer.size(), MSG_NOSIGNAL);
  }
} catch (const std::system_error& error) {
  fmt::print(stderr, "tegraprof-unwind: {}\n", error.what());
  return tegraprof::kExitFailed;
}
