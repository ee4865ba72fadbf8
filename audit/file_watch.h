#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "audit/repository.h"
#include "audit/view/view.h"
#include "process/trace/file_calls.h"

namespace retake::audit {

/// What only the order of a run's calls on files can tell. Paths are absolute and not normalized.
struct FileHistory {
  using Command = process::trace::SharedCommand;
  struct Refusal {
    int error = 0;
    Command command;
  };

  /// Files that were at some time not as before the run, with the command that changed them.
  std::map<std::string, Command> altered;
  /// Changes that the view refused and the real folder would have taken.
  std::map<std::string, Refusal> refused_by_view;
  /// Credential files that were opened by nothing but their own well-known clients.
  std::map<std::string, bool> only_parsed;
  /// The names that were made in the way of mkstemp and mkdtemp.
  std::set<std::string, std::less<>> temporary_names;
};

/// Listens to a run's calls on files. The view and the repository must outlive it.
class FileWatch {
 public:
  FileWatch(const View& view, Repository& repository);

  void listen_to(process::trace::FileCalls& calls);
  const FileHistory& history() const { return history_; }

 private:
  using Call = process::trace::Call;
  using FileCall = process::trace::FileCall;
  struct Written {
    FileHistory::Command command;
    std::string original;
    bool may_be_absent =
        false;  ///< Tools remove and remake such a file in the course of their work.
    std::uint64_t reads_before = 0;
  };

  void on_call(Call& call, const FileCall& file);
  void note_read(const Call& call, const FileCall& file);
  void note_result(const process::trace::CallReturn& outcome, const FileCall& file);
  void note_written(const process::trace::TracedThread& thread, const std::string& path);
  void check(const Call& call, const std::string& path, bool is_made_anew);
  bool is_fault_of_view(const FileCall& file, const std::string& path, int error) const;

  const View& view_;
  Repository& repository_;
  FileHistory history_;
  /// Files from before the run that may have changed, and have not yet been seen to.
  std::map<std::string, Written> written_;
  std::map<FileHistory::Command, std::set<std::string_view>> client_marks_;
  /// The new name of each folder that the view would not rename, to its old one.
  std::map<std::string, std::string> unfinished_moves_;
  std::uint64_t reads_ = 0;
};

}  // namespace retake::audit
