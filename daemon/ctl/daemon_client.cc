#include "daemon/ctl/daemon_client.h"

#include <array>

#include "base/errors.h"
#include "base/runtime_dir.h"

namespace tegraprof {
namespace {

constexpr timeval kAnswerLimit{.tv_sec = 10};

UniqueFd ConnectToDaemon() {
  const std::string path = RuntimeDir() + '/' + kControlSocketName;
  UniqueFd socket = ConnectLocal(path, SOCK_STREAM);
  if (!socket && (errno == ENOENT || errno == ECONNREFUSED)) {
    throw std::runtime_error("no daemon is running in " + RuntimeDir() +
                             "; start it with: sudo systemctl start tegraprofd");
  }
  if (!socket) ThrowErrno("cannot connect to " + path);
  setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &kAnswerLimit, sizeof kAnswerLimit);
  return socket;
}

wire::Frame Receive(int socket, FrameParser& parser) {
  wire::Frame frame;
  std::array<char, 4096> bytes;
  for (FrameParser::Result result{};
       (result = parser.Next(frame)) != FrameParser::Result::kFrame;) {
    if (result == FrameParser::Result::kDamaged)
      throw std::runtime_error("the daemon's answer is damaged");
    const ssize_t count = TEMP_FAILURE_RETRY(recv(socket, bytes.data(), bytes.size(), 0));
    if (count < 0 && errno == EAGAIN) throw std::runtime_error("the daemon did not answer in 10 s");
    if (count <= 0) {
      throw std::runtime_error(
          "the daemon closed the connection, as it does for a user who connects too often");
    }
    parser.Append({bytes.data(), static_cast<size_t>(count)});
  }
  if (frame.has_refusal())
    throw std::runtime_error("the daemon refused: " + frame.refusal().reason());
  return frame;
}

}  // namespace

DaemonAnswer AskDaemon(const wire::Frame& request) {
  const UniqueFd socket = ConnectToDaemon();
  const std::string bytes = EncodeFrame(HelloFrame()) + EncodeFrame(request);
  // A daemon that has gone may have said why, which the read tells.
  send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  FrameParser parser;
  return {Receive(socket.get(), parser).hello(), Receive(socket.get(), parser)};
}

}  // namespace tegraprof
