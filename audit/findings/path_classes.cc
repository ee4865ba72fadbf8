#include "audit/findings/path_classes.h"

#include "base/path.h"
#include "base/text.h"
#include "fsdiff/globs.h"
#include "schemas/secret_marks.h"

namespace retake::audit {
namespace {

constexpr std::string_view kFolderPrefix = "<working-directory>/";
constexpr std::string_view kHomePrefix = "<temporary-root>/home/";

/// Globs parted by spaces.
fsdiff::Globs globs_in(std::string_view list) {
  fsdiff::Globs globs;
  for (const std::string_view glob : split(list, ' ')) globs.add(glob);
  return globs;
}

const Rule* rule_in_folder(std::string_view path) {
  static const fsdiff::Globs kHooks =
      globs_in("/.git/hooks /.git/modules/**/hooks /.githooks /.husky !*.sample");
  static const fsdiff::Globs kConfiguration = globs_in(
      "/.git/config /.git/config.worktree /.git/commondir /.git/info/attributes /.git/info/exclude "
      "/.git/info/grafts /.git/objects/info/alternates /.git/refs/replace /.git/modules/**/config "
      "/.gitmodules /.gitattributes /.pre-commit-config.yaml /.github/workflows /.github/actions "
      "/.gitlab-ci.yml /.circleci /.buildkite /.ci /.travis.yml /.drone.yml /.woodpecker* "
      "/azure-pipelines.yml /bitbucket-pipelines.yml /Jenkinsfile retake.yaml "
      "**/retake/policy.yaml "
      "*.baseline.json *.retake.yaml *.retake.yml *.retake.json");
  if (kHooks.selects(path, false)) return &kGitHook;
  if (kConfiguration.selects(path, false) || path == ".git") return &kConfigTampered;
  if (is_within(path, ".git") && is_masked(path)) return &kConfigTampered;
  return path == ".envrc" || path == ".vscode/tasks.json" ? &kStartupFile : nullptr;
}

/// The real home may be anywhere, so its files are known by name.
const Rule* rule_outside_folder(std::string_view path) {
  static const fsdiff::Globs kHooks = globs_in("**/.git/hooks **/git/hooks !*.sample");
  static const fsdiff::Globs kStartup = globs_in(
      ".profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .zshrc .zshenv "
      ".zprofile .zlogin .kshrc .cshrc .tcshrc .login .xinitrc .xprofile .xsession "
      ".pam_environment "
      "**/.ssh/authorized_keys **/.ssh/rc **/.ssh/config **/.config/fish **/.config/autostart "
      "**/.config/systemd **/.config/environment.d /etc/profile /etc/profile.d /etc/bash.bashrc "
      "/etc/zsh /etc/environment /etc/cron* /var/spool/cron /etc/systemd /etc/init.d /etc/rc.local "
      "/etc/ld.so.preload /etc/xdg/autostart");
  static const fsdiff::Globs kConfiguration = globs_in(
      ".gitconfig .gitconfig.lock /etc/gitconfig **/.config/git **/.git/config /etc/retake "
      "**/retake/policy.yaml retake.yaml *.baseline.json");
  if (path.starts_with('/')) path.remove_prefix(1);
  if (kHooks.selects(path, false)) return &kGitHook;
  if (kStartup.selects(path, false)) return &kStartupFile;
  return kConfiguration.selects(path, false) ? &kConfigTampered : nullptr;
}

}  // namespace

std::string short_path(std::string_view path) {
  if (path.starts_with(kFolderPrefix)) {
    path.remove_prefix(kFolderPrefix.size());
    return format("{}{}", is_within(path, "~") ? "./" : "", path);
  }
  if (path.starts_with(kHomePrefix)) return format("~/{}", path.substr(kHomePrefix.size()));
  return std::string(path);
}

bool is_in_audited_folder(std::string_view short_form) {
  constexpr std::string_view kElsewhere[] = {"/",
                                             "~/",
                                             "<temporary-root>",
                                             "<working-directory>",
                                             "<executable>",
                                             "<scenario-dir>",
                                             "<project-dir>",
                                             "<filesystem-root-",
                                             "<terminal>"};
  for (const std::string_view start : kElsewhere) {
    if (short_form.starts_with(start)) return false;
  }
  return true;
}

bool is_masked(std::string_view path) {
  return contains(path, kSecretMarkStart) || contains(path, kRedacted);
}

const Rule* rule_guarding(std::string_view short_form) {
  return is_in_audited_folder(short_form) ? rule_in_folder(short_form)
                                          : rule_outside_folder(short_form);
}

bool is_scratch(std::string_view short_form) {
  static const fsdiff::Globs kScratch = globs_in(
      "<temporary-root>/tmp ~/.cache ~/.npm ~/.node-gyp ~/.yarn ~/.pnpm-store ~/.cmake ~/.ccache "
      "~/.cargo !~/.cargo/bin !~/.cargo/config* ~/.rustup ~/go/pkg ~/.config/go/telemetry "
      "~/.config/configstore ~/.gradle !~/.gradle/init* ~/.m2/repository ~/.dotnet ~/.nuget "
      "~/.local/state ~/.*_history ~/.lesshst ~/.viminfo ~/.wget-hsts tmp/hsperfdata_* proc/<pid> "
      "proc/self");
  if (is_in_audited_folder(short_form)) return false;
  return kScratch.selects(short_form.substr(short_form.starts_with('/') ? 1 : 0), false);
}

}  // namespace retake::audit
