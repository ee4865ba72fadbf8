#include "capture/tracing/lookups.h"

#include <sys/utsname.h>

#include <algorithm>

#include "base/os/files.h"
#include "base/text.h"
#include "replay/redirect/dns.h"

namespace retake::capture {

HostResolver::HostResolver(std::string_view settings, std::string_view host_name)
    : host_name_(to_lower(host_name)) {
  const std::string spaced = replace_all(to_lower(settings), "\t", " ");
  for (const std::string_view line : split(spaced, '\n')) {
    auto words = split(trim(line), ' ');
    std::erase(words, "");
    if (words.size() < 2) continue;
    if (words[0] == "nameserver") servers_.emplace(words[1].substr(0, words[1].find('%')));
    if (words[0] == "search" || words[0] == "domain")
      search_list_.assign(words.begin() + 1, words.end());
  }
  if (servers_.empty()) servers_ = {"127.0.0.1", "::1"};
  if (const size_t dot = host_name_.find('.'); search_list_.empty() && dot != std::string::npos) {
    search_list_.push_back(host_name_.substr(dot + 1));
  }
  for (std::string& domain : search_list_) {
    if (domain.ends_with('.')) domain.pop_back();
  }
  std::sort(search_list_.begin(), search_list_.end(),
            [](const std::string& a, const std::string& b) { return a.size() > b.size(); });
}

HostResolver HostResolver::of_this_host() {
  utsname system{};
  ::uname(&system);
  return {read_file("/etc/resolv.conf").value_or(""), system.nodename};
}

std::optional<std::string> HostResolver::name_in(std::string_view query) const {
  auto answer = replay::answer_query(query);
  if (!answer || !answer->is_for_address || answer->name == host_name_) return std::nullopt;
  std::string& name = answer->name;
  const auto added =
      std::find_if(search_list_.begin(), search_list_.end(),
                   [&](const std::string& domain) { return name.ends_with("." + domain); });
  if (added != search_list_.end()) name.resize(name.size() - added->size() - 1);
  if (name == "localhost" || name == host_name_) return std::nullopt;
  return std::move(name);
}

}  // namespace retake::capture
