#include "cli/record/record_options.h"

#include <algorithm>
#include <cctype>

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "base/utf8.h"
#include "schemas/scenario/step_text.h"
#include "schemas/scenario_reader.h"

namespace retake::cli {
namespace {

bool lies_here(const std::string& path) {
  return !path.starts_with('/') && is_within(absolute_path(path), absolute_path("."));
}

/// A path from the command line, as the scenario in `folder` gives it.
std::string path_from_folder(const std::string& path, const std::string& folder) {
  const std::string absolute = absolute_path(path);
  if (path.starts_with('/') && !is_within(absolute, folder) &&
      !is_within(absolute, absolute_path("."))) {
    return absolute;
  }
  return relative_path(absolute, folder);
}

Json written_command(const RecordOptions& record_options, const std::string& folder,
                     const RecordedSteps& script) {
  std::vector<std::string> words = record_options.words;
  if (contains(words[0], "/")) {
    words[0] = path_from_folder(words[0], folder);
    if (!contains(words[0], "/")) words[0].insert(0, "./");
  }
  for (std::string& word : words) word = script.written(word);
  const std::string line = join(words, " ");
  return line == shell_join(words) ? Json(line) : Json(words);
}

/// What a recording itself leaves in a folder, and would then find changed in its own inputs.
bool is_retakes_own(const std::string& name) {
  return name == ".retake" || is_scenario_name(name) || name.ends_with(".baseline.json");
}

Result<> add_input(const RecordOptions& record_options, const std::string& input,
                   const std::string& folder, Json& files) {
  if (!path_exists(input))
    return fail(Status::kBadInput, "--from {}: there is no such file", input);
  const auto add = [&](const std::string& name, const std::string& path) {
    files.set(literal_in_scenario(name),
              Json::object({{"from", literal_in_scenario(path_from_folder(path, folder))}}));
  };
  const auto is_named = [&](const std::string& name) {
    return name != "." && std::any_of(record_options.words.begin() + 1, record_options.words.end(),
                                      [&](auto& word) {
                                        return clean_path(word) == name ||
                                               contains(word, is_folder(input) ? name + "/" : name);
                                      });
  };
  const std::string bare_name(base_name(absolute_path(input)));
  if (lies_here(input) && is_named(clean_path(input))) {
    add(clean_path(input), input);
  } else if (!is_folder(input) || is_named(bare_name)) {
    add(bare_name, input);
  } else if (!is_within(folder, absolute_path(input))) {
    add(files.find(".") == nullptr ? "." : bare_name, input);
  } else {
    RETAKE_ASSIGN(const std::vector<std::string> names, list_folder(input));
    for (const std::string& name : names) {
      const std::string path = join_path(input, name);
      if (!is_retakes_own(name) && !is_within(folder, absolute_path(path))) add(name, path);
    }
  }
  return {};
}

}  // namespace

std::string RecordOptions::cassette_path() const { return scenario_stem(path) + ".har"; }

Result<Json> RecordOptions::document(const RecordedSteps& script) const {
  for (const std::string& word : words) {
    if (is_utf8(word)) continue;
    return fail(Status::kBadInput, "the argument {} is not UTF-8, which a scenario must be",
                printable(word));
  }
  const std::string folder = parent_path(absolute_path(path));
  Json scenario = Json::object({{"command", written_command(*this, folder, script)}});
  Json files = Json::object();
  for (const std::string& input : inputs) RETAKE_TRY(add_input(*this, input, folder, files));
  if (!files.members().empty()) scenario.set("files", std::move(files));
  if (size != TerminalSize{}) {
    scenario.set("terminal", Json::object({{"columns", size.columns}, {"rows", size.rows}}));
  }
  if (record_network)
    scenario.set("replay", Json::object({{"cassette", base_name(cassette_path())}}));
  std::vector<std::string> variables;
  for (const RecordedSteps::Secret& secret : script.secrets) variables.push_back(secret.variable);
  if (!variables.empty()) {
    scenario.set("inherit_environment", variables);
    scenario.set("secret_aliases", variables);
  }
  return scenario;
}

std::vector<std::string> RecordOptions::missing_inputs(const Json& document) const {
  std::vector<std::string> missing;
  if (document.find("files") != nullptr) return missing;
  std::copy_if(
      words.begin() + 1, words.end(), std::back_inserter(missing), [](const std::string& word) {
        return !word.empty() && clean_path(word) != "." && lies_here(word) && path_exists(word);
      });
  return missing;
}

std::string default_scenario_path(std::string_view program) {
  std::string name;
  for (const char byte : base_name(program)) {
    if (byte == '.' && !name.empty()) break;
    if (std::isalnum(static_cast<unsigned char>(byte)) != 0 || byte == '_' ||
        (byte == '-' && !name.empty())) {
      name += byte;
    }
  }
  return (name.empty() ? "recording" : name) + ".retake.yaml";
}

}  // namespace retake::cli
