#include "process/trace/control/randomness.h"

#include <elf.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include <algorithm>
#include <csignal>
#include <cstddef>

#include "base/os/files.h"
#include "base/text.h"
#include "process/trace/control/fake_file.h"
#include "process/trace/remote/remote_calls.h"
#include "process/trace/start_stack.h"

namespace retake::process::trace {
namespace {

/// What a stream is drawn from for, other than bytes, which go by their count.
enum Purpose : std::uint64_t {
  kForProcess = std::uint64_t{1} << 32,
  kForThread,
  kForProgram,
  kForUuid,
  kForBootId,
};

/// One step of SplitMix64. Baselines hold what comes of it, so it can never change.
std::uint64_t next_random(std::uint64_t& state) {
  std::uint64_t value = state += 0x9E3779B97F4A7C15;
  value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9;
  value = (value ^ (value >> 27)) * 0x94D049BB133111EB;
  return value ^ (value >> 31);
}

std::uint64_t derive_key(std::uint64_t key, std::uint64_t label) {
  std::uint64_t state = next_random(key) ^ label;
  return next_random(state);
}

std::string uuid_line(std::uint64_t state) {
  const std::uint64_t high = (next_random(state) & ~0xF000ULL) | 0x4000;
  const std::uint64_t low = next_random(state) >> 2 | std::uint64_t{1} << 63;
  return format("{:08x}-{:04x}-{:04x}-{:04x}-{:012x}\n", high >> 32, (high >> 16) & 0xFFFF,
                high & 0xFFFF, low >> 48, low & 0xFFFFFFFFFFFF);
}

bool is_random_device(const TracedThread& thread, int fd) {
  struct stat file {};
  return ::stat(thread.descriptor_path(fd).c_str(), &file) == 0 && S_ISCHR(file.st_mode) &&
         (file.st_rdev == makedev(1, 8) || file.st_rdev == makedev(1, 9));
}

constexpr long kReadingCalls[] = {SYS_read,    SYS_pread64, SYS_readv,   SYS_preadv,
                                  SYS_preadv2, SYS_splice,  SYS_sendfile};

/// Writes a filter that stops those calls into the thread's Scratch, and returns its address.
Address put_read_filter(const TracedThread& thread) {
  std::vector<sock_filter> code = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  auto to_last = static_cast<std::uint8_t>(std::size(kReadingCalls));
  for (const long number : kReadingCalls) {
    code.push_back({BPF_JMP | BPF_JEQ | BPF_K, to_last--, 0, static_cast<std::uint32_t>(number)});
  }
  code.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  code.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE));
  const Address steps = thread.process->scratch + offsetof(Scratch, filter);
  const Address header = thread.process->scratch + offsetof(Scratch, filter_header);
  thread.write_bytes(steps, code.data(), code.size() * sizeof(sock_filter));
  thread.write(header, sock_fprog{static_cast<unsigned short>(code.size()),
                                  reinterpret_cast<sock_filter*>(steps)});
  return header;
}

/// mktemp and mkstemp mix an address on the stack into their names. For a thread that has yet to
/// run.
void give_fixed_stack(TracedThread* thread, std::uint64_t key) {
  constexpr size_t kRoomAbove = 64 << 10;
  constexpr size_t kRoomToGrow = 16 << 20;
  auto registers = thread != nullptr ? Registers::load(thread->id) : std::nullopt;
  auto stack = registers ? StartStack::read(*thread, *registers) : std::nullopt;
  if (!stack || registers->stack_pointer() + kRoomToGrow > stack->fixed_place()) return;
  const Address start = stack->fixed_place() - kRoomAbove;
  constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_GROWSDOWN | MAP_FIXED_NOREPLACE;
  const std::int64_t mapped = RemoteCalls(*thread).call(
      "mmap", {start, 2 * kRoomAbove, PROT_READ | PROT_WRITE, kFlags, ~std::uint64_t{0}});
  if (static_cast<Address>(mapped) != start) return;
  stack->fix_place(key);
  stack->store(*thread, *registers);
}

}  // namespace

void prepare_for_seed() {
  constexpr unsigned long kOnlyAsk = 0xFFFFFFFF;
  ::personality(::personality(kOnlyAsk) | ADDR_NO_RANDOMIZE);
  trap_cycle_counter();
}

std::uint64_t Randomness::Stream::draw(std::uint64_t purpose) {
  return derive_key(derive_key(key, purpose), draws[purpose]++);
}

Randomness::Randomness(Tracer& tracer, FileCalls& calls, std::int64_t seed, bool keeps_vdso,
                       bool fixes_stack)
    : tracer_(tracer), seed_(seed), keeps_vdso_(keeps_vdso), fixes_stack_(fixes_stack) {
  tracer.observe(*this);
  tracer.trap("getrandom",
              [this](Call& call) { call.answer = fill(call.thread, call[0], call[1]); });
  calls.listen(FileCalls::kReads,
               [this](Call& call, const FileCall& file) { on_open(call, file); });
  handle_device_reads();
}

/// Returns what a read would.
std::int64_t Randomness::fill(const TracedThread& thread, Address address, std::uint64_t size) {
  constexpr std::uint64_t kLargestRead = 0x7FFFF000;
  constexpr std::uint64_t kPiece = 64 << 10;
  size = std::min(size, kLargestRead);
  std::uint64_t state = streams_[thread.id].draw(size);
  std::vector<std::uint64_t> words((std::min(size, kPiece) + 7) / 8);
  for (std::uint64_t done = 0; done < size; done += kPiece) {
    for (std::uint64_t& word : words) word = next_random(state);
    if (!thread.write_bytes(address + done, words.data(), std::min(size - done, kPiece))) {
      return done > 0 ? static_cast<std::int64_t>(done) : -EFAULT;
    }
  }
  return static_cast<std::int64_t>(size);
}

void Randomness::on_open(Call& call, const FileCall& file) {
  if (!file.opens_for_reading()) return;
  if (file.path == "/dev/urandom" || file.path == "/dev/random") {
    stop_reads_from_now(call);
  } else if (file.path == "/proc/sys/kernel/random/uuid") {
    open_stand_in(call, file, uuid_line(streams_[call.thread.id].draw(kForUuid)));
  } else if (file.path == "/proc/sys/kernel/random/boot_id") {
    open_stand_in(call, file, uuid_line(derive_key(seed_, kForBootId)));
  }
}

/// The process gets the real device, since programs check that it is one and pass it around. It
/// first loads a second filter, so that only those who opened the device pay for a stop at each
/// read.
void Randomness::stop_reads_from_now(Call& call) {
  if (device_readers_.contains(call.thread.process->pid)) return;
  call.new_number = SYS_seccomp;
  call.new_arguments = {SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                        put_read_filter(call.thread)};
  call.then([this](CallReturn& outcome) {
    if (outcome.died) return;
    if (outcome.result != 0) {
      tracer_.note_gap({Gap::Scope::kRandomness, "a process read the real /dev/urandom"});
    }
    device_readers_.insert(outcome.thread.process->pid);
    outcome.repeat = true;
  });
}

void Randomness::handle_device_reads() {
  for (const char* name : {"read", "pread64"}) {
    tracer_.handle(name, [this](Call& call) {
      if (!is_random_device(call.thread, call.integer(0))) return;
      call.answer = fill(call.thread, call[1], call[2]);
    });
  }
  for (const char* name : {"readv", "preadv", "preadv2"}) {
    tracer_.handle(name, [this](Call& call) {
      if (call[2] > UIO_MAXIOV || !is_random_device(call.thread, call.integer(0))) return;
      call.answer = 0;
      for (size_t i = 0; i < call[2] && *call.answer >= 0; ++i) {
        const auto part = call.thread.read<iovec>(call[1] + i * sizeof(iovec));
        const std::int64_t got =
            part ? fill(call.thread, reinterpret_cast<Address>(part->iov_base), part->iov_len) : -1;
        call.answer = got >= 0 ? *call.answer + got : -EFAULT;
      }
    });
  }
  // Programs fall back on read where a file cannot be spliced.
  for (const auto& [name, index] : {std::pair("splice", 0), std::pair("sendfile", 1)}) {
    tracer_.handle(name, [source = index](Call& call) {
      if (is_random_device(call.thread, call.integer(source))) call.answer = -EINVAL;
    });
  }
}

void Randomness::on_birth(TracedThread& thread, const TracedThread* parent, CloneKind birth) {
  std::uint64_t key = seed_;
  if (parent == nullptr) {
    for (const std::uint32_t place : thread.lineage) key = derive_key(key, place);
  } else {
    key = streams_[parent->id].draw(birth == CloneKind::kThread ? kForThread : kForProcess);
    if (device_readers_.contains(parent->process->pid)) device_readers_.insert(thread.process->pid);
  }
  streams_[thread.id] = {key};
}

void Randomness::on_exec(TracedThread& thread, StartStack* stack) {
  if (stack == nullptr) return;
  // The stream goes on, so a wrapper that execs the program barely changes what that draws.
  std::uint64_t state = streams_[thread.id].draw(kForProgram);
  const std::uint64_t auxiliary_bytes[] = {next_random(state), next_random(state)};
  thread.write(stack->auxiliary(AT_RANDOM), auxiliary_bytes);
  stack->reserve_scratch();
  // The kernel's vDSO has a getrandom of its own, and its clocks read the cycle counter.
  if (!keeps_vdso_) stack->drop_auxiliary(AT_SYSINFO_EHDR);
  if (!std::exchange(layout_checked_, true)) check_layout(thread);
  if (!fixes_stack_) return;
  const std::uint64_t key = next_random(state);
  if (!has_random_addresses_) return stack->fix_place(key);
  tracer_.at_rest(thread, [key](TracedThread* resting) { give_fixed_stack(resting, key); });
}

void Randomness::check_layout(const TracedThread& thread) {
  if (!can_trap_cycle_counter()) {
    tracer_.note_gap(
        {Gap::Scope::kRandomness, "this kernel let the real cycle counter be read", false});
  }
  const std::string text = read_file(thread.proc_path("personality")).value_or("");
  if ((parse_integer(trim(text), 16).value_or(0) & ADDR_NO_RANDOMIZE) != 0) return;
  has_random_addresses_ = true;
  tracer_.note_gap(
      {Gap::Scope::kRandomness,
       "addresses but the stack's stayed random, because this host forbids personality(2)", false});
}

bool Randomness::on_signal(TracedThread& thread, int signal) {
  constexpr std::uint64_t kCyclesPerRead = 100'000;
  auto registers = signal == SIGSEGV ? Registers::load(thread.id) : std::nullopt;
  const auto next_count = [&] {
    Stream& stream = streams_[thread.id];
    return (derive_key(seed_, 0) >> 24) + ++stream.cycle_reads * kCyclesPerRead;
  };
  if (!registers || !registers->emulate_cycle_counter(next_count)) return false;
  registers->store();
  return true;
}

void Randomness::on_end(TracedThread& thread, int) {
  streams_.erase(thread.id);
  device_readers_.erase(thread.id);
}

}  // namespace retake::process::trace
