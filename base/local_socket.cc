#include "base/local_socket.h"

#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <vector>

#include "base/errors.h"

namespace tegraprof {

UniqueFd ListenLocal(const fs::path& path, int type) {
  const std::string failure = "cannot listen at " + path.string();
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.native().size() >= sizeof address.sun_path) ThrowErrno(failure, ENAMETOOLONG);
  path.native().copy(address.sun_path, sizeof address.sun_path);
  const bool is_file = !path.native().starts_with('\0');
  if (is_file) unlink(path.c_str());
  UniqueFd fd(socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!fd || bind(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 ||
      (is_file && chmod(path.c_str(), 0666) != 0) || listen(fd.get(), SOMAXCONN) != 0) {
    ThrowErrno(failure);
  }
  return fd;
}

ucred PeerCredentials(int socket) {
  ucred credentials{.pid = 0, .uid = static_cast<uid_t>(-1), .gid = static_cast<gid_t>(-1)};
  socklen_t size = sizeof credentials;
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size);
  return credentials;
}

bool PeerIsInGroup(int socket, gid_t group) {
  std::vector<gid_t> groups(NGROUPS_MAX);
  socklen_t size = groups.size() * sizeof(gid_t);
  if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0) size = 0;
  groups.resize(size / sizeof(gid_t));
  groups.push_back(PeerCredentials(socket).gid);
  return std::find(groups.begin(), groups.end(), group) != groups.end();
}

LocalMessage ReceiveLocal(int socket) {
  char byte = 0;
  iovec data{&byte, 1};
  // Room for one descriptor and no padding, so that the kernel closes any others.
  alignas(cmsghdr) char space[CMSG_SPACE(sizeof(int))] = {};
  msghdr header{.msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = space,
                .msg_controllen = CMSG_LEN(sizeof(int))};
  const ssize_t count = recvmsg(socket, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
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

}  // namespace tegraprof
