#include "sandbox/container/bundle.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include <cstring>
#include <map>
#include <optional>

#include "base/os/files.h"
#include "base/path.h"

namespace retake::sandbox {
namespace {

constexpr std::string_view kBundleLoader = "ld.so";

template <typename T>
T elf_part(const std::string& program, size_t offset) {
  T part{};
  if (offset + sizeof part <= program.size()) std::memcpy(&part, &program[offset], sizeof part);
  return part;
}

std::optional<Elf64_Phdr> find_segment(const std::string& program, Elf64_Word type) {
  const auto header = elf_part<Elf64_Ehdr>(program, 0);
  for (size_t i = 0; i < header.e_phnum; ++i) {
    const auto segment = elf_part<Elf64_Phdr>(program, header.e_phoff + i * header.e_phentsize);
    if (segment.p_type == type) return segment;
  }
  return std::nullopt;
}

/// Makes a copy of the program name the bundle's loader and search the bundle for libraries.
/// Starting it through the loader would do without this, but command shims are links to the program
/// itself.
///
/// Both paths fit where the loader's path was. The entry that is reserved for debuggers becomes the
/// search path.
Result<> point_at_bundle(std::string& program) {
  const auto loader = find_segment(program, PT_INTERP);
  const auto dynamic = find_segment(program, PT_DYNAMIC);
  if (!loader || !dynamic) return {};

  std::map<Elf64_Sxword, size_t> entries;
  for (size_t at = 0; at < dynamic->p_filesz; at += sizeof(Elf64_Dyn)) {
    entries[elf_part<Elf64_Dyn>(program, dynamic->p_offset + at).d_tag] = dynamic->p_offset + at;
  }
  const std::string loader_path = join_path(kBundleFolder, kBundleLoader) + '\0';
  std::string paths = loader_path + std::string(kBundleFolder) + '\0';
  // A search path of the newer kind would switch off one of the older.
  const Elf64_Sxword spare = entries.contains(DT_RUNPATH) ? DT_RUNPATH : DT_DEBUG;
  if (paths.size() > loader->p_filesz || !entries.contains(spare) || !entries.contains(DT_STRTAB)) {
    return fail(Status::kRefused, "this build of retake cannot be run in a container");
  }
  paths.resize(loader->p_filesz);
  program.replace(loader->p_offset, paths.size(), paths);
  const Elf64_Addr strings = elf_part<Elf64_Dyn>(program, entries[DT_STRTAB]).d_un.d_ptr;
  const Elf64_Dyn search_path{DT_RPATH, {loader->p_vaddr + loader_path.size() - strings}};
  std::memcpy(&program[entries[spare]], &search_path, sizeof search_path);
  return {};
}

/// Name in the bundle to path.
std::map<std::string, std::string> loaded_libraries() {
  std::map<std::string, std::string> libraries;
  const auto add = [](dl_phdr_info* library, size_t, void* into) {
    const std::string_view path = library->dlpi_name;
    const bool is_loader = library->dlpi_addr == ::getauxval(AT_BASE);
    if (path.starts_with('/')) {
      static_cast<decltype(libraries)*>(into)->emplace(is_loader ? kBundleLoader : base_name(path),
                                                       path);
    }
    return 0;
  };
  ::dl_iterate_phdr(add, &libraries);
  return libraries;
}

/// The container's user may be another, whatever this one's umask is.
Result<> write_for_all(const std::string& path, std::string_view bytes) {
  RETAKE_TRY(write_file(path, bytes));
  if (::chmod(path.c_str(), 0755) != 0) return fail_errno("set the mode of", path);
  return {};
}

}  // namespace

Result<> make_bundle(const std::string& folder) {
  RETAKE_TRY(make_folders(folder));
  ::chmod(folder.c_str(), 0755);
  RETAKE_TRY(make_folders(join_path(folder, kClosedFolder), 0));
  RETAKE_TRY(write_file(join_path(folder, kClosedFile), "", 0));
  RETAKE_ASSIGN(std::string program, read_file("/proc/self/exe"));
  RETAKE_TRY(point_at_bundle(program));
  RETAKE_TRY(write_for_all(join_path(folder, kBundleProgram), program));
  for (const auto& [name, path] : loaded_libraries()) {
    RETAKE_ASSIGN(const std::string bytes, read_file(path));
    RETAKE_TRY(write_for_all(join_path(folder, name), bytes));
  }
  return {};
}

}  // namespace retake::sandbox
