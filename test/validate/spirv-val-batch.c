// Gives SPIRV-Tools' verdict on many modules in one process.
// Input, the file in argv[1]: for each module, the words ENVIRONMENT, SWITCHES and COUNT, then COUNT words.
// Output, a line for each module: nothing if it is valid, else the message, or "crash" if the validator died on it.
#include <spirv-tools/libspirv.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

// In the order of SWITCHES in src/validate/options.ts.
static void (*const setters[])(spv_validator_options, bool) = {
    spvValidatorOptionsSetRelaxStoreStruct,        spvValidatorOptionsSetRelaxLogicalPointer,
    spvValidatorOptionsSetRelaxBlockLayout,        spvValidatorOptionsSetUniformBufferStandardLayout,
    spvValidatorOptionsSetScalarBlockLayout,       spvValidatorOptionsSetWorkgroupScalarBlockLayout,
    spvValidatorOptionsSetSkipBlockLayout,         spvValidatorOptionsSetAllowLocalSizeId,
    spvValidatorOptionsSetAllowOffsetTextureOperand, spvValidatorOptionsSetAllowVulkan32BitBitwise,
    spvValidatorOptionsSetBeforeHlslLegalization};

static void judge(const uint32_t* record) {
  spv_context context = spvContextCreate((spv_target_env)record[0]);
  spv_validator_options options = spvValidatorOptionsCreate();
  spvValidatorOptionsSetFriendlyNames(options, false);
  for (size_t i = 0; i < sizeof setters / sizeof *setters; i++)
    if (record[1] >> i & 1) setters[i](options, true);
  spv_const_binary_t binary = {record + 3, record[2]};
  spv_diagnostic diagnostic = NULL;
  if (spvValidateWithOptions(context, options, &binary, &diagnostic) != SPV_SUCCESS) {
    const char* message = diagnostic && *diagnostic->error ? diagnostic->error : "invalid";
    for (int i = 0; message[i] && i < 600; i++) putchar(message[i] < ' ' ? ' ' : message[i]);
  }
  putchar('\n');
  fflush(stdout);
  spvDiagnosticDestroy(diagnostic);
  spvValidatorOptionsDestroy(options);
  spvContextDestroy(context);
}

int main(int argc, char** argv) {
  FILE* file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (!file) return 2;
  fseek(file, 0, SEEK_END);
  const size_t length = ftell(file) / 4;
  const uint32_t* words = mmap(NULL, length * 4, PROT_READ, MAP_PRIVATE, fileno(file), 0);
  // Shared, so that a new child goes on from where the last one died.
  size_t* at = mmap(NULL, sizeof *at, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  while (*at < length) {
    if (fork() == 0) {
      for (; *at < length; *at += 3 + words[*at + 2]) {
        alarm(10);
        judge(words + *at);
      }
      _exit(0);
    }
    wait(NULL);
    if (*at < length) {
      puts("crash");
      fflush(stdout);
      *at += 3 + words[*at + 2];
    }
  }
  return 0;
}
