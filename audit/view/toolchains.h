#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace retake::audit {

/// The compilers, packages and caches that the user has installed outside the system's folders.
struct Toolchains {
  struct Folder {
    std::string name;     ///< Where it usually is, such as "~/.cargo".
    std::string path;     ///< Where it really is.
    bool linked = false;  ///< The run's HOME gets a link to it, at `name`.
  };
  std::vector<Folder> folders;
  /// Those of retake's variables that say where the tools are, such as CARGO_HOME.
  std::map<std::string, std::string> variables;
};

Toolchains find_toolchains();

/// Maven's settings.xml with only what says where its artifacts are, and so with no password.
std::string without_maven_credentials(std::string_view settings);

}  // namespace retake::audit
