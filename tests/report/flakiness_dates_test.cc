#include <gtest/gtest.h>

#include "report/flakiness.h"

namespace retake::report {
namespace {

std::string only_fix(const Capture& a, const Capture& b) {
  const Variation variation = find_variation({&a, &b});
  return variation.fixes.size() == 1 ? variation.fixes[0].value : variation_text(variation);
}

Capture creating(const char* path) { return {.filesystem_effects = {{path, {}, FileState()}}}; }
Capture printing(const char* line) { return {.streams = Streams{{line}}}; }

TEST(ProposedRules, SpellOutNoDateInAFilesName) {
  const std::array<const char*, 3> cases[] = {
      {"2026-12-29T17_05_01_123Z-debug-0.log", "2026-12-29T17_05_02_456Z-debug-0.log",
       "/*-debug-0.log"},
      {"logs/app-20261229-170501.log", "logs/app-20261229-170502.log", "logs/app-*.log"},
      {"2026-12-29/run-a1b2.txt", "2026-12-29/run-c3d4.txt", "*/run-*.txt"},
      {"2026-12-29/out.txt", "2028-02-03/out.txt", "*/out.txt"},
      {"v2-Dec-29-17-05-01.log", "v2-Dec-29-17-05-02.log", "/v2-*.log"},
      {"1798502400-job-x1.txt", "1798502400-job-y2.txt", "/*-job-*.txt"},
  };
  for (const auto& [a, b, glob] : cases) EXPECT_EQ(only_fix(creating(a), creating(b)), glob);
}

TEST(ProposedRules, CoverAllOfATimeInALine) {
  EXPECT_EQ(only_fix(printing("log in 2026-12-29T17_05_01Z.log"),
                     printing("log in 2026-12-29T17_05_02Z.log")),
            R"(in \d+-\d+-\d+T\d+_\d+_\d+Z)");
  EXPECT_EQ(only_fix(printing("port 80, ticket 17"), printing("port 80, ticket 18")),
            R"(ticket \d+)");
}

}  // namespace
}  // namespace retake::report
