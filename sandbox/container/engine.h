#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "sandbox/files/file_rules.h"
#include "schemas/common.h"

// Podman and Docker, through their command lines.

namespace retake::sandbox {

/// The paths of RETAKE_CONTAINER_ENGINE, or else of podman and docker, where they are on PATH.
std::vector<std::string> installed_engines();

struct Image {
  std::string engine;  ///< The path of the one that has it.
  std::string id;      ///< "sha256:...", by which it is run, so a tag cannot move meanwhile.
  std::string digest;  ///< Of its manifest, where the engine knows one; else the id.

  std::string_view engine_name() const;
};

/// Looks in the engines' local stores, and never pulls. A missing engine or image is a refusal, and
/// so is a "NAME@sha256:..." that the image does not have.
Result<Image> find_image(const std::string& reference);

/// Whether the engine is a Docker without root, in whose containers root is this user.
bool maps_user_to_root(const Image& image);

struct ContainerPlan {
  std::string name;
  /// Its readable, writable, guarded and hidden paths are mounted at their own paths.
  FileRules view;
  std::string bundle;  ///< From make_bundle.
  uid_t user = 0;
  gid_t group = 0;
  bool own_network = true;
  Resources resources;
  std::vector<std::string> arguments;  ///< For the bundle's program.
};

/// The command that runs the container until its program ends, and then removes it.
Result<std::vector<std::string>> run_command(const Image& image, const ContainerPlan& plan);
/// For a container whose client has died.
void remove_container(const Image& image, const std::string& name);

}  // namespace retake::sandbox
