#include "audit/view/toolchains.h"

#include <unistd.h>

#include <cstdlib>

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/files/file_rules.h"

namespace retake::audit {
namespace {

struct ToolchainRow {
  std::string_view in_home;
  const char* variable = nullptr;  ///< Moves it.
  std::string_view under_variable = "";
};

constexpr ToolchainRow kToolchainRows[] = {
    {".cargo", "CARGO_HOME"},
    {".rustup", "RUSTUP_HOME"},
    {"go/bin", "GOPATH", "bin"},
    {"go/pkg", "GOPATH", "pkg"},
    {"go/pkg/mod", "GOMODCACHE"},
    {".cache/go-build", "GOCACHE"},
    {".config/go"},
    {"sdk"},
    {".npm", "npm_config_cache"},
    {".npm-global"},
    {".nvm", "NVM_DIR"},
    {".volta", "VOLTA_HOME"},
    {".yarn"},
    {".bun", "BUN_INSTALL"},
    {".deno"},
    {".cache/deno", "DENO_DIR"},
    {".cache/node"},
    {".cache/yarn"},
    {".local/share/pnpm", "PNPM_HOME"},
    {".m2"},
    {".gradle", "GRADLE_USER_HOME"},
    {".sdkman", "SDKMAN_DIR"},
    {".local/bin", "PYTHONUSERBASE", "bin"},
    {".local/lib", "PYTHONUSERBASE", "lib"},
    {".local/pipx"},
    {".local/share/pipx"},
    {".local/share/uv"},
    {".local/share/virtualenvs"},
    {".pyenv", "PYENV_ROOT"},
    {".cache/pip", "PIP_CACHE_DIR"},
    {".cache/uv", "UV_CACHE_DIR"},
    {".cache/pypoetry"},
    {".rbenv", "RBENV_ROOT"},
    {".gem", "GEM_HOME"},
    {".local/share/gem"},
    {".asdf", "ASDF_DATA_DIR"},
    {".local/share/mise", "MISE_DATA_DIR"},
    {".nuget/packages", "NUGET_PACKAGES"},
};

/// These choose among tools that are there anyway.
constexpr const char* kChoosingVariables[] = {"RUSTUP_TOOLCHAIN", "GOROOT",       "GOTOOLCHAIN",
                                              "JAVA_HOME",        "MAVEN_HOME",   "PYENV_VERSION",
                                              "VIRTUAL_ENV",      "CONDA_PREFIX", "RBENV_VERSION"};

/// The text of each `<name>` element.
std::vector<std::string_view> xml_elements(std::string_view text, std::string_view name) {
  const std::string open = format("<{}>", name);
  std::vector<std::string_view> found;
  for (size_t at = 0; (at = text.find(open, at)) != std::string_view::npos;) {
    at += open.size();
    found.push_back(text.substr(at, text.find(format("</{}>", name), at) - at));
  }
  return found;
}

std::string without_xml_comments(std::string_view text) {
  std::string kept;
  for (size_t at = 0; (at = text.find("<!--")) != std::string_view::npos;) {
    kept += text.substr(0, at);
    const size_t end = text.find("-->", at);
    text.remove_prefix(end == std::string_view::npos ? text.size() : end + 3);
  }
  return kept.append(text);
}

}  // namespace

Toolchains find_toolchains() {
  Toolchains found;
  const auto add = [&](std::string_view name, const std::string& path, bool linked) {
    if (!path.starts_with('/') || !is_folder(path) || ::access(path.c_str(), R_OK | X_OK) != 0)
      return;
    found.folders.push_back({format("~/{}", name), real_path(path).value_or(path), linked});
  };
  const char* home = std::getenv("HOME");
  for (const ToolchainRow& row : kToolchainRows) {
    const char* moved = row.variable != nullptr ? std::getenv(row.variable) : nullptr;
    if (moved != nullptr) {
      found.variables[row.variable] = moved;
      add(row.in_home, join_path(split(moved, ':')[0], format("./{}", row.under_variable)), false);
    }
    const bool is_in_another = row.in_home == "go/pkg/mod";
    if (home != nullptr && !is_in_another) add(row.in_home, join_path(home, row.in_home), true);
  }
  // Java takes the home from the user database, whatever HOME says.
  for (const std::string& other : sandbox::user_homes()) {
    if (home != nullptr && other == home) continue;
    for (const char* name : {".m2", ".gradle"}) add(name, join_path(other, name), false);
  }
  for (const char* name : kChoosingVariables) {
    if (const char* value = std::getenv(name)) found.variables[name] = value;
  }
  return found;
}

std::string without_maven_credentials(std::string_view settings) {
  const std::string text = without_xml_comments(settings);
  const auto copy_of = [](std::string_view in, std::string_view name) {
    const std::vector<std::string_view> found = xml_elements(in, name);
    return found.empty() ? "" : format("<{0}>{1}</{0}>", name, found[0]);
  };
  std::string mirrors;
  // Maven uses a stored artifact only under the id of the mirror that it came from.
  for (const std::string_view mirror : xml_elements(text, "mirror")) {
    const std::vector<std::string_view> urls = xml_elements(mirror, "url");
    std::string url(urls.empty() ? "" : split(trim(urls[0]), '?')[0]);
    const size_t host = url.find("://") + 3;
    if (const size_t at = url.rfind('@'); at != std::string::npos && at >= host) {
      url.erase(host, at + 1 - host);
    }
    mirrors += format("<mirror>{}{}<url>{}</url></mirror>", copy_of(mirror, "id"),
                      copy_of(mirror, "mirrorOf"), url);
  }
  return format("<settings>{}{}<mirrors>{}</mirrors></settings>\n",
                copy_of(text, "localRepository"), copy_of(text, "offline"), mirrors);
}

}  // namespace retake::audit
