#include "tests/execution/threads/model.h"

#include <algorithm>
#include <utility>

namespace ptxd::execution::threads {

std::optional<uint32_t> Model::Meet(
    Thread& thread, const std::string& kind, uint32_t size,
    const std::function<uint32_t(const Thread&, const Members&)>& compute) {
  if (!thread.result) {
    thread.meeting = kind + std::to_string(size);
    Members members;
    for (const Thread& other : threads) {
      if (other.has_ended || other.t / size != thread.t / size) continue;
      if (other.meeting != thread.meeting) return std::nullopt;
      members.push_back(&other);
    }
    for (const Thread* member : members) {
      threads[member->t].result = compute(*member, members);
      threads[member->t].meeting.clear();
    }
  }
  return std::exchange(thread.result, std::nullopt);
}

bool Model::Run(const std::vector<Step>& steps) {
  for (bool moved = true; std::exchange(moved, false);) {
    for (Thread& thread : threads) {
      while (!thread.has_ended) {
        const Step& step = steps[thread.next++];
        if (step.run && !step.run(*this, thread)) {
          --thread.next;
          break;
        }
        moved = true;
      }
    }
  }
  return std::ranges::all_of(threads, &Thread::has_ended);
}

}  // namespace ptxd::execution::threads
