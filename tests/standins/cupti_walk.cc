// cupti-walk LIBCUPTI BUFFERFILE...: steps through dumped activity buffers with any libcupti, real
// or stand-in. Two libraries agree on the records' sizes if they print the same:
//
//   version NUMBER
//   buffer BYTES     for each file, followed by
//   OFFSET KIND      for each record

#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <iterator>
#include <vector>

namespace {

constexpr int kEndOfBuffer = 12;

using GetVersion = int (*)(uint32_t*);
using GetNextRecord = int (*)(uint8_t*, size_t, uint8_t**);

bool Walk(GetNextRecord next_record, const char* path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    std::perror(path);
    return false;
  }
  std::vector<uint8_t> buffer(std::istreambuf_iterator<char>(file), {});
  std::printf("buffer %zu\n", buffer.size());
  if (buffer.empty()) return true;
  uint8_t* record = nullptr;
  int result = 0;
  while ((result = next_record(buffer.data(), buffer.size(), &record)) == 0) {
    uint32_t kind = 0;
    std::memcpy(&kind, record, sizeof kind);
    std::printf("%td %u\n", record - buffer.data(), kind);
  }
  if (result != kEndOfBuffer) std::fprintf(stderr, "%s: CUPTI error %d\n", path, result);
  return result == kEndOfBuffer;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) {
    std::fputs("usage: cupti-walk LIBCUPTI BUFFERFILE...\n", stderr);
    return 2;
  }
  void* library = dlopen(argv[1], RTLD_NOW);
  if (library == nullptr) {
    std::fprintf(stderr, "%s\n", dlerror());
    return 1;
  }
  const auto get_version = reinterpret_cast<GetVersion>(dlsym(library, "cuptiGetVersion"));
  const auto next_record =
      reinterpret_cast<GetNextRecord>(dlsym(library, "cuptiActivityGetNextRecord"));
  uint32_t version = 0;
  if (get_version == nullptr || next_record == nullptr || get_version(&version) != 0) {
    std::fprintf(stderr, "%s is not a working CUPTI\n", argv[1]);
    return 1;
  }
  std::printf("version %u\n", version);
  for (int i = 2; i < argc; ++i) {
    if (!Walk(next_record, argv[i])) return 1;
  }
  return 0;
}
