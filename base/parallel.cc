#include "etforge/base/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>

#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include "etforge/base/cancellation.h"

namespace etforge {
namespace {

// `function`, for any thread, with the cancellation flag of this one.
template <typename Function>
auto with_callers_flag(Function function) {
  return [flag = CancellationScope::current_flag(),
          function = std::move(function)](auto&&... arguments) {
    const CancellationScope scope(flag);
    return function(arguments...);
  };
}

}  // namespace

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body) {
  std::atomic<std::size_t> first_failure = count;
  std::exception_ptr failure;
  std::mutex mutex;
  tbb::parallel_for(std::size_t{0}, count, with_callers_flag([&](std::size_t i) {
                      if (i > first_failure.load(std::memory_order_relaxed)) return;
                      try {
                        check_cancelled();
                        body(i);
                      } catch (...) {
                        const std::scoped_lock lock(mutex);
                        if (i < first_failure) {
                          first_failure = i;
                          failure = std::current_exception();
                        }
                      }
                    }));
  if (failure) std::rethrow_exception(failure);
}

void run_pipeline(std::size_t slots, const std::function<bool(std::size_t slot)>& produce,
                  const PipelineStage& work, const PipelineStage& consume) {
  std::size_t produced = 0;
  const auto first = [&](tbb::flow_control& flow) {
    check_cancelled();
    const std::size_t slot = produced++ % slots;
    if (!produce(slot)) flow.stop();
    return slot;
  };
  const auto second = [&](std::size_t slot) {
    work(slot);
    return slot;
  };
  // Isolated, so that a thread that waits here starts no further pipeline of an outer loop.
  tbb::this_task_arena::isolate([&] {
    using Mode = tbb::filter_mode;
    tbb::parallel_pipeline(
        slots,
        tbb::make_filter<void, std::size_t>(Mode::serial_in_order, with_callers_flag(first)) &
            tbb::make_filter<std::size_t, std::size_t>(Mode::parallel, with_callers_flag(second)) &
            tbb::make_filter<std::size_t, void>(Mode::serial_in_order, consume));
  });
}

std::size_t thread_count() {
  return static_cast<std::size_t>(tbb::this_task_arena::max_concurrency());
}

struct TaskGroup::State {
  tbb::task_group group;
};

TaskGroup::TaskGroup() : state_(std::make_unique<State>()) {}
TaskGroup::~TaskGroup() { wait(); }
void TaskGroup::run(std::function<void()> task) {
  state_->group.run(with_callers_flag(std::move(task)));
}
void TaskGroup::wait() { state_->group.wait(); }

void run_serially(const std::function<void()>& work) { with_threads(1, work); }

void with_threads(std::size_t threads, const std::function<void()>& work) {
  if (threads == 0) {
    work();
    return;
  }
  const std::size_t pool =
      tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
  tbb::task_arena(static_cast<int>(std::min(threads, pool)))
      .execute(with_callers_flag(std::cref(work)));
}

std::shared_ptr<void> allow_threads(std::size_t threads) {
  if (threads <= static_cast<std::size_t>(tbb::info::default_concurrency())) return nullptr;
  return std::make_shared<tbb::global_control>(tbb::global_control::max_allowed_parallelism,
                                               threads);
}

}  // namespace etforge
