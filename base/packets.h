#pragma once

#include <sys/socket.h>

#include <cstring>
#include <span>
#include <string_view>

#include "base/unique_fd.h"

// Packets on a Unix socket, each with at most one descriptor.
namespace tegraprof {

// Never blocks. `descriptor` is negative for none.
inline bool SendPacket(int socket, std::string_view bytes, int descriptor) {
  iovec data{const_cast<char*>(bytes.data()), bytes.size()};
  alignas(cmsghdr) char space[CMSG_SPACE(sizeof descriptor)] = {};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1};
  if (descriptor >= 0) {
    message.msg_control = space;
    message.msg_controllen = sizeof space;
    cmsghdr* rights = CMSG_FIRSTHDR(&message);
    *rights = {
        .cmsg_len = CMSG_LEN(sizeof descriptor), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
  }
  return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) ==
         static_cast<ssize_t>(bytes.size());
}

// From a sender that is trusted; see untrusted_socket.h for others. Returns as recv does.
inline ssize_t ReceivePacket(int socket, std::span<char> room, UniqueFd& descriptor) {
  iovec data{room.data(), room.size()};
  alignas(cmsghdr) char space[CMSG_SPACE(sizeof(int))] = {};
  msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = space, .msg_controllen = sizeof space};
  const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
  if (const cmsghdr* rights = size > 0 ? CMSG_FIRSTHDR(&message) : nullptr) {
    int received = -1;
    std::memcpy(&received, CMSG_DATA(rights), sizeof received);
    descriptor = UniqueFd(received);
  }
  return size;
}

}  // namespace tegraprof
