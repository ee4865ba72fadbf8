#include <gtest/gtest.h>
#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <map>
#include <set>

#include "process/trace/schedule/futex_calls.h"
#include "process/trace/schedule/order.h"
#include "process/trace/schedule/transfer.h"

namespace retake::process::trace {
namespace {

using Ids = std::vector<pid_t>;

Order order_of(std::int64_t number, const Ids& threads) {
  Order order(number);
  for (const pid_t thread : threads) order.add(thread);
  return order;
}

pid_t pick_but(Order& order, const std::set<pid_t>& blocked = {}) {
  return order.pick([&](pid_t thread) { return !blocked.contains(thread); }).value_or(0);
}

/// Who makes each call, where every thread makes `calls` of them and ends.
Ids calls_in_order(std::int64_t number, const Ids& threads, int calls) {
  Order order = order_of(number, threads);
  std::map<pid_t, int> made;
  Ids callers;
  for (size_t left = threads.size(); left > 0;) {
    const pid_t thread = pick_but(order);
    callers.push_back(thread);
    order.count_call(thread, left > 1);
    if (++made[thread] < calls) continue;
    order.remove(thread);
    --left;
  }
  return callers;
}

TEST(Order, ZeroRunsAThreadUntilItBlocksAndThenTheNextByBirth) {
  Order order = order_of(0, {30, 10, 20});
  EXPECT_EQ(pick_but(order), 30);
  EXPECT_EQ(pick_but(order), 30);
  EXPECT_EQ(pick_but(order, {30}), 10);
  EXPECT_EQ(pick_but(order), 10) << "a thread that can run again does not take the turn";
  EXPECT_EQ(pick_but(order, {10, 20}), 30);
  EXPECT_EQ(pick_but(order, {10, 20, 30}), 0);
}

TEST(Order, ZeroHandsOnAtAYieldAnEndAndTheLastCallOfATurn) {
  Order order = order_of(0, {1, 2, 3});
  order.yield(pick_but(order));
  EXPECT_EQ(pick_but(order), 2);
  order.remove(2);
  EXPECT_EQ(pick_but(order), 3);
  for (int call = 1; call < Order::kCallsPerTurn; ++call) order.count_call(3, true);
  EXPECT_EQ(pick_but(order), 3);
  order.count_call(3, true);
  EXPECT_EQ(pick_but(order), 1);
}

TEST(Order, ZeroKeepsItsPlaceWhenOthersComeAndGo) {
  Order order = order_of(0, {1, 2, 3});
  EXPECT_EQ(pick_but(order, {1, 2}), 3);
  order.remove(1);
  order.add(4);
  EXPECT_EQ(pick_but(order), 3);
  EXPECT_EQ(pick_but(order, {3}), 4);
}

TEST(Order, ZeroSurvivesAFewMoreCalls) {
  const auto turns = [](int calls) {
    Ids callers = calls_in_order(0, {1, 2, 3}, calls);
    callers.erase(std::unique(callers.begin(), callers.end()), callers.end());
    return callers;
  };
  EXPECT_EQ(turns(10), turns(300));
}

TEST(Order, ARestStartsAWholeTurn) {
  Order order = order_of(0, {1, 2});
  for (int call = 0; call < 3 * Order::kCallsPerTurn; ++call) {
    ASSERT_EQ(pick_but(order), 1);
    order.count_call(1, false);
    if (call % 100 == 0) order.rest();
  }
}

TEST(Order, DependsOnTheNumberAndNotOnIds) {
  std::set<Ids> orders;
  for (std::int64_t number = 1; number <= 50; ++number) {
    const Ids first = calls_in_order(number, {1, 2, 3}, 20);
    Ids renamed = calls_in_order(number, {9, 8, 7}, 20);
    for (pid_t& thread : renamed) thread = 10 - thread;
    EXPECT_EQ(first, renamed);
    orders.insert(first);
  }
  EXPECT_GT(orders.size(), 35U);
}

TEST(Order, PicksThatFindNobodyChangeNothing) {
  for (const std::int64_t number : {0, 1, 2, 3, 4}) {
    Order plain = order_of(number, {1, 2, 3});
    Order asked = order_of(number, {1, 2, 3});
    for (int call = 0; call < 200; ++call) {
      pick_but(asked, {1, 2, 3});
      const pid_t thread = pick_but(plain);
      ASSERT_EQ(pick_but(asked), thread);
      plain.count_call(thread, true);
      asked.count_call(thread, true);
    }
  }
}

TEST(Order, AThreadOfHigherPriorityTakesTheTurnAsSoonAsItCanRun) {
  Order order = order_of(1, {1, 2});
  const pid_t higher = pick_but(order);
  EXPECT_NE(pick_but(order, {higher}), higher);
  EXPECT_EQ(pick_but(order), higher);
  order.yield(higher);
  EXPECT_NE(pick_but(order), higher);
}

TEST(Order, NoThreadStarvesBehindOneThatPolls) {
  for (std::int64_t number = 0; number < 8; ++number) {
    Order order = order_of(number, {1, 2, 3});
    std::set<pid_t> ran;
    for (int call = 0; call < 3 * Order::kCallsPerTurn; ++call) {
      order.count_call(*ran.insert(pick_but(order)).first, true);
    }
    EXPECT_EQ(ran.size(), 3U) << number;
  }
}

// Switching at random would do this once in 2^100 runs.
TEST(Order, OftenHoldsOneThreadBackForAllOfAnothersCalls) {
  int found = 0;
  for (std::int64_t number = 1; number <= 200; ++number) {
    const Ids callers = calls_in_order(number, {1, 2}, 100);
    found += std::count(callers.begin(), callers.begin() + 100, 2) == 100 ? 1 : 0;
  }
  EXPECT_GE(found, 15);
}

TEST(Order, OftenSwitchesAtOneGivenCall) {
  int found = 0;
  for (std::int64_t number = 1; number <= 200; ++number) {
    const Ids callers = calls_in_order(number, {1, 2}, 10);
    found += callers[4] != callers[5] ? 1 : 0;
  }
  EXPECT_GE(found, 15);
}

Ids threads_of(const std::vector<FutexQueues::Waiter>& waiters) {
  Ids threads;
  for (const auto& waiter : waiters) threads.push_back(waiter.word.thread);
  return threads;
}

TEST(FutexQueues, WakesTheFirstWaitersOfOneWordWithTheBits) {
  FutexQueues queues([](const FutexWord&, const FutexWord&) { return false; });
  queues.add({{1, 1, 0x1000}, 0, 2});
  queues.add({{2, 1, 0x1000}});
  queues.add({{3, 2, 0x1000}});
  queues.add({{4, 1, 0x1004}});
  queues.add({{5, 1, 0x1000}});
  EXPECT_EQ(threads_of(queues.wake({9, 1, 0x1000}, 1, 1)), Ids{2});
  EXPECT_EQ(threads_of(queues.wake({9, 1, 0x1000}, 9)), (Ids{1, 5}));
  EXPECT_EQ(threads_of(queues.wake({9, 1, 0x1000}, 9)), Ids{});
}

TEST(FutexQueues, OnlySharedWordsMeetAcrossProcesses) {
  FutexQueues queues([](const FutexWord&, const FutexWord&) { return true; });
  queues.add({{1, 1, 0x1008, true}});
  queues.add({{2, 1, 0x1008, false}});
  queues.add({{3, 1, 0x100C, false}});
  EXPECT_EQ(threads_of(queues.wake({9, 2, 0x7008, false}, 9)), Ids{2});
}

TEST(FutexQueues, RequeuedWaitersGoBehindAndAWakeEndsAllWaitsOfAThread) {
  FutexQueues queues([](const FutexWord&, const FutexWord&) { return false; });
  for (const pid_t thread : {1, 2}) queues.add({{thread, 1, 0x10}});
  queues.add({{3, 1, 0x20}});
  queues.add({{3, 1, 0x30}});
  EXPECT_EQ(queues.requeue({9, 1, 0x10}, {9, 1, 0x20}, 1), 1);
  EXPECT_EQ(threads_of(queues.wake({9, 1, 0x20}, 9)), (Ids{3, 1}));
  EXPECT_EQ(threads_of(queues.wake({9, 1, 0x30}, 9)), Ids{});
}

Address address_in_test(const void* pointer) { return reinterpret_cast<Address>(pointer); }

TEST(FutexCalls, WakeOpChangesTheWordAsTheKernelDoes) {
  const TracedThread self{::getpid()};
  std::uint32_t unused = 0;
  for (std::uint32_t operation = 0; operation < 16; ++operation) {
    for (const int operand : {-3, 0, 5}) {
      if ((operation & 7) > FUTEX_OP_XOR || (operation >= 8 && operand < 0)) continue;
      const std::uint32_t code = FUTEX_OP(operation, operand, FUTEX_OP_CMP_LT, 7U);
      std::uint32_t ours = 0x1234;
      std::uint32_t kernels = ours;
      ::syscall(SYS_futex, &unused, FUTEX_WAKE_OP, 1, 1, &kernels, code);
      FutexCalls().perform(
          self, 1,
          {SYS_futex,
           {address_in_test(&unused), FUTEX_WAKE_OP, 1, 1, address_in_test(&ours), code}});
      EXPECT_EQ(ours, kernels) << operation << " " << operand;
    }
  }
}

TEST(Transfer, GoesOnFromWhereAWritevStopped) {
  const TracedThread self{::getpid()};
  char bytes[10];
  const iovec parts[] = {{bytes, 4}, {bytes + 4, 0}, {bytes + 4, 6}};
  const KernelCall call{SYS_writev, {7, address_in_test(parts), 3}};
  EXPECT_FALSE(Transfer::after(self, call, 10));
  auto transfer = Transfer::after(self, call, 3);
  ASSERT_TRUE(transfer);
  EXPECT_EQ(transfer->next().arguments, (Call::Arguments{7, address_in_test(bytes + 3), 1}));
  transfer->advance(1);
  EXPECT_EQ(transfer->next().arguments, (Call::Arguments{7, address_in_test(bytes + 4), 6}));
  transfer->advance(6);
  EXPECT_TRUE(transfer->is_done());
  EXPECT_EQ(transfer->moved(), 10);
  EXPECT_FALSE(Transfer::after(self, {SYS_read, {7, address_in_test(bytes), 10}}, 3));
}

}  // namespace
}  // namespace retake::process::trace
