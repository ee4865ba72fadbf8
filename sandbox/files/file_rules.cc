#include "sandbox/files/file_rules.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <vector>

#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"

namespace retake::sandbox {
namespace {

constexpr int kMostLinksFollowed = 40;

constexpr const char* kHomeCredentials[] = {
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".oci",
    ".docker/config.json",
    ".netrc",
    ".git-credentials",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".my.cnf",
    ".s3cfg",
    ".boto",
    ".vault-token",
    ".password-store",
    ".Xauthority",
    ".bash_history",
    ".zsh_history",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".gem/credentials",
    ".m2/settings.xml",
    ".m2/settings-security.xml",
    ".gradle/gradle.properties",
    ".terraform.d/credentials.tfrc.json",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".mozilla",
    ".config/gh",
    ".config/hub",
    ".config/glab-cli",
    ".config/gcloud",
    ".config/git/credentials",
    ".config/containers/auth.json",
    ".config/rclone",
    ".config/sops",
    ".config/op",
    ".config/google-chrome",
    ".config/chromium",
    ".local/share/keyrings",
};

/// In a folder that a variable can move out of the home.
constexpr std::pair<const char*, const char*> kMovedCredentials[] = {
    {"CARGO_HOME", "credentials"},
    {"CARGO_HOME", "credentials.toml"},
    {"GRADLE_USER_HOME", "gradle.properties"},
};

/// Root keeps these open by owning them, with or without capabilities.
constexpr const char* kRootCredentials[] = {
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/ssl/private",
    "/etc/ssh/ssh_host_rsa_key",
    "/etc/ssh/ssh_host_ecdsa_key",
    "/etc/ssh/ssh_host_ed25519_key",
};

void add_if_present(const std::string& path, std::set<std::string>& paths) {
  struct stat info {};
  // A history file that links to /dev/null must not take the device with it.
  if (::stat(path.c_str(), &info) != 0 || S_ISCHR(info.st_mode)) return;
  if (auto real = real_path(path)) paths.insert(std::move(*real));
}

/// From the file, because getpwuid loads modules and may ask a server, on every run.
std::string home_in_passwd() {
  const std::string text = read_file("/etc/passwd").value_or("");
  const std::string uid = std::to_string(::geteuid());
  for (const std::string_view line : split(text, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() >= 6 && fields[2] == uid) return std::string(fields[5]);
  }
  return "";
}

}  // namespace

bool FileRules::hides(const std::string& path) const {
  if (hidden.contains(path)) return true;
  const bool named =
      readable.contains(path) || writable.contains(path) || throwaway.folders.contains(path);
  return !named && path != "/" && hides(parent_path(path));
}

bool is_within_any(const std::string& path, const std::set<std::string>& folders) {
  return std::any_of(folders.begin(), folders.end(),
                     [&](const std::string& folder) { return is_within(path, folder); });
}

bool holds_any(const std::string& folder, const std::set<std::string>& paths) {
  return std::any_of(paths.begin(), paths.end(),
                     [&](const std::string& path) { return is_within(path, folder); });
}

ResolvedPath follow_path(const std::string& path,
                         const std::function<std::string(const std::string&)>& reach) {
  ResolvedPath trail{"/"};
  std::vector<std::string> left;
  const auto push_names = [&](std::string_view text) {
    const auto names = split(text, '/');
    left.insert(left.end(), names.rbegin(), names.rend());
  };
  push_names(path);
  for (int followed = 0; !left.empty();) {
    const std::string name = std::move(left.back());
    left.pop_back();
    if (name.empty() || name == ".") continue;
    std::string next = name == ".." ? parent_path(trail.real) : join_path(trail.real, name);
    char target[PATH_MAX];
    const ssize_t size = ::readlink((reach ? reach(next) : next).c_str(), target, sizeof target);
    if (size <= 0 || ++followed > kMostLinksFollowed) {
      trail.exists = trail.exists && size < 0 && errno == EINVAL;
      trail.real = std::move(next);
      continue;
    }
    push_names(trail.links[next] = std::string(target, static_cast<size_t>(size)));
    if (target[0] == '/') trail.real = "/";
  }
  return trail;
}

std::set<std::string> user_homes() {
  std::set<std::string> homes{home_in_passwd()};
  if (const char* home = std::getenv("HOME")) homes.insert(home);
  std::erase_if(homes, [](const std::string& home) { return !home.starts_with('/'); });
  return homes;
}

std::set<std::string> credential_paths() {
  std::set<std::string> paths;
  for (const std::string& home : user_homes()) {
    if (!is_folder(home)) continue;
    for (const char* name : kHomeCredentials) add_if_present(join_path(home, name), paths);
  }
  for (const auto& [variable, name] : kMovedCredentials) {
    if (const char* folder = std::getenv(variable)) add_if_present(join_path(folder, name), paths);
  }
  add_if_present("/run/secrets", paths);
  if (::geteuid() == 0) {
    for (const char* path : kRootCredentials) add_if_present(path, paths);
  }
  return paths;
}

std::vector<std::string> credential_places() {
  std::vector<std::string> places(std::begin(kRootCredentials), std::end(kRootCredentials));
  places.emplace_back("/run/secrets");
  for (const std::string& home : user_homes()) {
    for (const char* name : kHomeCredentials) places.push_back(join_path(home, name));
  }
  return places;
}

std::set<std::string> bound_socket_paths() {
  const std::string table = read_file("/proc/self/net/unix").value_or("");
  std::set<std::string_view> names;
  for (const std::string_view row : split(table, '\n')) {
    if (const size_t at = row.find(" /"); at != std::string_view::npos) {
      names.insert(row.substr(at + 1));
    }
  }
  // A container engine's socket is often mounted in from another network namespace.
  names.insert({"/run/docker.sock", "/run/podman/podman.sock"});

  std::set<std::string> paths;
  for (const std::string_view name : names) {
    const auto real = real_path(std::string(name));
    struct stat info {};
    if (real && ::stat(real->c_str(), &info) == 0 && S_ISSOCK(info.st_mode)) paths.insert(*real);
  }
  return paths;
}

}  // namespace retake::sandbox
