#include "daemon/unwinder/unwinder.h"

#include <sys/auxv.h>

#include <algorithm>

#include "proto/call_stack.h"

namespace tegraprof {
namespace {

constexpr size_t kLongestSymbol = 4096;
// An answer must fit in one packet.
constexpr size_t kMostUserBytes = 48 << 10;
constexpr char kVdso[] = "[vdso]";
constexpr char kKernel[] = "[kernel]";

const char* WhyCutShort(WalkEnd end, const unwinding::Sample& sample) {
  if (sample.is_32_bit()) return "the program is 32-bit";
  if (end == WalkEnd::kOutermost) return "";
  if (end == WalkEnd::kTooDeep) return "too many frames";
  if (end == WalkEnd::kNoFile) return "a file cannot be read";
  if (end == WalkEnd::kNoTables) return "no unwind tables";
  return sample.stack_goes_on() ? "deeper than sample_stack_size"
                                : "the kernel's copy ended at a page that is not in memory";
}

StackFrame Named(const CodePlace& place) {
  if (!place.module) return {place.name, {}, place.address};
  return {place.name, place.module->elf.FunctionAt(place.address).substr(0, kLongestSymbol),
          place.address, place.module->build_id};
}

}  // namespace

// Every 64-bit process has the same vDSO as this one.
Unwinder::Unwinder() {
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  if (!header) return;
  vdso_image_.assign(reinterpret_cast<const char*>(header),
                     header->e_shoff + size_t{header->e_shnum} * header->e_shentsize);
  if (auto elf = ElfFile::InMemory(vdso_image_.data(), vdso_image_.size()))
    vdso_ = std::make_unique<Module>(std::move(*elf));
}

std::optional<unwinding::Stack> Unwinder::Handle(const unwinding::Request& request,
                                                 UniqueFd attached) {
  for (const uint32_t file : request.close_files()) files_.erase(file);
  if (request.has_sample()) return Unwind(request.sample());
  if (request.kernel_symbols()) {
    kernel_ = KernelSymbols(std::move(attached));
  } else {
    files_[request.open_file()] = {std::move(attached)};
  }
  return std::nullopt;
}

Module* Unwinder::ModuleOf(uint32_t file) {
  const auto found = files_.find(file);
  if (found == files_.end()) return nullptr;
  auto& [unread, module] = found->second;
  if (!unread) return module.get();
  if (auto elf = ElfFile::Open(UniqueFd(unread.Release())))
    module = std::make_unique<Module>(std::move(*elf));
  return module.get();
}

std::optional<CodePlace> Unwinder::Find(const unwinding::Sample& sample, uint64_t address) {
  const auto mapping = std::partition_point(
      mappings_.begin(), mappings_.end(), [&](const auto& each) { return each.end() <= address; });
  if (mapping == mappings_.end() || address < mapping->start()) return std::nullopt;
  const uint64_t offset = address - mapping->start() + mapping->offset();
  Module* module =
      mapping->name() == kVdso && !sample.is_32_bit() ? vdso_.get() : ModuleOf(mapping->file());
  const std::optional<uint64_t> in_module = module ? module->elf.AddressOf(offset) : std::nullopt;
  return CodePlace{mapping->name(), in_module ? module : nullptr, in_module.value_or(offset),
                   mapping->name().starts_with('[')};
}

Walk Unwinder::WalkUserStack(const unwinding::Sample& sample) {
  registers::Values values{};
  if (static_cast<size_t>(sample.registers_size()) != values.size()) return {};
  for (size_t index = 0; index < values.size(); ++index)
    values[registers::kDwarfNumbers[index]] = sample.registers(static_cast<int>(index));
  Walk walk = WalkStack(values, {values[registers::kStack], sample.stack()},
                        [&](uint64_t address) { return Find(sample, address); });
  if (sample.is_32_bit() && !walk.frames.empty()) walk.frames.resize(1);
  if (walk.frames.empty())
    walk.frames.push_back({"[unknown]", nullptr, values[registers::kProgram]});
  return walk;
}

unwinding::Stack Unwinder::Unwind(const unwinding::Sample& sample) {
  if (!sample.has_last_mappings()) mappings_ = sample.mappings();
  std::vector<StackFrame> frames;
  for (const uint64_t address : sample.kernel()) {
    // An address would tell where the kernel lies, so an unknown frame does not give it.
    const std::string_view symbol = kernel_.At(address - (frames.empty() ? 0 : 1));
    if (!symbol.empty() || frames.empty() || frames.back().symbol != kKernel)
      frames.push_back({kKernel, symbol.empty() ? kKernel : symbol});
  }
  Walk walk = WalkUserStack(sample);
  size_t bytes = 0;
  for (const CodePlace& place : walk.frames) {
    const StackFrame& frame = frames.emplace_back(Named(place));
    if ((bytes += frame.module.size() + frame.symbol.size() + frame.build_id.size()) <
        kMostUserBytes)
      continue;
    walk.end = WalkEnd::kTooDeep;
    break;
  }

  unwinding::Stack stack;
  if (frames.empty()) frames.push_back({kKernel, kKernel});
  std::for_each(frames.rbegin(), frames.rend(),
                [&](const StackFrame& frame) { AppendStackFrame(*stack.mutable_frames(), frame); });
  stack.mutable_leaf()->assign(frames[0].symbol.empty() ? frames[0].module : frames[0].symbol);
  stack.set_cut_short(WhyCutShort(walk.end, sample));
  return stack;
}

}  // namespace tegraprof
