// Times SPIRV-Tools in process. Call: PROGRAM ROUNDS JOB FILE...
// Prints each file's least CPU time in ms over the rounds, or -1 if the job fails on it. Reading is not timed.
#include <spirv-tools/libspirv.hpp>
#include <spirv-tools/optimizer.hpp>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <string>
#include <vector>

using Words = std::vector<uint32_t>;

static double cpuMs() {
  timespec t;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
  return t.tv_sec * 1e3 + t.tv_nsec / 1e6;
}

static Words readWords(const char* path) {
  std::ifstream in(path, std::ios::binary | std::ios::ate);
  Words words(static_cast<size_t>(in.tellg()) / 4);
  in.seekg(0).read(reinterpret_cast<char*>(words.data()), words.size() * 4);
  return words;
}

int main(int argc, char** argv) {
  const std::string job = argv[2];
  const spvtools::MessageConsumer quiet = [](spv_message_level_t, const char*, const spv_position_t&, const char*) {};
  spvtools::SpirvTools tools(SPV_ENV_VULKAN_1_3);
  tools.SetMessageConsumer(quiet);
  spvtools::ValidatorOptions validatorOptions;
  validatorOptions.SetScalarBlockLayout(true);
  validatorOptions.SetFriendlyNames(false);  // Its fastest setting: the default names the ids even of a valid module.
  spvtools::OptimizerOptions optimizerOptions;
  optimizerOptions.set_run_validator(false);
  const uint32_t friendly = SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES | SPV_BINARY_TO_TEXT_OPTION_INDENT;

  std::vector<Words> modules;
  std::vector<std::string> texts(argc - 3);
  for (int i = 3; i < argc; i++) modules.push_back(readWords(argv[i]));
  for (size_t i = 0; i < modules.size() && job == "assemble"; i++) tools.Disassemble(modules[i], &texts[i], friendly);

  auto run = [&](size_t i) {
    const Words& module = modules[i];
    std::string text;
    Words out;
    if (job == "validate") return tools.Validate(module.data(), module.size(), validatorOptions);
    if (job == "disassemble") return tools.Disassemble(module, &text, friendly);
    if (job == "disassemble, raw ids") return tools.Disassemble(module, &text, SPV_BINARY_TO_TEXT_OPTION_INDENT);
    if (job == "assemble") return tools.Assemble(texts[i], &out);
    spvtools::Optimizer optimizer(SPV_ENV_VULKAN_1_3);  // Run consumes the passes, so each module needs its own.
    optimizer.SetMessageConsumer(quiet);
    optimizer.RegisterPerformancePasses();
    return optimizer.Run(module.data(), module.size(), &out, optimizerOptions);
  };

  std::vector<double> least(modules.size(), 1e300);
  for (int round = 0; round < atoi(argv[1]); round++) {
    for (size_t i = 0; i < modules.size(); i++) {
      const double start = cpuMs();
      const bool ok = run(i);
      least[i] = std::min(least[i], ok ? cpuMs() - start : -1);
    }
  }
  for (double ms : least) printf("%f\n", ms);
}
