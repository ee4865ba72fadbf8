#include "sandbox/net_namespace.h"

#include <linux/sockios.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <utility>

namespace retake::sandbox {

NetNamespace::NetNamespace(bool on_another_cpu) {
  cpu_set_t others;
  if (!on_another_cpu || ::sched_getaffinity(0, sizeof others, &others) != 0) return;
  // Left to itself, the scheduler may queue so short a thread behind its maker.
  CPU_CLR(::sched_getcpu(), &others);
  if (CPU_COUNT(&others) == 0) return;
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setaffinity_np(&attributes, sizeof others, &others);
  const auto run = [](void* self) -> void* {
    static_cast<NetNamespace*>(self)->make();
    return nullptr;
  };
  if (pthread_t maker{}; ::pthread_create(&maker, &attributes, run, this) == 0) maker_ = maker;
  ::pthread_attr_destroy(&attributes);
}

NetNamespace::~NetNamespace() {
  if (maker_) ::pthread_join(*maker_, nullptr);
}

void NetNamespace::make() {
  if (::unshare(CLONE_NEWNET) == 0) socket_.reset(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq loopback{};
  loopback.ifr_name[0] = 'l';
  loopback.ifr_name[1] = 'o';
  loopback.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  if (!socket_ || ::ioctl(socket_.get(), SIOCSIFFLAGS, &loopback) != 0) error_ = errno;
}

Result<> NetNamespace::enter() {
  const auto maker = std::exchange(maker_, std::nullopt);
  if (maker) {
    ::pthread_join(*maker, nullptr);
  } else {
    make();
  }
  if (error_ != 0) return fail_errno("create", "a network namespace", error_);
  if (!maker) return {};
  const Fd network(::ioctl(socket_.get(), SIOCGSKNS));
  if (!network || ::setns(network.get(), CLONE_NEWNET) != 0) {
    return fail_errno("enter", "the network namespace");
  }
  return {};
}

}  // namespace retake::sandbox
