#include "cli/suite/last_run.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <tuple>

#include "base/json.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/sha256.h"
#include "base/utf8.h"
#include "schemas/scenario_reader.h"

namespace retake::cli {
namespace {

constexpr std::string_view kRecordSuffix = ".failure.json";

/// A name that a person can pick out, made unique by a digest.
std::string last_run_stem(const std::string& id) {
  constexpr size_t kLongestReadablePart = 80;
  std::string name(base_name(scenario_stem(id.substr(0, id.find('#')))));
  if (const size_t mark = id.find('#'); mark != std::string::npos) name += id.substr(mark);
  name.resize(std::min(name.size(), kLongestReadablePart));
  std::replace_if(
      name.begin(), name.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '-');
  return format("{}/{}.{}", kLastRunFolder, name, sha256_hex(id).substr(0, 10));
}

std::string last_record_path(const std::string& id) {
  return last_run_stem(id).append(kRecordSuffix);
}

void forget_id(const std::string& id) {
  if (unlink(last_record_path(id).c_str()) == 0) unlink(last_capture_path(id).c_str());
}

}  // namespace

std::string last_capture_path(const std::string& id) { return last_run_stem(id) + ".capture.json"; }

Result<> make_last_run_folder() {
  const std::string ignore_file = join_path(kLastRunFolder, ".gitignore");
  if (path_exists(ignore_file)) return {};
  RETAKE_TRY(make_folders(kLastRunFolder));
  return write_file_atomically(ignore_file, "*\n");
}

Result<> remember_failure(const LastFailure& failure, std::string_view capture) {
  Json flags = Json::array();
  for (const std::string& word : failure.flags) flags.push(to_lossless(word));
  const Json record = Json::object({{"path", to_lossless(failure.path)},
                                    {"case", to_lossless(failure.case_name)},
                                    {"capture_sha256", failure.capture_sha256},
                                    {"scenario_sha256", failure.scenario_sha256},
                                    {"baseline_sha256", failure.baseline_sha256},
                                    {"flags", flags}});
  const std::string capture_path = last_capture_path(failure.id());
  unlink(capture_path.c_str());
  RETAKE_TRY(make_last_run_folder());
  RETAKE_TRY(write_file_atomically(last_record_path(failure.id()), to_pretty_json(record)));
  return capture.empty() ? Result<>() : write_file_atomically(capture_path, capture);
}

// A file that could not be read has one record, which stands for all of its cases.
void forget_failure(const std::string& path, const std::string& case_name) {
  forget_id(path);
  if (!case_name.empty()) forget_id(report::scenario_id(path, case_name));
}

bool failed_last_time(const std::string& path, const std::string& case_name) {
  return path_exists(last_record_path(report::scenario_id(path, case_name))) ||
         path_exists(last_record_path(path));
}

std::vector<LastFailure> last_failures() {
  constexpr size_t kLargestRecord = 1 << 20;
  std::vector<LastFailure> failures;
  for (const auto& name : list_folder(kLastRunFolder).value_or(std::vector<std::string>())) {
    if (!name.ends_with(kRecordSuffix)) continue;
    const auto text = read_file(join_path(kLastRunFolder, name), kLargestRecord);
    const Json record = parse_json(text.value_or("")).value_or(Json());
    LastFailure failure{from_lossless(record["path"].text()), from_lossless(record["case"].text()),
                        record["capture_sha256"].text(), record["scenario_sha256"].text(),
                        record["baseline_sha256"].text()};
    for (const Json& word : record["flags"].items())
      failure.flags.push_back(from_lossless(word.text()));
    if (path_exists(failure.path)) {
      failures.push_back(std::move(failure));
    } else {
      forget_id(failure.id());
    }
  }
  std::sort(failures.begin(), failures.end(), [](const auto& a, const auto& b) {
    return std::tie(a.path, a.case_name) < std::tie(b.path, b.case_name);
  });
  return failures;
}

}  // namespace retake::cli
