#include "daemon/trust/device_key.h"

#include <spdlog/spdlog.h>

#include "base/text.h"

namespace tegraprof {
namespace {

// What tells one machine from another, best first. Only the last is part of an image, and a careful
// image empties it.
constexpr std::string_view kMarks[] = {"proc/device-tree/serial-number",
                                       "sys/class/dmi/id/product_uuid", "etc/machine-id"};

// "made-on FILE HASH" for each mark that this machine has.
std::vector<std::string> MarksOf(const BoardRoot& root) {
  std::vector<std::string> lines;
  for (const std::string_view file : kMarks) {
    const std::string value = TryReadAttribute(root / file).value_or("");
    if (!value.empty()) lines.push_back(fmt::format("made-on {} {}\n", file, Sha256(value)));
  }
  return lines;
}

// The best mark that both have decides, so that one which comes or goes does not change the key.
bool WasMadeElsewhere(const std::string& stored, const std::vector<std::string>& marks) {
  for (const std::string& line : marks) {
    const bool has_kind = stored.find(line.substr(0, line.rfind(' '))) != std::string::npos;
    if (has_kind) return stored.find(line) == std::string::npos;
  }
  // An image made in a container or chroot has none of the board's marks.
  return !marks.empty();
}

}  // namespace

PrivateKey LoadDeviceKey(const fs::path& state_dir, const BoardRoot& root) {
  const fs::path file = state_dir / "device.key";
  const std::vector<std::string> marks = MarksOf(root);
  if (fs::exists(file)) {
    const std::string stored = ReadFile(file);
    const std::optional<PrivateKey> key = PrivateKey::FromPem(stored);
    if (!key) throw std::runtime_error(file.string() + " holds no key; delete it to get a new one");
    if (!WasMadeElsewhere(stored, marks)) return *key;
    spdlog::warn("{} was made on another board; replacing it", file.string());
  }
  PrivateKey key = PrivateKey::Generate();
  std::string contents;
  for (const std::string& line : marks) contents += line;
  StoreFile(file, contents + key.Pem(), Readers::kOwner);
  return key;
}

}  // namespace tegraprof
