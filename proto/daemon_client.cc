#include "proto/daemon_client.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/errors.h"

namespace tegraprof {
namespace {

constexpr int kAnswerSeconds = 10;
constexpr size_t kReadBytes = size_t{256} << 10;

}  // namespace

DaemonClient::DaemonClient(UniqueFd socket, std::string name)
    : socket_(std::move(socket)), name_(std::move(name)) {
  const wire::Frame answer = Ask(HelloFrame());
  if (!answer.has_hello()) throw std::runtime_error(name_ + " did not answer as tegraprofd does");
  hello_ = answer.hello();
  greeted_ = true;
}

void DaemonClient::Send(const wire::Frame& frame) {
  const std::string bytes = EncodeFrame(frame);
  // A peer that has gone may have said why, which the next read tells.
  send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

wire::Frame DaemonClient::Ask(const wire::Frame& request) {
  Send(request);
  while (true) {
    if (std::optional<wire::Frame> frame = Next()) return *std::move(frame);
    pollfd watched{.fd = socket_.get(), .events = POLLIN};
    if (poll(&watched, 1, kAnswerSeconds * 1000) == 0) {
      throw std::runtime_error(name_ + " did not answer in " + std::to_string(kAnswerSeconds) +
                               " s");
    }
    Receive();
  }
}

void DaemonClient::Receive() {
  std::string bytes(kReadBytes, '\0');
  const ssize_t count = recv(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  if (count > 0) return parser_.Append({bytes.data(), static_cast<size_t>(count)});
  if (count < 0 && errno == EAGAIN) return;
  if (!greeted_) {
    throw std::runtime_error(name_ +
                             " closed the connection with no answer; is tegraprofd behind it?");
  }
  if (count < 0) ThrowErrno("lost the connection to " + name_);
  throw std::runtime_error(name_ + " closed the connection");
}

std::optional<wire::Frame> DaemonClient::Next() {
  wire::Frame frame;
  const FrameParser::Result result = parser_.Next(frame);
  if (result == FrameParser::Result::kNeedMore) return std::nullopt;
  if (result == FrameParser::Result::kDamaged) {
    throw std::runtime_error(name_ + (greeted_
                                          ? " sent a damaged frame"
                                          : " did not answer as tegraprofd does; check the port"));
  }
  if (frame.has_refusal()) {
    throw Refused(name_ + " refused: " + frame.refusal().reason(), frame.refusal().not_permitted());
  }
  return frame;
}

}  // namespace tegraprof
