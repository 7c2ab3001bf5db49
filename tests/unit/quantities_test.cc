#include "base/quantities.h"

#include <gtest/gtest.h>

#include "base/text.h"

namespace tegraprof {
namespace {

using namespace std::chrono_literals;

TEST(Quantities, DurationsAsPeopleTypeThem) {
  EXPECT_EQ(ParseDuration("10s"), 10s);
  EXPECT_EQ(ParseDuration(" 250 MS "), 250ms);
  EXPECT_EQ(ParseDuration("1.5m"), 90s);
  EXPECT_EQ(ParseDuration("1h30m"), 90min);
  for (const char* wrong : {"", "10", "s", "-1s", "1,5s", "1.2.3s", "1e400s", "9999999999h"}) {
    EXPECT_FALSE(ParseDuration(wrong)) << wrong;
  }
}

TEST(Quantities, Sizes) {
  EXPECT_EQ(ParseSize("4096"), 4096U);
  EXPECT_EQ(ParseSize("16 MB"), 16U << 20);
  EXPECT_EQ(ParseSize("0.5KiB"), 512U);
  EXPECT_FALSE(ParseSize("-1"));
}

TEST(Quantities, HostsAndPorts) {
  EXPECT_EQ(ParseHostPort("orin.local"), (HostPort{"orin.local", 7415}));
  EXPECT_EQ(ParseHostPort("::1"), (HostPort{"::1", 7415}));
  EXPECT_EQ(ParseHostPort("[::1]:9"), (HostPort{"::1", 9}));
  for (const char* wrong : {"", ":9", "a:", "a:65536", "[::1", "[::1]9", "tcp://a"}) {
    EXPECT_FALSE(ParseHostPort(wrong)) << wrong;
  }
}

TEST(Text, NamesCannotDriveATerminalOrAShell) {
  for (const char* control : {"\x1b", "\r", "\n", "\x7f", "\xc2\x9b"}) {
    EXPECT_EQ(Printable(control).find(control), std::string::npos);
  }
  EXPECT_EQ(Printable("größe"), "größe");
  EXPECT_EQ(ShellQuote("./app"), "./app");
  EXPECT_EQ(ShellQuote("it's $HOME"), R"('it'\''s $HOME')");
  EXPECT_EQ(ShellQuote(""), "''");
}

}  // namespace
}  // namespace tegraprof
