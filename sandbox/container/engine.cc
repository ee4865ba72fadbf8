#include "sandbox/container/engine.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/json.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/container/bundle.h"
#include "sandbox/container/engine_process.h"

namespace retake::sandbox {
namespace {

using CommandWords = std::vector<std::string>;

constexpr Nanos kEnginePatience = 60 * kSecond;
/// The engine's limits hold for retake's worker as well, and stand behind the worker's own, which
/// can say which limit was passed.
constexpr std::int64_t kWorkerMemoryMb = 256;
constexpr std::int64_t kWorkspaceMb = 1024;
constexpr std::int64_t kMostContainerTasks = 4096;

/// `docker` may be podman under another name.
bool is_podman(const std::string& engine) {
  return contains(base_name(real_path(engine).value_or(engine)), "podman");
}

CommandWords engine_words(const std::string& engine, const CommandWords& rest) {
  CommandWords words{engine};
  // Podman's usual runtime, crun, refuses a host that has both versions of cgroups mounted.
  if (is_podman(engine) && is_folder("/sys/fs/cgroup/unified")) {
    const std::string runc = find_executable("runc", "/usr/bin:/usr/sbin:/usr/local/sbin");
    if (!runc.empty()) words.insert(words.end(), {"--runtime", runc});
  }
  words.insert(words.end(), rest.begin(), rest.end());
  return words;
}

std::string with_algorithm(const std::string& digest) {
  return contains(digest, ":") ? digest : "sha256:" + digest;
}

/// The id, and then every digest that the engine has for the image.
Result<CommandWords> inspect_image(const std::string& engine, const std::string& reference) {
  RETAKE_ASSIGN(
      const EngineAnswer answer,
      call_engine({engine_words(engine, {"image", "inspect", reference}), "", kEnginePatience}));
  const Json list = parse_json(answer.output).value_or(Json());
  if (answer.code != 0 || list.items().empty() || list.items()[0]["Id"].text().empty()) {
    return fail(Status::kRefused, "{} says: {}", base_name(engine),
                printable(split(trim(answer.error_output), '\n').back()));
  }
  const Json& image = list.items()[0];
  CommandWords digests{with_algorithm(image["Id"].text())};
  if (!image["Digest"].text().empty()) digests.push_back(image["Digest"].text());
  for (const Json& name : image["RepoDigests"].items()) {
    digests.push_back(name.text().substr(name.text().find('@') + 1));
  }
  return digests;
}

Result<> add_mount(const std::string& source, const std::string& target, bool writable,
                   CommandWords& words) {
  if ((source + target).find_first_of(",\"\n") != std::string::npos) {
    return fail(Status::kRefused, "a container cannot show {}: its name has a comma or a quote",
                printable(source));
  }
  words.push_back(format("--mount=type=bind,source={},target={}{}", source, target,
                         writable ? "" : ",readonly"));
  return {};
}

Result<> add_mounts(const ContainerPlan& plan, CommandWords& words) {
  const FileRules& view = plan.view;
  std::map<std::string, bool> shown;
  for (const std::string& path : view.readable) {
    const bool is_covered =
        is_within_any(path, view.writable) || is_within_any(parent_path(path), view.readable);
    if (!is_covered) shown[path] = false;
  }
  for (const std::string& path : view.writable) shown[path] = true;
  for (const std::string& path : view.guarded) {
    if (is_within_any(path, view.writable)) shown[path] = false;
  }
  for (const auto& [path, writable] : shown) {
    if (path == "/" || path == "/tmp") {
      return fail(Status::kRefused, "a container cannot show the host's whole {}", path);
    }
    if (!view.hidden.contains(path)) RETAKE_TRY(add_mount(path, path, writable, words));
  }
  for (const std::string& path : view.hidden) {
    const bool is_shown = is_within_any(path, view.readable) || is_within_any(path, view.writable);
    if (!is_shown || is_within_any(parent_path(path), view.hidden)) continue;
    RETAKE_TRY(add_mount(join_path(plan.bundle, is_folder(path) ? kClosedFolder : kClosedFile),
                         path, false, words));
  }
  return add_mount(plan.bundle, std::string(kBundleFolder), false, words);
}

void add_engine_limits(const Resources& limits, CommandWords& words) {
  words.push_back(format("--tmpfs=/tmp:rw,exec,nosuid,nodev,mode=1777,size={}m",
                         kWorkspaceMb + limits.tmp_mb.value_or(0)));
  if (limits.memory_mb) {
    words.push_back(format("--memory={}m", *limits.memory_mb + kWorkerMemoryMb));
  }
  if (limits.cpu_percent) {
    const std::int64_t percent =
        std::min(*limits.cpu_percent, ::sysconf(_SC_NPROCESSORS_ONLN) * 100);
    words.push_back(format("--cpus={}.{:02}", percent / 100, percent % 100));
  }
  words.push_back(format("--pids-limit={}", kMostContainerTasks + limits.processes.value_or(0)));
  // An engine's own defaults are higher than one that is itself confined may set.
  for (const auto& [name, resource] :
       {std::pair("nofile", RLIMIT_NOFILE), {"nproc", RLIMIT_NPROC}}) {
    rlimit ours{};
    ::getrlimit(resource, &ours);
    constexpr rlim_t kMost = 32768;
    words.push_back(format("--ulimit={}={}:{}", name, std::min(ours.rlim_cur, kMost),
                           std::min(ours.rlim_max, kMost)));
  }
}

}  // namespace

std::vector<std::string> installed_engines() {
  const char* path = std::getenv("PATH");
  const char* chosen = std::getenv("RETAKE_CONTAINER_ENGINE");
  const bool is_chosen = chosen != nullptr && *chosen != '\0';
  std::vector<std::string> found;
  for (const std::string& name :
       is_chosen ? CommandWords{chosen} : CommandWords{"podman", "docker"}) {
    const std::string file = contains(name, "/") ? name : find_executable(name, path ? path : "");
    if (::access(file.c_str(), X_OK) == 0) found.push_back(file);
  }
  return found;
}

std::string_view Image::engine_name() const { return base_name(engine); }

Result<Image> find_image(const std::string& reference) {
  if (reference.starts_with('-')) {
    return fail(Status::kBadInput, "sandbox.image: {} is no image's name", printable(reference));
  }
  const size_t at = reference.find('@');
  const std::string pin = at == std::string::npos ? "" : reference.substr(at + 1);
  std::vector<std::string> reasons;
  for (const std::string& engine : installed_engines()) {
    auto digests = inspect_image(engine, reference);
    // An image that was built or loaded here may be known by its name and its id alone.
    if (!digests && !pin.empty()) digests = inspect_image(engine, reference.substr(0, at));
    if (!digests) {
      reasons.push_back(digests.error().message);
      continue;
    }
    const std::string& digest = digests->at(digests->size() > 1 ? 1 : 0);
    if (!pin.empty() && std::count(digests->begin(), digests->end(), pin) == 0) {
      return fail(Status::kRefused, "sandbox.image pins the digest {}, but {} has {}",
                  printable(pin), printable(reference.substr(0, at)), printable(digest));
    }
    return Image{engine, digests->front(), pin.empty() ? digest : pin};
  }
  if (reasons.empty()) {
    return fail(Status::kRefused, "sandbox.image needs podman or docker, and neither is on PATH");
  }
  return fail(Status::kRefused, "the image {} is not on this host, and retake never pulls one ({})",
              printable(reference), join(reasons, "; "));
}

bool maps_user_to_root(const Image& image) {
  if (is_podman(image.engine)) return false;
  const auto answer = call_engine(
      {{image.engine, "info", "--format", "{{json .SecurityOptions}}"}, "", kEnginePatience});
  const Json options = parse_json(answer ? answer->output : "").value_or(Json());
  return std::any_of(options.items().begin(), options.items().end(),
                     [](const Json& option) { return option.text() == "name=rootless"; });
}

Result<CommandWords> run_command(const Image& image, const ContainerPlan& plan) {
  CommandWords words = engine_words(
      image.engine,
      {"run", "--rm", "--interactive", "--pull=never", "--name=" + plan.name, "--read-only",
       "--cap-drop=ALL", "--security-opt=no-new-privileges", "--security-opt=label=disable",
       plan.own_network ? "--network=none" : "--network=host", "--hostname=localhost",
       "--log-driver=none", "--no-healthcheck", "--workdir=/",
       format("--user={}:{}", plan.user, plan.group),
       format("--entrypoint={}/{}", kBundleFolder, kBundleProgram)});
  if (is_podman(image.engine)) {
    words.insert(words.end(),
                 {"--read-only-tmpfs=false", "--image-volume=ignore", "--http-proxy=false"});
    if (::geteuid() != 0) words.emplace_back("--userns=keep-id");
  }
  add_engine_limits(plan.resources, words);
  RETAKE_TRY(add_mounts(plan, words));
  words.push_back(image.id);
  words.insert(words.end(), plan.arguments.begin(), plan.arguments.end());
  return words;
}

void remove_container(const Image& image, const std::string& name) {
  (void)call_engine({engine_words(image.engine, {"rm", "--force", name}), "", kEnginePatience});
}

}  // namespace retake::sandbox
