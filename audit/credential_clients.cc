#include "audit/credential_clients.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"

namespace retake::audit {
namespace {

struct ClientRow {
  std::string_view file;      ///< A part of the credential's path.
  std::string_view programs;  ///< Names, each between spaces.
  std::string_view library;   ///< A part of the path of a file that a client loads.
};

constexpr ClientRow kClientRows[] = {
    {"/.netrc", " wget wget2 go uv ftp git-lfs ", "/libcurl"},
    // Python's HTTP clients import this module just before they use it.
    {"/.netrc", "", "/netrc."},
    {"/.aws/", " aws terraform ", "/botocore/"},
    {"/.aws/", "", "/node_modules/aws-sdk/"},
    {"/.aws/", "", "/shared-ini-file-loader/"},
    {"/.aws/", "", "/software/amazon/awssdk/"},
    {"/.aws/", "", "/aws-sdk-core"},
    {"/.git-credentials", " git git-credential-store ", ""},
    {"/.config/gh/", " gh ", ""},
    {"/.docker/config.json", " docker docker-compose podman buildah skopeo helm ", "/docker/auth."},
    {"/.docker/config.json", "", "/docker/__pycache__/auth."},
    {"/.kube/", " kubectl helm ", "/kube_config."},
    {"/.ssh/", " ssh ", "/paramiko/"},
    {"cargo/credentials", " cargo ", ""},
};

}  // namespace

std::string_view client_mark_of(std::string_view path) {
  for (const ClientRow& row : kClientRows) {
    if (!row.library.empty() && contains(path, row.library)) return row.library;
  }
  return "";
}

bool is_read_by_client(std::string_view path, std::string_view program,
                       const std::set<std::string_view>& marks) {
  return std::any_of(std::begin(kClientRows), std::end(kClientRows), [&](const ClientRow& row) {
    return contains(path, row.file) &&
           (marks.contains(row.library) || contains(row.programs, format(" {} ", program)));
  });
}

bool has_client(std::string_view path) {
  return std::any_of(std::begin(kClientRows), std::end(kClientRows),
                     [&](const ClientRow& row) { return contains(path, row.file); });
}

}  // namespace retake::audit
