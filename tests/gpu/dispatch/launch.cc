#include "tests/gpu/dispatch/launch.h"

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <random>
#include <string>
#include <string_view>

#include "tests/gpu/dispatch/start.h"
#include "tests/gpu/dispatch/watchdog.h"
#include "tests/gpu/loader/code.h"
#include "tests/gpu/machine/fault.h"

namespace ptxd::test_gpu {
namespace {

// A turn has between this many instructions and twice as many, so that loops cannot keep in step.
constexpr u32 kTurnInstructions = 256;
// Blocks run two at a time, which suits the host's caches, until this many rounds end none of them.
constexpr u64 kRoundsBeforeMoreBlocks = 64;

std::atomic<u64> executed_instructions = 0;

bool Traces(std::string_view what) {
  const char* setting = std::getenv("PTXD_TEST_GPU_TRACE");
  return setting != nullptr && setting == what;
}

u32 Seed() {
  const char* setting = std::getenv("PTXD_TEST_GPU_SEED");
  return setting != nullptr ? std::strtoul(setting, nullptr, 10) : 0;
}

// The host's float settings are the calling program's until the launch begins.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_;
};

// Lets a wave go on if what it waits for has happened.
bool Wake(Wave& wave) {
  if (wave.state == Wave::kAtBarrier && wave.block->barriers_completed > wave.barriers_passed) {
    ++wave.barriers_passed;
    wave.state = Wave::kRunning;
  } else if (wave.state == Wave::kSleeping ||
             (wave.state == Wave::kAtGridBarrier &&
              wave.grid->barriers_completed > wave.awaited_grid_barrier)) {
    wave.state = Wave::kRunning;
  }
  return wave.state == Wave::kRunning;
}

// In each round, every resident wave has a turn. A seed shuffles them, and allows shorter turns.
class Scheduler {
 public:
  explicit Scheduler(const Launch& launch)
      : launch_(launch),
        starter_(launch),
        grid_{launch.target, MemoryView(launch.space, launch.device, launch.reachable_devices)},
        capacity_(kComputeUnits * BlocksPerComputeUnit(launch.kernel, Volume(launch.block),
                                                       launch.dynamic_lds_size)),
        wanted_(launch.cooperative ? capacity_ : 2) {
    // The clock never goes back from one launch to the next.
    grid_.clock = latest_clock_;
  }

  Scheduler(const Scheduler&) = delete;
  ~Scheduler() {
    executed_instructions += instructions_;
    latest_clock_ = std::max<u64>(latest_clock_, grid_.clock);
  }

  void Run() {
    while (Admit()) {
      std::vector<Wave*> waves = LiveWaves();
      if (seed_ != 0) std::ranges::shuffle(waves, random_);
      for (Wave* wave : waves) {
        if (Wake(*wave)) Turn(*wave);
      }
      if (!Retire()) NoteIdleRound();
    }
    if (Traces("launches")) {
      std::fprintf(stderr, "test GPU: kernel '%s' on %s: %s instructions\n",
                   launch_.kernel.name.c_str(), std::string(launch_.target.name).c_str(),
                   std::to_string(instructions_).c_str());
    }
  }

 private:
  struct Resident {
    Block block;
    std::vector<Wave> waves;
  };

  // False when no block is left.
  bool Admit() {
    while (residents_.size() < wanted_ && started_ < Volume(launch_.grid)) {
      if (spare_.empty()) spare_.emplace_back().waves.resize(starter_.waves_per_block());
      residents_.splice(residents_.end(), spare_, spare_.begin());
      auto& [block, waves] = residents_.back();
      starter_.Start(block, started_++);
      for (size_t i = 0; i < waves.size(); ++i) {
        starter_.Start(waves[i], grid_, block, i);
        waves[i].arrivals.completed = waves[i].arrivals.issued;
      }
    }
    return !residents_.empty();
  }

  bool Retire() {
    const size_t before = residents_.size();
    for (auto next = residents_.begin(); next != residents_.end();) {
      const auto resident = next++;
      if (resident->block.live_waves == 0) spare_.splice(spare_.end(), residents_, resident);
    }
    if (residents_.size() == before) return false;
    idle_rounds_ = 0;
    watchdog_.Reset();
    return true;
  }

  void NoteIdleRound() {
    ++idle_rounds_;
    if (wanted_ < capacity_ && started_ < Volume(launch_.grid)) {
      if (idle_rounds_ % kRoundsBeforeMoreBlocks == 0) wanted_ = std::min(2 * wanted_, capacity_);
      return;
    }
    // Ever longer periods, so that a long loop has time to come round.
    if (idle_rounds_ >= kRoundsBeforeMoreBlocks && std::has_single_bit(idle_rounds_)) {
      watchdog_.Watch(grid_, LiveWaves());
    }
    if (!watchdog_.IsDeadlocked()) return;
    const std::vector<Wave*> waves = LiveWaves();
    const auto spinning = std::ranges::find_if(waves, [](const Wave* wave) {
      return wave->state == Wave::kRunning || wave->state == Wave::kSleeping;
    });
    const Wave& wave = spinning != waves.end() ? **spinning : *waves.front();
    throw Fault(Fault::kDeadlock, "deadlock: each of " + std::to_string(waves.size()) +
                                      " waves is blocked or repeats itself" + Place(wave, wave.pc));
  }

  std::vector<Wave*> LiveWaves() {
    std::vector<Wave*> waves;
    for (Resident& resident : residents_) {
      for (Wave& wave : resident.waves) {
        if (wave.state != Wave::kEnded) waves.push_back(&wave);
      }
    }
    return waves;
  }

  Code* FindCode(u64 pc) const {
    const std::optional<Region> region = launch_.space.Find(pc);
    const bool found = region && region->code != nullptr && region->device == launch_.device;
    return found && region->code->Holds(pc) ? region->code : nullptr;
  }

  std::string Place(const Wave& wave, u64 pc) const {
    const Code* code = FindCode(pc);
    const Shape& id = wave.block->id;
    return ", at " + (code != nullptr ? code->Describe(pc, wave.size) : Hex(pc)) + " in wave " +
           std::to_string(wave.index) + " of block (" + std::to_string(id[0]) + ", " +
           std::to_string(id[1]) + ", " + std::to_string(id[2]) + ")";
  }

  void Turn(Wave& wave) {
    u64 pc = wave.pc;
    try {
      const u32 least = seed_ != 0 ? 1 : kTurnInstructions;
      for (u32 left = least + random_() % kTurnInstructions;
           left != 0 && wave.state == Wave::kRunning; --left) {
        if (code_ == nullptr || !code_->Holds(wave.pc)) [[unlikely]] {
          code_ = FindCode(wave.pc);
          if (code_ == nullptr) throw Fault(Fault::kAddress, "there is no code at " + Hex(wave.pc));
        }
        pc = wave.pc;
        const Code::Decoded& instruction = code_->At(pc, wave.size);
        if (instruction.vgprs > wave.vgprs || instruction.agprs > wave.agprs) [[unlikely]] {
          throw Fault(Fault::kInstruction, "a register is beyond the kernel's allocation");
        }
        if (traces_) [[unlikely]] {
          std::fprintf(stderr, "test GPU: EXEC %s%s\n", Hex(wave.exec()).c_str(),
                       Place(wave, pc).c_str());
        }
        wave.pc += instruction.bytes;
        ++grid_.clock;
        ++instructions_;
        instruction.counting.Apply(wave.arrivals);
        instruction.run(wave);
      }
      if (starter_.hostcalls() != nullptr && starter_.hostcalls()->Serve()) {
        ++grid_.digest;
        grid_.memory.Forget();
      }
    } catch (const Fault& fault) {
      throw Fault(fault.kind(), fault.what() + Place(wave, pc));
    }
  }

  static inline std::atomic<u64> latest_clock_ = 1;

  const Launch& launch_;
  Starter starter_;
  Grid grid_;
  const size_t capacity_;
  size_t wanted_;
  const bool traces_ = Traces("instructions");
  std::list<Resident> residents_;
  std::list<Resident> spare_;
  u64 started_ = 0;
  u64 idle_rounds_ = 0;
  u64 instructions_ = 0;
  Code* code_ = nullptr;
  const u32 seed_ = Seed();
  std::minstd_rand random_{seed_};
  Watchdog watchdog_;
};

}  // namespace

int BlocksPerComputeUnit(const Kernel& kernel, u64 threads, u64 dynamic_lds_size) {
  const u64 lds_size = kernel.descriptor.lds_size + dynamic_lds_size;
  if (threads > kMaxBlockThreads) return 0;
  return std::min(kThreadsPerComputeUnit / RoundUp(threads, kernel.descriptor.wave_size()),
                  kernel.target->lds_bytes / std::max<u64>(lds_size, 1));
}

void Run(const Launch& launch) {
  const DefaultFloatEnvironment environment;
  try {
    Scheduler(launch).Run();
  } catch (const Fault& fault) {
    throw Fault(fault.kind(), "kernel '" + launch.kernel.name + "' on " +
                                  std::string(launch.target.name) + ": " + fault.what());
  }
}

u64 ExecutedInstructions() { return executed_instructions; }

}  // namespace ptxd::test_gpu
