// cross-time ROUNDS FILE...: prints, for each module, the least CPU ms that SPIRV-Cross takes to write MSL 2.3.
// Each round goes through the whole set. The caller leaves out the modules on which SPIRV-Cross fails.
#include <spirv_cross/spirv_cross_c.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef struct {
  SpvId *words;
  size_t count;
  double least;
} Module;

static double cpuMs(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static Module readModule(const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file) perror(path), exit(1);
  fseek(file, 0, SEEK_END);
  long bytes = ftell(file);
  rewind(file);
  Module module = {malloc(bytes), 0, 1e300};
  module.count = fread(module.words, sizeof(SpvId), bytes / sizeof(SpvId), file);
  fclose(file);
  return module;
}

static void translate(const Module *module) {
  spvc_context context;
  spvc_parsed_ir ir;
  spvc_compiler compiler;
  spvc_compiler_options options;
  const char *source;
  if (spvc_context_create(&context) || spvc_context_parse_spirv(context, module->words, module->count, &ir) ||
      spvc_context_create_compiler(context, SPVC_BACKEND_MSL, ir, SPVC_CAPTURE_MODE_TAKE_OWNERSHIP, &compiler) ||
      spvc_compiler_create_compiler_options(compiler, &options) ||
      spvc_compiler_options_set_uint(options, SPVC_COMPILER_OPTION_MSL_VERSION, 20300) ||
      spvc_compiler_install_compiler_options(compiler, options) || spvc_compiler_compile(compiler, &source))
    fprintf(stderr, "%s\n", spvc_context_get_last_error_string(context)), exit(1);
  spvc_context_destroy(context);
}

int main(int argc, char **argv) {
  int count = argc - 2;
  Module *modules = malloc(count * sizeof *modules);
  for (int i = 0; i < count; i++) modules[i] = readModule(argv[i + 2]);
  for (int round = atoi(argv[1]); round > 0; round--) {
    for (int i = 0; i < count; i++) {
      double start = cpuMs();
      translate(modules + i);
      double spent = cpuMs() - start;
      if (spent < modules[i].least) modules[i].least = spent;
    }
  }
  for (int i = 0; i < count; i++) printf("%.4f\n", modules[i].least);
}
