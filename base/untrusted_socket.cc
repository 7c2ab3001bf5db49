#include "base/untrusted_socket.h"

#include <sys/socket.h>
#include <sys/time.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <thread>

namespace tegraprof {
namespace {

// While this lives, signals keep coming. One ends every wait of the system call that it meets.
class WaitBreaker {
 public:
  WaitBreaker() {
    std::signal(SIGALRM, [](int) {});
    Set({.tv_usec = 200});
  }
  WaitBreaker(const WaitBreaker&) = delete;
  ~WaitBreaker() { Set({}); }

 private:
  static void Set(timeval period) {
    const itimerval timer{period, period};
    setitimer(ITIMER_REAL, &timer, nullptr);
  }
};

}  // namespace

LocalMessage UntrustedSocket::Receive(bool wants_descriptor) const {
  char byte = 0;
  iovec data{&byte, 1};
  // Room for one descriptor and no padding, so that the kernel drops any others.
  alignas(cmsghdr) char space[CMSG_SPACE(sizeof(int))] = {};
  msghdr header{.msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = space,
                .msg_controllen = wants_descriptor ? CMSG_LEN(sizeof(int)) : 0};
  const WaitBreaker breaker;
  const ssize_t count = recvmsg(get(), &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  // A peer that left without reading our last message gives ECONNRESET once, ahead of its own.
  LocalMessage message{
      .arrived = count > 0,
      .is_end = count == 0 || (count < 0 && errno != EAGAIN && errno != ECONNRESET)};
  const cmsghdr* rights = count < 0 ? nullptr : CMSG_FIRSTHDR(&header);
  if (rights && rights->cmsg_type == SCM_RIGHTS) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
    message.descriptor = UniqueFd(fd);
  }
  return message;
}

void UntrustedSocket::Close() {
  if (!socket_) return;
  const WaitBreaker breaker;
  close(socket_.Release());
}

std::weak_ptr<UniqueFd> CloseInBackground(UniqueFd descriptor) {
  auto closing = std::make_shared<UniqueFd>(std::move(descriptor));
  std::thread([closing] { close(closing->Release()); }).detach();
  return closing;
}

}  // namespace tegraprof
