#include "daemon/unwinder/dwarf_expression.h"

#include <dwarf.h>
#include <gtest/gtest.h>

namespace tegraprof {
namespace {

// What the x86-64 linker writes for a PLT, whose entries push a word after their eleventh byte.
TEST(DwarfExpressionTest, APltsFrameDependsOnThePlaceInItsEntry) {
  const Dwarf_Op plt[] = {{DW_OP_breg7, 8}, {DW_OP_breg16, 0}, {DW_OP_lit15},
                          {DW_OP_and},      {DW_OP_lit11},     {DW_OP_ge},
                          {DW_OP_lit3},     {DW_OP_shl},       {DW_OP_plus}};
  const StackCopy stack{};
  registers::Values values{};
  values[7] = 1000;
  values[16] = 0x40A;
  EXPECT_EQ(EvaluateValue(plt, {stack, values}), 1008U);
  values[16] = 0x40B;
  EXPECT_EQ(EvaluateValue(plt, {stack, values}), 1016U);
}

TEST(DwarfExpressionTest, NothingOutsideTheCopyIsRead) {
  const uint64_t words[] = {11, 22};
  const StackCopy stack{1000, {reinterpret_cast<const char*>(words), sizeof words}};
  const registers::Values values{};
  const auto saved_at = [&](int64_t offset) {
    const Dwarf_Op rule[] = {{DW_OP_call_frame_cfa},
                             {DW_OP_plus_uconst, static_cast<uint64_t>(offset)}};
    return ReadLocation(rule, {stack, values, 1016});
  };
  EXPECT_EQ(saved_at(-16), 11U);
  EXPECT_EQ(saved_at(-8), 22U);
  EXPECT_EQ(saved_at(-7), std::nullopt);
  EXPECT_EQ(saved_at(-17), std::nullopt);
}

}  // namespace
}  // namespace tegraprof
