#include "etforge/base/parallel.h"

#include <atomic>
#include <exception>
#include <mutex>
#include <optional>

#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

namespace etforge {

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body) {
  std::atomic<std::size_t> first_failure = count;
  std::exception_ptr failure;
  std::mutex mutex;
  tbb::parallel_for(std::size_t{0}, count, [&](std::size_t i) {
    if (i > first_failure.load(std::memory_order_relaxed)) return;
    try {
      body(i);
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (i < first_failure) {
        first_failure = i;
        failure = std::current_exception();
      }
    }
  });
  if (failure) std::rethrow_exception(failure);
}

void run_pipeline(std::size_t slots, const std::function<bool(std::size_t slot)>& produce,
                  const PipelineStage& work, const PipelineStage& consume) {
  std::size_t produced = 0;
  const auto first = [&](tbb::flow_control& flow) {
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
    tbb::parallel_pipeline(slots,
                           tbb::make_filter<void, std::size_t>(Mode::serial_in_order, first) &
                               tbb::make_filter<std::size_t, std::size_t>(Mode::parallel, second) &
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
void TaskGroup::run(std::function<void()> task) { state_->group.run(std::move(task)); }
void TaskGroup::wait() { state_->group.wait(); }

void run_serially(const std::function<void()>& work) { tbb::task_arena(1).execute(work); }

void with_threads(std::size_t threads, const std::function<void()>& work) {
  if (threads == 0) {
    work();
    return;
  }
  // An arena limits only this call. The pool that all calls share is at most made larger.
  std::optional<tbb::global_control> pool;
  if (threads > static_cast<std::size_t>(tbb::info::default_concurrency()))
    pool.emplace(tbb::global_control::max_allowed_parallelism, threads);
  tbb::task_arena(static_cast<int>(threads)).execute(work);
}

}  // namespace etforge
