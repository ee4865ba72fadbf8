#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace retake::capture {

/// Reads names from the queries of a run that uses the host's resolver settings.
class HostResolver {
 public:
  /// From the text of /etc/resolv.conf.
  HostResolver(std::string_view settings, std::string_view host_name);
  static HostResolver of_this_host();

  bool is_server(const std::string& address) const { return servers_.contains(address); }
  /// The name that the program asked for, without what the host's search list added. Nothing where
  /// the query is for no address, or for the host itself.
  std::optional<std::string> name_in(std::string_view query) const;

 private:
  std::set<std::string> servers_;
  std::vector<std::string> search_list_;
  std::string host_name_;
};

}  // namespace retake::capture
