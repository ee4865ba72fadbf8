#include "replay/redirect/client_settings.h"

#include <openssl/sha.h>

#include "base/encoding.h"
#include "base/os/files.h"
#include "base/path.h"
#include "base/text.h"

namespace retake::replay {

namespace {

constexpr const char* kNodeRedirectFile = "/redirect.cjs";
/// Debian's, RHEL's, SUSE's and Alpine's. Several are links to another.
constexpr const char* kPemBundles[] = {"/etc/ssl/certs/ca-certificates.crt",
                                       "/etc/pki/tls/certs/ca-bundle.crt",
                                       "/etc/pki/tls/cert.pem",
                                       "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                                       "/etc/pki/tls/certs/ca-bundle.trust.crt",
                                       "/etc/ssl/ca-bundle.pem",
                                       "/etc/ssl/cert.pem"};
constexpr const char* kJavaTrustStores[] = {"/etc/ssl/certs/java/cacerts", "/etc/pki/java/cacerts",
                                            "/var/lib/ca-certificates/java-cacerts"};

/// A Java key store (JKS) that trusts one certificate, with the usual password.
std::string java_trust_store(const std::string& certificate) {
  std::string base64;
  for (const std::string_view line : split(certificate, '\n')) {
    if (!line.starts_with('-')) base64 += line;
  }
  std::string store;
  const auto add_number = [&](std::uint64_t number, int bytes) {
    while (bytes-- > 0) store += static_cast<char>(number >> (8 * bytes));
  };
  const auto add_bytes = [&](std::string_view bytes, int size_bytes) {
    add_number(bytes.size(), size_bytes);
    store += bytes;
  };
  constexpr int kTrustedCertificate = 2;
  add_number(0xFEEDFEED, 4);
  add_number(2, 4);  // The format's version.
  add_number(1, 4);  // The number of entries.
  add_number(kTrustedCertificate, 4);
  add_bytes("retake", 2);
  add_number(0, 8);  // When it was added.
  add_bytes("X.509", 2);
  add_bytes(from_base64(base64).value_or(""), 4);

  std::string checked;
  for (const char c : std::string_view("changeit")) checked += {'\0', c};
  checked += "Mighty Aphrodite" + store;
  unsigned char digest[SHA_DIGEST_LENGTH];
  SHA1(reinterpret_cast<const unsigned char*>(checked.data()), checked.size(), digest);
  return store.append(digest, digest + sizeof digest);
}

}  // namespace

std::map<std::string, std::string> resolver_files() {
  // The long time-out is for a loaded machine, where a second query would be the only effect.
  return {{"/etc/resolv.conf", "nameserver 127.0.0.1\nsearch .\noptions timeout:30\n"}};
}

std::map<std::string, std::string> system_files(std::string_view host_name,
                                                const std::string& certificate,
                                                const std::vector<std::string>& java_homes) {
  std::map<std::string, std::string> files = resolver_files();
  files["/etc/hosts"] = format("127.0.0.1 localhost {}\n::1 localhost\n", host_name);
  std::string sources = "hosts: files dns\n";
  const std::string host_sources = read_file("/etc/nsswitch.conf").value_or("");
  for (const std::string_view line : split(host_sources, '\n')) {
    if (!trim(line).starts_with("hosts:")) sources += format("{}\n", line);
  }
  files["/etc/nsswitch.conf"] = sources;
  std::erase_if(files, [](const auto& file) { return !path_exists(file.first); });

  // The host's authorities stay, because some programs try to mend a bundle that lacks one.
  for (const char* const bundle : kPemBundles) {
    const Result<std::string> path = real_path(bundle);
    if (path && !files.contains(*path)) files[*path] = certificate + read_file(*path).value_or("");
  }
  std::vector<std::string> stores(std::begin(kJavaTrustStores), std::end(kJavaTrustStores));
  for (const std::string& home : java_homes) stores.push_back(home + "/lib/security/cacerts");
  const std::string trusted = java_trust_store(certificate);
  for (const std::string& store : stores) {
    if (const Result<std::string> path = real_path(store)) files[*path] = trusted;
  }
  return files;
}

Result<> point_java_at_proxy(const RootFolder& root, const std::string& certificate, int port,
                             Environment& environment) {
  constexpr const char* kFile = "/authority.jks";
  std::string& options = environment["JAVA_TOOL_OPTIONS"];
  options = format(
      "-Djavax.net.ssl.trustStore={0}{1} -Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={2} "
      "-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort={2}{3}{4}",
      root.seen, kFile, port, options.empty() ? "" : " ", options);
  return write_file(root.host + kFile, java_trust_store(certificate), 0444);
}

Result<> trust_authority(const RootFolder& root, const std::string& certificate,
                         Environment& environment) {
  constexpr const char* kFile = "/authority.pem";
  for (const char* const name :
       {"AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO", "CURL_CA_BUNDLE", "DENO_CERT", "GIT_SSL_CAINFO",
        "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "REQUESTS_CA_BUNDLE",
        "SSL_CERT_FILE"}) {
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
