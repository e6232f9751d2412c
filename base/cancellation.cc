#include "etforge/base/cancellation.h"

#include <utility>

namespace etforge {
namespace {

thread_local const std::atomic<bool>* thread_flag = nullptr;

}  // namespace

CancellationScope::CancellationScope(const std::atomic<bool>* flag)
    : outer_flag_(std::exchange(thread_flag, flag)) {}

CancellationScope::~CancellationScope() { thread_flag = outer_flag_; }

const std::atomic<bool>* CancellationScope::current_flag() { return thread_flag; }

void check_cancelled() {
  if (thread_flag && thread_flag->load(std::memory_order_relaxed)) throw Cancelled();
}

}  // namespace etforge
