#include "audit/file_watch.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "audit/change/names.h"
#include "audit/credential_clients.h"
#include "audit/findings/path_classes.h"
#include "audit/plain_file.h"
#include "base/path.h"
#include "base/text.h"
#include "process/trace/record/access_log.h"

namespace retake::audit {
namespace {

using process::trace::FileCall;
using FileAction = FileCall::Action;

bool creates_file(const FileCall& file) {
  return file.action == FileAction::kOpen && (file.flags & O_CREAT) != 0;
}

bool makes_temporary_name(const FileCall& file) {
  const bool is_folder = file.action == FileAction::kMakeFolder;
  if (!is_folder && !(creates_file(file) && (file.flags & O_EXCL) != 0)) return false;
  const std::string_view name = base_name(file.path);
  return (name.size() >= 6 && file.mode == (is_folder ? 0700U : 0600U)) ||
         (!is_folder && shape_of(name, {}) != name);
}

}  // namespace

FileWatch::FileWatch(const View& view, Repository& repository)
    : view_(view), repository_(repository) {
  // The tracer waits for every child, so git cannot be asked while it runs.
  repository_.tracked();
}

void FileWatch::listen_to(process::trace::FileCalls& calls) {
  calls.listen(process::trace::FileCalls::kChanges | process::trace::FileCalls::kReads,
               [this](Call& call, const FileCall& file) { on_call(call, file); });
}

/// A file is looked at just before it is read or changed again: an edit has had its effect by then,
/// and has not yet been undone.
void FileWatch::on_call(Call& call, const FileCall& file) {
  const bool only_appends = file.opens_for_writing() && !file.opens_for_reading() &&
                            (file.flags & (O_APPEND | O_TRUNC)) == O_APPEND;
  // The other calls on a descriptor are a part of writing the file.
  if (!only_appends && !file.written.empty()) {
    check(call, file.path, creates_file(file) || file.action == FileAction::kMakeNode);
  }
  check(call, file.to, false);
  if (file.opens_for_reading()) note_read(call, file);
  if (file.action == FileAction::kOpen && !file.opens_for_writing()) return;
  call.then([this, file](process::trace::CallReturn& outcome) { note_result(outcome, file); });
}

void FileWatch::check(const Call& call, const std::string& path, bool is_made_anew) {
  const auto found = written_.find(path);
  if (found == written_.end()) return;
  const Written& written = found->second;
  const std::string now = call.thread.proc_path("root") + path;
  if (!status_of(now)) {
    // Git and `install` replace a file by removing it first.
    if (written.may_be_absent || (is_made_anew && written.reads_before == reads_)) return;
  } else if (is_same_file(written.original, now)) {
    return;
  }
  history_.altered.emplace(path, written.command);
  written_.erase(found);
}

void FileWatch::note_read(const Call& call, const FileCall& file) {
  if (!creates_file(file)) ++reads_;
  const FileHistory::Command& command = call.thread.process->command;
  if (!command) return;
  if (const std::string_view mark = client_mark_of(file.path); !mark.empty()) {
    client_marks_[command].insert(mark);
  }
  if (!has_client(file.path)) return;
  // A client that is told to read the file does more than look for its credentials.
  const std::string_view name = base_name(file.path);
  const bool is_named = std::any_of(command->begin(), command->end(), [&](const std::string& word) {
    return word.ends_with(format("/{}", name));
  });
  const std::string program = link_target_of(call.thread.proc_path("exe"));
  const bool parses =
      !is_named && is_read_by_client(file.path, base_name(program), client_marks_[command]);
  history_.only_parsed.emplace(file.path, true).first->second &= parses;
}

void FileWatch::note_result(const process::trace::CallReturn& outcome, const FileCall& file) {
  const std::string& subject = file.action == FileAction::kLink ? file.to : file.path;
  if (outcome.result < 0 && !outcome.died) {
    const int error = static_cast<int>(-outcome.result);
    if (!is_fault_of_view(file, subject, error)) return;
    history_.refused_by_view.emplace(subject,
                                     FileHistory::Refusal{error, outcome.thread.process->command});
    if (error == EXDEV) unfinished_moves_[file.to] = file.path;
    return;
  }
  if (makes_temporary_name(file) &&
      history_.temporary_names.size() < process::trace::AccessLog::kCeiling) {
    history_.temporary_names.emplace(base_name(file.path));
  }
  // `mv` and package managers copy a folder that they cannot rename.
  if (const auto move = unfinished_moves_.find(file.path); move != unfinished_moves_.end()) {
    history_.refused_by_view.erase(move->second);
    unfinished_moves_.erase(move);
  }
  if (file.action == FileAction::kSetTimes) return;
  note_written(outcome.thread, file.path);
  note_written(outcome.thread, file.to);
}

void FileWatch::note_written(const process::trace::TracedThread& thread, const std::string& path) {
  if (path.empty() || !view_.covers(path) || history_.altered.contains(path)) return;
  std::string original = view_.original(path);
  const auto status = status_of(original);
  if (!status || S_ISDIR(status->st_mode)) return;
  const Place place = view_.place_of(path);
  const bool is_ref = place.path == ".git/HEAD" || is_within(place.path, ".git/refs/heads");
  const bool matters = place.area == Place::Area::kTree && repository_.cares_about(place.path);
  if (!matters && !is_ref && !is_dependency(place.path)) return;
  written_[path] = {thread.process->command, std::move(original), !matters, reads_};
}

bool FileWatch::is_fault_of_view(const FileCall& file, const std::string& path, int error) const {
  if (error == ENOSPC) return !is_within(path, "/dev");
  if (!view_.covers(path)) return error == EROFS && view_.place_of(path).is_in_repository();
  switch (error) {
    // The owner is a stranger to the sandbox; the upper layer takes no extended attributes.
    case EOVERFLOW:
    case EIO: return true;
    case EOPNOTSUPP: return file.action != FileAction::kSetAttribute;
    case EXDEV:
      return file.action == FileAction::kRename && view_.place_of(path).is_in_repository() &&
             view_.place_of(file.to).is_in_repository();
    case EACCES: {
      const bool is_of_file = file.action == FileAction::kOpen && status_of(path);
      const std::string guard = is_of_file ? path : parent_path(path);
      const auto status = status_of(view_.original(guard));
      return status && status->st_uid != ::geteuid() && ::access(guard.c_str(), W_OK) == 0;
    }
    default: return false;
  }
}

}  // namespace retake::audit
