#include "process/trace/control/vdso.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>

#include "base/os/fd.h"

namespace retake::process::trace {
namespace {

constexpr unsigned kVdsoSymbols = 4;  // The first of a table is empty.

/// The least that the loaders of glibc, musl and Go ask for.
struct VdsoImage {
  Elf64_Ehdr header;
  Elf64_Phdr segments[2];
  Elf64_Dyn dynamic[10];
  Elf64_Sym symbols[kVdsoSymbols];
  struct {
    Elf32_Word buckets = 1;
    Elf32_Word chains = kVdsoSymbols;
    Elf32_Word bucket = 1;
    Elf32_Word chain[kVdsoSymbols] = {0, 2, 3, 0};
  } hash;
  struct Version {
    Elf64_Verdef definition;
    Elf64_Verdaux name;
  } versions[2];
  Elf64_Versym symbol_versions[kVdsoSymbols] = {0, 2, 2, 2};
  char names[96];
  alignas(16) char code[512];
};

VdsoImage build_vdso(const ClockCode& code) {
  VdsoImage image{};
  code.bytes.copy(image.code, sizeof image.code);
  size_t names_size = 1;
  const auto add_name = [&](std::string_view name) {
    name.copy(image.names + names_size, name.size());
    return static_cast<Elf64_Word>(std::exchange(names_size, names_size + name.size() + 1));
  };
  const auto function = [&](std::string_view name, size_t offset) {
    constexpr Elf64_Section kAnySection = 1;
    return Elf64_Sym{add_name(name), ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), STV_DEFAULT, kAnySection,
                     offsetof(VdsoImage, code) + offset};
  };
  const bool is_arm = code.elf_machine == EM_AARCH64;
  const std::string prefix = is_arm ? "__kernel_" : "__vdso_";
  image.symbols[1] = function(prefix + "clock_gettime", code.clock_gettime);
  image.symbols[2] = function(prefix + "gettimeofday", code.gettimeofday);
  if (!is_arm) image.symbols[3] = function(prefix + "time", code.time);

  const Elf64_Word own_name = add_name("linux-vdso.so.1");
  constexpr Elf64_Word kOwnNameHash = 0xDEEBFA1;
  const Elf64_Word version = add_name(is_arm ? "LINUX_2.6.39" : "LINUX_2.6");
  const Elf64_Word version_hash = is_arm ? 0x75FCB89 : 0x3AE75F6;
  constexpr Elf64_Word kToName = offsetof(VdsoImage::Version, name);
  image.versions[0] = {
      {VER_DEF_CURRENT, VER_FLG_BASE, 1, 1, kOwnNameHash, kToName, sizeof(VdsoImage::Version)},
      {own_name}};
  image.versions[1] = {{VER_DEF_CURRENT, 0, 2, 1, version_hash, kToName}, {version}};

  image.dynamic[0] = {DT_SONAME, {own_name}};
  image.dynamic[1] = {DT_HASH, {offsetof(VdsoImage, hash)}};
  image.dynamic[2] = {DT_SYMTAB, {offsetof(VdsoImage, symbols)}};
  image.dynamic[3] = {DT_SYMENT, {sizeof(Elf64_Sym)}};
  image.dynamic[4] = {DT_STRTAB, {offsetof(VdsoImage, names)}};
  image.dynamic[5] = {DT_STRSZ, {names_size}};
  image.dynamic[6] = {DT_VERDEF, {offsetof(VdsoImage, versions)}};
  image.dynamic[7] = {DT_VERDEFNUM, {std::size(image.versions)}};
  image.dynamic[8] = {DT_VERSYM, {offsetof(VdsoImage, symbol_versions)}};

  const auto segment = [](Elf64_Word type, Elf64_Word flags, size_t offset, size_t size,
                          size_t alignment) {
    return Elf64_Phdr{type, flags, offset, offset, offset, size, size, alignment};
  };
  image.segments[0] = segment(PT_LOAD, PF_R | PF_X, 0, sizeof image, 4096);
  image.segments[1] =
      segment(PT_DYNAMIC, PF_R, offsetof(VdsoImage, dynamic), sizeof image.dynamic, 8);

  Elf64_Ehdr& header = image.header;
  std::memcpy(header.e_ident, ELFMAG, SELFMAG);
  header.e_ident[EI_CLASS] = ELFCLASS64;
  header.e_ident[EI_DATA] = ELFDATA2LSB;
  header.e_ident[EI_VERSION] = EV_CURRENT;
  header.e_type = ET_DYN;
  header.e_machine = code.elf_machine;
  header.e_version = EV_CURRENT;
  header.e_phoff = offsetof(VdsoImage, segments);
  header.e_ehsize = sizeof header;
  header.e_phentsize = sizeof(Elf64_Phdr);
  header.e_phnum = std::size(image.segments);
  header.e_shentsize = sizeof(Elf64_Shdr);
  return image;
}

/// On arm64 a signal handler returns through code in the kernel's vDSO, which must stay.
bool covers_signal_return() {
  constexpr std::string_view kReturn("\x68\x11\x80\xD2\x01\x00\x00\xD4", 8);  // Call 139.
  const auto* kernels = reinterpret_cast<const char*>(::getauxval(AT_SYSINFO_EHDR));
  // The unwinder also reads the instruction before it.
  return kernels == nullptr ||
         std::string_view(kernels, sizeof(VdsoImage) + kReturn.size() + 4).find(kReturn) !=
             std::string_view::npos;
}

}  // namespace

bool replace_vdso(const TracedThread& thread, Address vdso, const ClockCode& code, Address page) {
  if (code.elf_machine == EM_AARCH64 && covers_signal_return()) return false;
  VdsoImage image = build_vdso(code);
  std::memcpy(image.code, &page, sizeof page);
  // Unlike process_vm_writev, this file can write to read-only pages, of which it makes a copy.
  const Fd memory(::open(thread.proc_path("mem").c_str(), O_WRONLY | O_CLOEXEC));
  return memory && ::pwrite(memory.get(), &image, sizeof image, static_cast<off_t>(vdso)) ==
                       static_cast<ssize_t>(sizeof image);
}

}  // namespace retake::process::trace
