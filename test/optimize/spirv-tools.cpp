// SPIRV-Tools on many modules in one process. Each module on standard input follows its word count.
// "validate" prints a line for each: what is wrong with it, if anything. "optimize" prints the bytes that -O leaves.
#include <cstdio>
#include <spirv-tools/optimizer.hpp>
#include <string>
#include <vector>

int main(int argc, char** argv) {
  const bool optimizes = argc > 1 && std::string(argv[1]) == "optimize";
  for (uint32_t count; fread(&count, 4, 1, stdin) == 1;) {
    std::vector<uint32_t> words(count);
    if (fread(words.data(), 4, count, stdin) != count) return 2;
    std::string messages;
    const auto collect = [&](spv_message_level_t, const char*, const spv_position_t&, const char* text) { messages += text; };
    if (optimizes) {
      spvtools::Optimizer optimizer(SPV_ENV_VULKAN_1_3);
      optimizer.SetMessageConsumer(collect);
      optimizer.RegisterPerformancePasses();
      spvtools::OptimizerOptions options;
      options.set_run_validator(false);
      std::vector<uint32_t> result;
      printf("%zu\n", 4 * (optimizer.Run(words.data(), count, &result, options) ? result : words).size());
    } else {
      spvtools::SpirvTools tools(SPV_ENV_VULKAN_1_3);
      tools.SetMessageConsumer(collect);
      spvtools::ValidatorOptions options;
      options.SetScalarBlockLayout(true);
      options.SetFriendlyNames(false);
      if (tools.Validate(words.data(), count, options)) messages.clear();
      for (char& each : messages) each = each == '\n' ? ' ' : each;
      puts(messages.c_str());
    }
  }
}
