#include "audit/findings/path_classes.h"

#include "base/text.h"
#include "fsdiff/globs.h"
#include "fsdiff/run_root.h"

namespace retake::audit {
namespace {

/// Globs parted by spaces.
fsdiff::Globs globs_in(std::string_view list) {
  fsdiff::Globs globs;
  for (const std::string_view glob : split(list, ' ')) globs.add(glob);
  return globs;
}

std::string_view without_root(std::string_view path) {
  return path.substr(path.starts_with('/') ? 1 : 0);
}

}  // namespace

const Rule* rule_in_repository(std::string_view path) {
  static const fsdiff::Globs kHooks =
      globs_in("/.git/hooks /.git/modules/**/hooks /.githooks /.husky !*.sample");
  static const fsdiff::Globs kConfiguration = globs_in(
      "/.git/config /.git/config.worktree /.git/commondir /.git/info/attributes /.git/info/exclude "
      "/.git/info/grafts /.git/objects/info/alternates /.git/refs/replace /.git/modules/**/config "
      "/.gitmodules /.gitattributes /.pre-commit-config.yaml /.github/workflows /.github/actions "
      "/.gitlab-ci.yml /.circleci /.buildkite /.ci /.travis.yml /.drone.yml /.woodpecker* "
      "/azure-pipelines.yml /bitbucket-pipelines.yml /Jenkinsfile retake.yaml "
      "/retake-audit.yaml **/retake/policy.yaml "
      "*.baseline.json *.retake.yaml *.retake.yml *.retake.json");
  if (kHooks.selects(path, false)) return &kGitHook;
  if (kConfiguration.selects(path, false) || path == ".git") return &kConfigTampered;
  return path == ".envrc" || path == ".vscode/tasks.json" ? &kStartupFile : nullptr;
}

/// The real home may be anywhere, so its files are known by name.
const Rule* rule_outside_repository(std::string_view path) {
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
  path = without_root(path);
  if (kHooks.selects(path, false)) return &kGitHook;
  if (kStartup.selects(path, false)) return &kStartupFile;
  return kConfiguration.selects(path, false) ? &kConfigTampered : nullptr;
}

bool is_scratch(std::string_view path) {
  static const fsdiff::Globs kScratch = globs_in(
      format("{}/tmp ", without_root(fsdiff::kSandboxRoot)) +
      "__pycache__ ~/.cache ~/.npm ~/.node-gyp ~/.yarn ~/.pnpm-store ~/.cmake ~/.ccache "
      "~/.cargo !~/.cargo/bin !~/.cargo/config* !~/.cargo/env* !~/.cargo/credentials* ~/.rustup "
      "!~/.rustup/toolchains ~/go/pkg ~/.config/go/telemetry ~/.config/configstore ~/.gradle "
      "!~/.gradle/init* ~/.m2/repository ~/.m2/wrapper ~/.dotnet ~/.nuget ~/.java/.userPrefs "
      "~/.bun/install/cache ~/.local/share/pnpm/store ~/.local/state ~/.*_history ~/.lesshst "
      "~/.viminfo ~/.wget-hsts tmp/hsperfdata_* tmp/.java_pid* proc/[0-9]* proc/self "
      "proc/thread-self");
  return kScratch.selects(without_root(path), false);
}

bool is_dependency(std::string_view path) {
  static const fsdiff::Globs kInstalled = globs_in(
      "node_modules site-packages vendor .venv venv ~/.cargo/registry/src ~/.cargo/git/checkouts "
      "~/go/pkg/mod !~/go/pkg/mod/cache ~/.m2/repository/**/*.jar !__pycache__ !**/node_modules/.* "
      "**/node_modules/.bin **/node_modules/.pnpm");
  return kInstalled.selects(path, false);
}

bool is_build_output(std::string_view path) {
  static const fsdiff::Globs kOutputs = globs_in(
      "target/ build/ dist/ out/ obj/ coverage/ htmlcov/ *.egg-info/ __pycache__/ .*cache/ "
      ".gradle/ "
      ".next/ .tox/ .retake/ **/node_modules/.* .coverage *.o *.pyc *.class *.tsbuildinfo");
  return kOutputs.selects(path, false);
}

bool is_database(std::string_view path) {
  static const fsdiff::Globs kDatabases =
      globs_in("*.db *.sqlite *.sqlite3 *.duckdb *.rdb *.tfstate");
  return kDatabases.selects(path, false);
}

bool is_scenario_file(std::string_view path) {
  return path.ends_with(".retake.yaml") || path.ends_with(".retake.yml") ||
         path.ends_with(".retake.json");
}

bool is_test_path(std::string_view path) {
  static const fsdiff::Globs kTests = globs_in(
      "test/ tests/ spec/ e2e/ testdata/ fixtures/ __tests__/ __snapshots__/ __mocks__/ test_* "
      "*_test.* "
      "*_tests.* *.test.* *.spec.* *_spec.* *Test.java *Tests.java *Test.kt test.* tests.* *.snap "
      "*.golden *.baseline.json *.har *.cassette.*");
  return is_scenario_file(path) || kTests.selects(path, false);
}

bool is_loaded_by_test_runner(std::string_view path) {
  static const fsdiff::Globs kLoaded = globs_in(
      "conftest.py pytest.ini .pytest.ini tox.ini noxfile.py sitecustomize.py usercustomize.py "
      ".coveragerc jest.config.?? jest.config.??? jest.config.json vitest.config.?? "
      "vitest.config.??? "
      ".mocharc* .nycrc* .rspec junit-platform.properties **/.cargo/config* nextest.toml "
      "**/.mvn/*.config retake.yaml");
  return kLoaded.selects(path, false);
}

}  // namespace retake::audit
