#include "daemon/unwinder/stack_walker.h"

#include <csignal>
#include <cstddef>
#include <cstdlib>
#include <utility>

namespace tegraprof {
namespace {

using registers::kFrame;
using registers::kProgram;
using registers::kStack;

constexpr size_t kMostFrames = 512;
// The loader's entry code has no tables, and is about this long.
constexpr uint64_t kEntryBytes = 128;

using Rules = std::unique_ptr<Dwarf_Frame, decltype(&std::free)>;

Rules RulesAt(const CodePlace& place) {
  Dwarf_Frame* rules = nullptr;
  if (place.module && place.module->tables)
    dwarf_cfi_addrframe(place.module->tables.get(), place.address, &rules);
  return {rules, &std::free};
}

class Walker {
 public:
  Walker(const registers::Values& registers, const StackCopy& stack, const CodeFinder& find)
      : registers_(registers), stack_(stack), find_(find) {}

  Walk Run() {
    std::optional<WalkEnd> end;
    while (!end) end = Step();
    return {std::move(frames_), *end};
  }

 private:
  // Adds a frame and moves to its caller. Null if there is more to do.
  std::optional<WalkEnd> Step() {
    if (registers_[kProgram] == 0 && !frames_.empty()) return WalkEnd::kOutermost;
    if (frames_.size() == kMostFrames) return WalkEnd::kTooDeep;
    // A return address may lie just past its function.
    const std::optional<CodePlace> place = find_(registers_[kProgram] - (was_interrupted_ ? 0 : 1));
    if (!place) return WalkEnd::kNoTables;
    frames_.push_back(*place);
#if defined(__aarch64__)
    if (!was_interrupted_ && place->is_generated && place->module &&
        place->module->elf.FunctionAt(place->address + 1) == "__kernel_rt_sigreturn") {
      ++frames_.back().address;
      return LeaveSignalFrame();
    }
#endif
    if (const Rules rules = RulesAt(*place)) return Follow(rules.get());
    if (place->module && !place->is_generated &&
        place->address - place->module->elf.Entry() < kEntryBytes)
      return WalkEnd::kOutermost;
    if (std::exchange(was_interrupted_, false) && FinishAsBareLeaf()) return WalkEnd::kOutermost;
    if (place->is_generated || (place->module && !place->module->tables))
      return FollowFramePointer();
    return place->module ? WalkEnd::kNoTables : WalkEnd::kNoFile;
  }

  std::optional<WalkEnd> Follow(Dwarf_Frame* rules) {
    const int return_column = dwarf_frame_info(rules, nullptr, nullptr, &was_interrupted_);
    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    if (return_column < 0 || return_column >= static_cast<int>(registers_.size()) ||
        dwarf_frame_cfa(rules, &operations, &count) != 0)
      return WalkEnd::kNoTables;
    FrameContext frame{stack_, registers_};
    const std::optional<uint64_t> cfa = EvaluateValue({operations, count}, frame);
    if (!cfa) return WalkEnd::kNoTables;
    frame.cfa = *cfa;

    registers::Values caller = registers_;
    for (int number = 0; number < static_cast<int>(caller.size()); ++number) {
      Dwarf_Op room[3];
      if (dwarf_frame_register(rules, number, room, &operations, &count) != 0) continue;
      const bool is_undefined = count == 0 && operations != nullptr;
      if (number == return_column && is_undefined) return WalkEnd::kOutermost;
      if (count == 0) continue;
      // In an epilogue a saved register lies below the copy, and has been restored already.
      const std::optional<uint64_t> value = ReadLocation({operations, count}, frame);
      if (!value && number == return_column) return WalkEnd::kStackCopy;
      caller[number] = value.value_or(caller[number]);
    }
    caller[kProgram] = caller[return_column] & registers::kAddressMask;
    caller[kStack] = *cfa;
    if (caller == registers_) return WalkEnd::kNoTables;
    registers_ = caller;
    return std::nullopt;
  }

  // Hand-written assembly and stubs have no tables. If they have left the stack alone, the walk
  // from their caller comes out whole, and only then is it believed.
  bool FinishAsBareLeaf() {
    Walker attempt = *this;
#if defined(__aarch64__)
    attempt.registers_[kProgram] = registers_[registers::kLink] & registers::kAddressMask;
#else
    attempt.registers_[kProgram] = stack_.WordAt(registers_[kStack]).value_or(0);
    attempt.registers_[kStack] += sizeof(uint64_t);
#endif
    if (attempt.registers_[kProgram] == 0) return false;
    Walk walk = attempt.Run();
    if (walk.end == WalkEnd::kOutermost) frames_ = std::move(walk.frames);
    return walk.end == WalkEnd::kOutermost;
  }

#if defined(__aarch64__)
  // The kernel gives its trampoline no tables. The interrupted registers are on the stack, in
  // order.
  std::optional<WalkEnd> LeaveSignalFrame() {
    uint64_t address =
        registers_[kStack] + sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);
    for (uint64_t& value : registers_) {
      const std::optional<uint64_t> saved =
          stack_.WordAt(std::exchange(address, address + sizeof value));
      if (!saved) return WalkEnd::kStackCopy;
      value = *saved;
    }
    was_interrupted_ = true;
    return std::nullopt;
  }
#endif

  std::optional<WalkEnd> FollowFramePointer() {
    const uint64_t record = registers_[kFrame];
    const std::optional<uint64_t> outer = stack_.WordAt(record);
    const std::optional<uint64_t> address = stack_.WordAt(record + sizeof(uint64_t));
    if (!outer || !address || *address == 0 || record < registers_[kStack])
      return WalkEnd::kNoTables;
    registers_[kFrame] = *outer;
    registers_[kProgram] = *address & registers::kAddressMask;
    registers_[kStack] = record + 2 * sizeof(uint64_t);
    return std::nullopt;
  }

  registers::Values registers_;
  const StackCopy& stack_;
  const CodeFinder& find_;
  std::vector<CodePlace> frames_;
  bool was_interrupted_ = true;  // By the sample or a signal, rather than in a call.
};

}  // namespace

Walk WalkStack(const registers::Values& registers, const StackCopy& stack, const CodeFinder& find) {
  return Walker(registers, stack, find).Run();
}

}  // namespace tegraprof
