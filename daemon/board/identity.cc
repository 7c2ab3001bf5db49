#include "daemon/board/identity.h"

#include <sys/utsname.h>

#include "base/text.h"

namespace tegraprof {
namespace {

std::string_view Between(std::string_view text, std::string_view before, std::string_view stops) {
  const size_t at = text.find(before);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + before.size());
  return Trim(text.substr(0, text.find_first_of(stops)));
}

// The last entry can be a family, such as nvidia,tegra23x.
std::string SocOf(std::string_view compatible) {
  constexpr std::string_view kTegra = "nvidia,tegra";
  for (const std::string_view entry : Split(compatible, std::string_view("\0", 1))) {
    if (entry.starts_with(kTegra) && ParseInteger<int>(entry.substr(kTegra.size()))) {
      return "tegra" + std::string(entry.substr(kTegra.size()));
    }
  }
  return {};
}

// "# R36 (release), REVISION: 4.3, ..." is 36.4.3.
std::string L4tOf(std::string_view release) {
  const std::string_view major = Between(release, "# R", " ");
  const std::string_view revision = Between(release, "REVISION:", ",\n");
  if (major.empty() || revision.empty()) return {};
  return std::string(major) + '.' + std::string(revision);
}

}  // namespace

wire::Host ReadIdentity(const BoardRoot& root) {
  const auto read = [&](std::string_view path) {
    return TryReadAttribute(root / path).value_or("");
  };
  wire::Host host;
  utsname names{};
  uname(&names);
  host.set_name(names.nodename);
  host.set_model(read("proc/device-tree/model"));
  host.set_soc(SocOf(read("proc/device-tree/compatible")));
  host.set_l4t(L4tOf(read("etc/nv_tegra_release")));
  const std::string status = read("var/lib/nvpmodel/status");
  if (const auto mode = ParseInteger<int32_t>(Between(status, "pmode:", " \n"))) {
    host.set_power_mode(*mode);
  }
  host.set_boot_id(read("proc/sys/kernel/random/boot_id"));
  host.set_daemon_version(TEGRAPROF_VERSION);
  return host;
}

}  // namespace tegraprof
