#include "replay/redirect/client_settings.h"

#include "base/os/files.h"
#include "base/text.h"

namespace retake::replay {

namespace {
constexpr const char* kNodeRedirectFile = "/redirect.cjs";
}

std::map<std::string, std::string> system_files(std::string_view host_name,
                                                const std::string& certificate) {
  std::map<std::string, std::string> files = {
      // The long time-out is for a loaded machine, where a second query would be the only effect.
      {"/etc/resolv.conf", "nameserver 127.0.0.1\nsearch .\noptions timeout:30\n"},
      {"/etc/hosts", format("127.0.0.1 localhost {}\n::1 localhost\n", host_name)}};
  std::string sources = "hosts: files dns\n";
  const std::string host_sources = read_file("/etc/nsswitch.conf").value_or("");
  for (const std::string_view line : split(host_sources, '\n')) {
    if (!trim(line).starts_with("hosts:")) sources += format("{}\n", line);
  }
  files["/etc/nsswitch.conf"] = sources;
  // The host's authorities stay, because some programs try to mend a bundle that lacks one.
  constexpr const char* kBundle = "/etc/ssl/certs/ca-certificates.crt";
  files[kBundle] = certificate + read_file(kBundle).value_or("");
  std::erase_if(files, [](const auto& file) { return !path_exists(file.first); });
  return files;
}

Result<> trust_authority(const RootFolder& root, const std::string& certificate,
                         Environment& environment) {
  constexpr const char* kFile = "/authority.pem";
  for (const char* const name :
       {"AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO", "CURL_CA_BUNDLE", "DENO_CERT", "GIT_SSL_CAINFO",
        "NODE_EXTRA_CA_CERTS", "PIP_CERT", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"}) {
    environment.emplace(name, root.seen + kFile);
  }
  return write_file(root.host + kFile, certificate, 0444);
}

Result<> use_proxy(const RootFolder& root, int port, const std::set<std::string>& scripted_names,
                   Environment& environment) {
  constexpr const char* kRedirect =
#include "replay/redirect/preload.cjs.inc"
      ;
  std::vector<std::string> direct;
  for (const char* const name : {"127.0.0.1", "localhost", "::1"}) {
    if (!scripted_names.contains(name)) direct.emplace_back(name);
  }
  for (const char* const name : {"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"}) {
    const std::string value =
        name[0] == 'N' ? join(direct, ",") : format("http://127.0.0.1:{}", port);
    environment.emplace(name, value);
    environment.emplace(to_lower(name), value);
  }
  environment["RETAKE_PROXY_PORT"] = std::to_string(port);
  std::string& options = environment["NODE_OPTIONS"];
  options +=
      format(R"({}--require "{}{}")", options.empty() ? "" : " ", root.seen, kNodeRedirectFile);
  return write_file(root.host + kNodeRedirectFile, kRedirect, 0444);
}

Result<> hide_proxy_from_curl(const RootFolder& root, Environment& environment) {
  environment.emplace("CURL_HOME", root.seen);
  return write_file(root.host + "/.curlrc", "suppress-connect-headers\n", 0444);
}

}  // namespace retake::replay
