#include "collector/capture/private_daemon.h"

#include <sys/stat.h>

#include <thread>

#include "base/errors.h"
#include "base/runtime_dir.h"

namespace tegraprof {
namespace {

constexpr char kConfigName[] = "tegraprofd.conf";

}  // namespace

PrivateDaemon::PrivateDaemon() {
  // Not TMPDIR, which may be too long for a socket's address.
  std::string name = "/tmp/tegraprof-XXXXXX";
  if (!mkdtemp(name.data())) ThrowErrno("cannot create a folder in /tmp");
  runtime_dir_ = name;
  // The command may change its user, and must still reach the probe socket.
  chmod(name.c_str(), 0711);
}

PrivateDaemon::~PrivateDaemon() {
  if (process_ && process_->Poll()) {
    try {
      ChildProcess restore(
          {ProgramFolder() / "tegraprofd", "--restore", "--runtime-dir", runtime_dir_},
          ChildProcess::Kind::kUsers);
      while (!restore.Poll()) std::this_thread::sleep_for(std::chrono::milliseconds(5));
    } catch (const std::system_error&) {
      return;  // The folder stays, with its record of what to put back.
    }
  }
  process_.reset();
  std::error_code ignored;
  fs::remove_all(runtime_dir_, ignored);
}

UniqueFd PrivateDaemon::Start() {
  ReplaceFile(runtime_dir_ / kConfigName, "log_level = error\n");
  process_.emplace(std::vector<std::string>{ProgramFolder() / "tegraprofd", "--runtime-dir",
                                            runtime_dir_, "--config", runtime_dir_ / kConfigName},
                   ChildProcess::Kind::kHelper);
  while (!process_->Poll()) {
    if (UniqueFd socket = ConnectLocal(runtime_dir_ / kControlSocketName, SOCK_STREAM))
      return socket;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  throw std::runtime_error("the private tegraprofd ended as it started");
}

}  // namespace tegraprof
