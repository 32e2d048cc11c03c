// Times SPIRV-Tools' graphics-robust-access pass in process, with its validator off.
// Usage: robust-access ROUNDS FILE...
// Prints a line for each file: its least CPU time in milliseconds, or -1 if the pass refuses it.
#include <spirv-tools/optimizer.hpp>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <vector>

static double cpuMilliseconds() {
  timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static double timePass(const std::vector<uint32_t>& module) {
  spvtools::OptimizerOptions options;
  options.set_run_validator(false);
  std::vector<uint32_t> result;
  // Running consumes the passes, so each run needs its own optimizer. Making it is not counted.
  spvtools::Optimizer optimizer(SPV_ENV_VULKAN_1_3);
  optimizer.SetMessageConsumer([](spv_message_level_t, const char*, const spv_position_t&, const char*) {});
  optimizer.RegisterPass(spvtools::CreateGraphicsRobustAccessPass());
  const double start = cpuMilliseconds();
  return optimizer.Run(module.data(), module.size(), &result, options) ? cpuMilliseconds() - start : -1;
}

int main(int argc, char** argv) {
  std::vector<std::vector<uint32_t>> modules;
  for (int file = 2; file < argc; file++) {
    std::ifstream in(argv[file], std::ios::binary | std::ios::ate);
    std::vector<uint32_t>& words = modules.emplace_back(static_cast<size_t>(in.tellg()) / 4);
    in.seekg(0).read(reinterpret_cast<char*>(words.data()), words.size() * 4);
  }
  std::vector<double> least(modules.size(), 1e300);
  for (int round = atoi(argv[1]); round > 0; round--) {
    for (size_t i = 0; i < modules.size(); i++) least[i] = std::min(least[i], timePass(modules[i]));
  }
  for (double time : least) printf("%.5f\n", time);
}
