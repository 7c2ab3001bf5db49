#include "daemon/unwinder/dwarf_expression.h"

#include <dwarf.h>

#include <boost/container/static_vector.hpp>

namespace tegraprof {
namespace {

std::optional<uint64_t> RegisterPlus(uint64_t number, uint64_t offset, const FrameContext& frame) {
  if (number >= frame.registers.size()) return std::nullopt;
  return frame.registers[number] + offset;
}

// The value of an operation that takes none.
std::optional<uint64_t> Operand(const Dwarf_Op& operation, const FrameContext& frame) {
  const uint8_t atom = operation.atom;
  if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) return atom - DW_OP_lit0;
  if (atom >= DW_OP_const1u && atom <= DW_OP_consts) return operation.number;
  if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
    return RegisterPlus(atom - DW_OP_breg0, operation.number, frame);
  if (atom == DW_OP_bregx) return RegisterPlus(operation.number, operation.number2, frame);
  if (atom == DW_OP_call_frame_cfa) return frame.cfa;
  return std::nullopt;
}

std::optional<uint64_t> Combine(uint8_t atom, uint64_t left, uint64_t right) {
  switch (atom) {
    case DW_OP_plus:
      return left + right;
    case DW_OP_minus:
      return left - right;
    case DW_OP_mul:
      return left * right;
    case DW_OP_and:
      return left & right;
    case DW_OP_shl:
      return left << (right % 64);
    case DW_OP_ge:
      return static_cast<int64_t>(left) >= static_cast<int64_t>(right);
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<uint64_t> EvaluateValue(std::span<const Dwarf_Op> operations,
                                      const FrameContext& frame) {
  boost::container::static_vector<uint64_t, 16> values;
  const auto pop = [&] {
    const uint64_t top = values.back();
    values.pop_back();
    return top;
  };
  for (const Dwarf_Op& operation : operations) {
    std::optional<uint64_t> result = Operand(operation, frame);
    if (!result && !values.empty()) {
      const uint64_t top = pop();
      if (operation.atom == DW_OP_plus_uconst) {
        result = top + operation.number;
      } else if (operation.atom == DW_OP_deref) {
        result = frame.stack.WordAt(top);
      } else if (!values.empty()) {
        result = Combine(operation.atom, pop(), top);
      }
    }
    if (!result || values.size() == values.capacity()) return std::nullopt;
    values.push_back(*result);
  }
  return values.empty() ? std::nullopt : std::optional(values.back());
}

std::optional<uint64_t> ReadLocation(std::span<const Dwarf_Op> operations,
                                     const FrameContext& frame) {
  if (operations.back().atom == DW_OP_regx) return RegisterPlus(operations.back().number, 0, frame);
  if (operations.back().atom == DW_OP_stack_value)
    return EvaluateValue(operations.first(operations.size() - 1), frame);
  const std::optional<uint64_t> address = EvaluateValue(operations, frame);
  return address ? frame.stack.WordAt(*address) : std::nullopt;
}

}  // namespace tegraprof
