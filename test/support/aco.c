// Compiles pipelines with a Mesa driver on a machine without a GPU. aco.ts drives it for RADV, and turnip/ for Turnip.
//
//   aco [-f] [-y] [-d FOLDER | -r ROUNDS] < pipelines
//
// Each line of input is a pipeline: the path of a compute module, or a vertex and a fragment path with a tab between.
// By default, each pipeline that compiles gives a line of JSON with its assumed state and its statistics.
//   -d  Also writes FOLDER/N.cache, the driver's pipeline cache, and FOLDER/N.STAGE.nir, its last NIR.
//   -r  Times the pipelines instead. Each round compiles them all, and gives a line of JSON: milliseconds of CPU time.
//   -f  Colour targets are RGBA32 and not RGBA8.
//   -y  Uniform buffers are dynamic.
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

#define DIE(...) do { fprintf(stderr, __VA_ARGS__); fputc('\n', stderr); _exit(1); } while (0)
#define CHECK(call) do { VkResult result = (call); if (result < 0) DIE("%s gave %d", #call, result); } while (0)
#define TYPE(name) .sType = VK_STRUCTURE_TYPE_##name
#define LOAD(name) PFN_##name name = (PFN_##name)vkGetDeviceProcAddr(device, #name)

enum { MAX_SETS = 8, MAX_BINDINGS = 64, MAX_ATTRIBUTES = 32, MAX_TARGETS = 8, MAX_PIPELINES = 4096 };
enum { UNSIZED_ARRAY = 16, PUSH_CONSTANT_BYTES = 256 };
enum { OP_ENTRY_POINT = 15, OP_VOID = 19, OP_FLOAT = 22, OP_VECTOR, OP_MATRIX, OP_IMAGE, OP_SAMPLER, OP_SAMPLED_IMAGE,
       OP_ARRAY, OP_RUNTIME_ARRAY, OP_STRUCT, OP_FUNCTION_TYPE = 33, OP_CONSTANT = 43, OP_SPEC_CONSTANT = 50,
       OP_FUNCTION = 54, OP_VARIABLE = 59, OP_DECORATE = 71 };
enum { BUFFER_BLOCK = 3, LOCATION = 30, BINDING = 33, DESCRIPTOR_SET = 34 };
enum { UNIFORM_CONSTANT, INPUT, UNIFORM, OUTPUT, PUSH_CONSTANT = 9, STORAGE_BUFFER = 12 };
enum { DIM_BUFFER = 5, DIM_SUBPASS = 6 };

typedef struct {
  const uint32_t *definition;
  uint32_t set, binding, location, hasLocation, isBufferBlock;
} Id;

// The state is derived from the modules. All attributes lie in one buffer, in order of location, as 32-bit components.
typedef struct {
  VkPipelineShaderStageCreateInfo stages[2];
  VkDescriptorSetLayoutBinding bindings[MAX_SETS][MAX_BINDINGS];
  VkFormat inputs[MAX_ATTRIBUTES], targets[MAX_TARGETS];
  VkVertexInputAttributeDescription attributes[MAX_ATTRIBUTES];
  uint32_t stageCount, bindingCount[MAX_SETS], setCount, attributeCount, stride, targetCount, usesPushConstants;
  VkPipelineLayout layout;
} Pipeline;

static VkDevice device;
static const char *dumpFolder;
static int wideTargets, dynamicUniforms;

static uint32_t opcode(const uint32_t *instruction) { return instruction[0] & 0xffff; }

static VkDescriptorType descriptorType(const Id *ids, const uint32_t *type, uint32_t storage) {
  switch (opcode(type)) {
    case OP_IMAGE:
      if (type[3] == DIM_SUBPASS) return VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT;
      if (type[3] == DIM_BUFFER) return type[7] == 2 ? VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER : VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER;
      return type[7] == 2 ? VK_DESCRIPTOR_TYPE_STORAGE_IMAGE : VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE;
    case OP_SAMPLER:
      return VK_DESCRIPTOR_TYPE_SAMPLER;
    case OP_SAMPLED_IMAGE:
      return ids[type[2]].definition[3] == DIM_BUFFER ? VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER : VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
    case OP_STRUCT:
      if (storage == STORAGE_BUFFER || ids[type[1]].isBufferBlock) return VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
      return dynamicUniforms ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC : VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
  }
  DIE("a resource has type opcode %u", opcode(type));
}

static void addDescriptor(Pipeline *p, const Id *variable, VkDescriptorType type, uint32_t count) {
  uint32_t set = variable->set;
  if (set >= MAX_SETS || p->bindingCount[set] == MAX_BINDINGS) DIE("too many descriptors");
  if (set >= p->setCount) p->setCount = set + 1;
  for (VkDescriptorSetLayoutBinding *b = p->bindings[set]; b < p->bindings[set] + p->bindingCount[set]; b++) {
    if (b->binding != variable->binding) continue;
    // An image and a sampler may name the two halves of one combined descriptor.
    if (b->descriptorType != type && b->descriptorType <= VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE && type <= VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE)
      b->descriptorType = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
    return;
  }
  p->bindings[set][p->bindingCount[set]++] = (VkDescriptorSetLayoutBinding){variable->binding, type, count, VK_SHADER_STAGE_ALL, NULL};
}

static void addVariable(Pipeline *p, const Id *ids, const Id *variable, VkShaderStageFlagBits stage) {
  uint32_t storage = variable->definition[3], count = 1, width = 1;
  const uint32_t *type = ids[ids[variable->definition[1]].definition[3]].definition;
  for (; opcode(type) == OP_ARRAY || opcode(type) == OP_RUNTIME_ARRAY; type = ids[type[2]].definition) {
    // A length that is an expression of specialization constants counts as unknown too.
    const uint32_t *length = opcode(type) == OP_ARRAY ? ids[type[3]].definition : NULL;
    count *= length ? length[3] : UNSIZED_ARRAY;
  }
  if (storage == PUSH_CONSTANT) p->usesPushConstants = 1;
  if (storage == UNIFORM_CONSTANT || storage == UNIFORM || storage == STORAGE_BUFFER)
    addDescriptor(p, variable, descriptorType(ids, type, storage), count);

  int isAttribute = storage == INPUT && stage == VK_SHADER_STAGE_VERTEX_BIT;
  int isTarget = storage == OUTPUT && stage == VK_SHADER_STAGE_FRAGMENT_BIT;
  if (!variable->hasLocation || !(isAttribute || isTarget)) return;
  if (opcode(type) == OP_MATRIX) count *= type[3], type = ids[type[2]].definition;
  if (opcode(type) == OP_VECTOR) width = type[3], type = ids[type[2]].definition;
  // Vulkan numbers the formats of each size as unsigned, signed, float.
  uint32_t kind = opcode(type) == OP_FLOAT ? 2 : type[3];
  for (uint32_t location = variable->location; location < variable->location + count; location++) {
    if (location >= (isAttribute ? MAX_ATTRIBUTES : MAX_TARGETS)) DIE("location %u is too high", location);
    if (isAttribute) p->inputs[location] = VK_FORMAT_R32_UINT + 3 * (width - 1) + kind;
    else if (wideTargets) p->targets[location] = VK_FORMAT_R32G32B32A32_UINT + kind;
    else p->targets[location] = kind == 2 ? VK_FORMAT_R8G8B8A8_UNORM : VK_FORMAT_R8G8B8A8_UINT + kind;
    if (isTarget && location >= p->targetCount) p->targetCount = location + 1;
  }
}

// The module must be valid. Its first entry point is the one compiled.
static void addStage(Pipeline *p, const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file) DIE("cannot open %s", path);
  fseek(file, 0, SEEK_END);
  size_t bytes = ftell(file);
  uint32_t *words = malloc(bytes);
  rewind(file);
  if (bytes < 20 || fread(words, 1, bytes, file) != bytes || words[0] != 0x07230203) DIE("%s is not SPIR-V", path);
  fclose(file);

  VkPipelineShaderStageCreateInfo stage = {TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO)};
  Id *ids = calloc(words[3], sizeof *ids);
  for (const uint32_t *w = words + 5; w < words + bytes / 4 && opcode(w) != OP_FUNCTION; w += w[0] >> 16) {
    uint32_t op = opcode(w);
    if (op == OP_ENTRY_POINT && !stage.pName) stage.pName = (const char *)(w + 3), stage.stage = w[1] <= 5 ? 1u << w[1] : 0;
    if (op == OP_DECORATE && w[2] == BUFFER_BLOCK) ids[w[1]].isBufferBlock = 1;
    if (op == OP_DECORATE && w[2] == LOCATION) ids[w[1]].location = w[3], ids[w[1]].hasLocation = 1;
    if (op == OP_DECORATE && w[2] == BINDING) ids[w[1]].binding = w[3];
    if (op == OP_DECORATE && w[2] == DESCRIPTOR_SET) ids[w[1]].set = w[3];
    if (op >= OP_VOID && op <= OP_FUNCTION_TYPE) ids[w[1]].definition = w;
    if (op == OP_CONSTANT || op == OP_SPEC_CONSTANT || op == OP_VARIABLE) ids[w[2]].definition = w;
    if (op == OP_VARIABLE) addVariable(p, ids, &ids[w[2]], stage.stage);
  }
  free(ids);
  VkShaderModuleCreateInfo module = {TYPE(SHADER_MODULE_CREATE_INFO), .codeSize = bytes, .pCode = words};
  CHECK(vkCreateShaderModule(device, &module, NULL, &stage.module));
  p->stages[p->stageCount++] = stage;
}

static Pipeline *prepare(char *line) {
  Pipeline *p = calloc(1, sizeof *p);
  for (char *path = strtok(line, "\t\n"); path && p->stageCount < 2; path = strtok(NULL, "\t\n")) addStage(p, path);
  int isDraw = p->stages[0].stage == VK_SHADER_STAGE_VERTEX_BIT && p->stages[1].stage == VK_SHADER_STAGE_FRAGMENT_BIT;
  if (p->stageCount == 1 ? p->stages[0].stage != VK_SHADER_STAGE_COMPUTE_BIT : !isDraw) DIE("%s: wrong stages", line);
  for (uint32_t location = 0; location < MAX_ATTRIBUTES; location++) {
    if (!p->inputs[location]) continue;
    p->attributes[p->attributeCount++] = (VkVertexInputAttributeDescription){location, 0, p->inputs[location], p->stride};
    p->stride += 4 * ((p->inputs[location] - VK_FORMAT_R32_UINT) / 3 + 1);
  }
  VkDescriptorSetLayout sets[MAX_SETS];
  for (uint32_t set = 0; set < p->setCount; set++) {
    VkDescriptorSetLayoutCreateInfo info = {TYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO), .bindingCount = p->bindingCount[set], .pBindings = p->bindings[set]};
    CHECK(vkCreateDescriptorSetLayout(device, &info, NULL, &sets[set]));
  }
  VkPushConstantRange range = {VK_SHADER_STAGE_ALL, 0, PUSH_CONSTANT_BYTES};
  VkPipelineLayoutCreateInfo layout = {TYPE(PIPELINE_LAYOUT_CREATE_INFO), .setLayoutCount = p->setCount, .pSetLayouts = sets,
                                       .pushConstantRangeCount = p->usesPushConstants, .pPushConstantRanges = &range};
  CHECK(vkCreatePipelineLayout(device, &layout, NULL, &p->layout));
  return p;
}

// Every feature is on but robust access, whose bounds checks ordinary programs do not ask for.
static void openDevice(void) {
  VkApplicationInfo application = {TYPE(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_3};
  VkInstance instance;
  CHECK(vkCreateInstance(&(VkInstanceCreateInfo){TYPE(INSTANCE_CREATE_INFO), .pApplicationInfo = &application}, NULL, &instance));
  uint32_t count = 1;
  VkPhysicalDevice gpu;
  CHECK(vkEnumeratePhysicalDevices(instance, &count, &gpu));
  if (!count) DIE("there is no device: set RADV_FORCE_FAMILY");
  VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics = {TYPE(PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR)};
  VkPhysicalDeviceVulkan13Features features13 = {TYPE(PHYSICAL_DEVICE_VULKAN_1_3_FEATURES), &statistics};
  VkPhysicalDeviceVulkan12Features features12 = {TYPE(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES), &features13};
  VkPhysicalDeviceVulkan11Features features11 = {TYPE(PHYSICAL_DEVICE_VULKAN_1_1_FEATURES), &features12};
  VkPhysicalDeviceFeatures2 features = {TYPE(PHYSICAL_DEVICE_FEATURES_2), &features11};
  vkGetPhysicalDeviceFeatures2(gpu, &features);
  features.features.robustBufferAccess = features13.robustImageAccess = VK_FALSE;
  const char *extension = VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME;
  VkDeviceQueueCreateInfo queue = {TYPE(DEVICE_QUEUE_CREATE_INFO), .queueCount = 1, .pQueuePriorities = &(float){1}};
  VkDeviceCreateInfo info = {TYPE(DEVICE_CREATE_INFO), &features, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue,
                             .enabledExtensionCount = 1, .ppEnabledExtensionNames = &extension};
  CHECK(vkCreateDevice(gpu, &info, NULL, &device));
}

static VkPipeline compile(const Pipeline *p, VkPipelineCache cache, VkPipelineCreateFlags flags) {
  VkPipeline compiled;
  if (p->stageCount == 1) {
    VkComputePipelineCreateInfo info = {TYPE(COMPUTE_PIPELINE_CREATE_INFO), .flags = flags, .stage = p->stages[0], .layout = p->layout};
    CHECK(vkCreateComputePipelines(device, cache, 1, &info, NULL, &compiled));
    return compiled;
  }
  VkPipelineColorBlendAttachmentState blends[MAX_TARGETS] = {0};
  for (int i = 0; i < MAX_TARGETS; i++) blends[i].colorWriteMask = 15;
  VkGraphicsPipelineCreateInfo info = {
    TYPE(GRAPHICS_PIPELINE_CREATE_INFO), .flags = flags, .stageCount = 2, .pStages = p->stages, .layout = p->layout,
    .pNext = &(VkPipelineRenderingCreateInfo){TYPE(PIPELINE_RENDERING_CREATE_INFO),
      .colorAttachmentCount = p->targetCount, .pColorAttachmentFormats = p->targets, .depthAttachmentFormat = VK_FORMAT_D32_SFLOAT},
    .pVertexInputState = &(VkPipelineVertexInputStateCreateInfo){TYPE(PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO),
      .vertexBindingDescriptionCount = p->attributeCount > 0, .pVertexBindingDescriptions = &(VkVertexInputBindingDescription){0, p->stride},
      .vertexAttributeDescriptionCount = p->attributeCount, .pVertexAttributeDescriptions = p->attributes},
    .pInputAssemblyState = &(VkPipelineInputAssemblyStateCreateInfo){TYPE(PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO),
      .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST},
    .pViewportState = &(VkPipelineViewportStateCreateInfo){TYPE(PIPELINE_VIEWPORT_STATE_CREATE_INFO), .viewportCount = 1, .scissorCount = 1},
    .pRasterizationState = &(VkPipelineRasterizationStateCreateInfo){TYPE(PIPELINE_RASTERIZATION_STATE_CREATE_INFO), .lineWidth = 1},
    .pMultisampleState = &(VkPipelineMultisampleStateCreateInfo){TYPE(PIPELINE_MULTISAMPLE_STATE_CREATE_INFO),
      .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT},
    .pDepthStencilState = &(VkPipelineDepthStencilStateCreateInfo){TYPE(PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO),
      .depthTestEnable = 1, .depthWriteEnable = 1, .depthCompareOp = VK_COMPARE_OP_LESS},
    .pColorBlendState = &(VkPipelineColorBlendStateCreateInfo){TYPE(PIPELINE_COLOR_BLEND_STATE_CREATE_INFO),
      .attachmentCount = p->targetCount, .pAttachments = blends},
    .pDynamicState = &(VkPipelineDynamicStateCreateInfo){TYPE(PIPELINE_DYNAMIC_STATE_CREATE_INFO),
      .dynamicStateCount = 2, .pDynamicStates = (VkDynamicState[]){VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR}}};
  CHECK(vkCreateGraphicsPipelines(device, cache, 1, &info, NULL, &compiled));
  return compiled;
}

static void save(int index, const char *suffix, const void *data, size_t bytes) {
  char *path;
  FILE *file = asprintf(&path, "%s/%d.%s", dumpFolder, index, suffix) < 0 ? NULL : fopen(path, "wb");
  if (!file || fwrite(data, 1, bytes, file) != bytes || fclose(file)) DIE("cannot write to %s", dumpFolder);
}

static void saveCache(int index, const Pipeline *p) {
  VkPipelineCache cache;
  size_t bytes;
  CHECK(vkCreatePipelineCache(device, &(VkPipelineCacheCreateInfo){TYPE(PIPELINE_CACHE_CREATE_INFO)}, NULL, &cache));
  compile(p, cache, 0);
  CHECK(vkGetPipelineCacheData(device, cache, &bytes, NULL));
  void *data = malloc(bytes);
  CHECK(vkGetPipelineCacheData(device, cache, &bytes, data));
  save(index, "cache", data, bytes);
}

static void saveNir(int index, const char *suffix, const VkPipelineExecutableInfoKHR *which) {
  LOAD(vkGetPipelineExecutableInternalRepresentationsKHR);
  VkPipelineExecutableInternalRepresentationKHR nir = {TYPE(PIPELINE_EXECUTABLE_INTERNAL_REPRESENTATION_KHR)};
  CHECK(vkGetPipelineExecutableInternalRepresentationsKHR(device, which, &(uint32_t){1}, &nir));
  nir.pData = calloc(1, nir.dataSize + 1);
  CHECK(vkGetPipelineExecutableInternalRepresentationsKHR(device, which, &(uint32_t){1}, &nir));
  save(index, suffix, nir.pData, strlen(nir.pData));
}

static void printState(const Pipeline *p) {
  printf("\"pushConstantBytes\":%d,\"bindings\":[", p->usesPushConstants ? PUSH_CONSTANT_BYTES : 0);
  int printed = 0;
  for (uint32_t set = 0; set < p->setCount; set++)
    for (const VkDescriptorSetLayoutBinding *b = p->bindings[set]; b < p->bindings[set] + p->bindingCount[set]; b++)
      printf("%s{\"set\":%u,\"binding\":%u,\"type\":%u,\"count\":%u}", printed++ ? "," : "", set, b->binding, b->descriptorType, b->descriptorCount);
  printf("],\"targets\":[");
  for (uint32_t i = 0; i < p->targetCount; i++) printf("%s%u", i ? "," : "", p->targets[i]);
  printf("]");
}

static void describe(int index, const Pipeline *p) {
  LOAD(vkGetPipelineExecutableStatisticsKHR);
  if (dumpFolder) saveCache(index, p);
  VkPipelineCreateFlags capture = dumpFolder ? VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR : 0;
  VkPipeline compiled = compile(p, VK_NULL_HANDLE, capture | VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR);
  printf("{\"index\":%d,", index);
  printState(p);
  printf(",\"stages\":[");
  for (uint32_t stage = 0; stage < p->stageCount; stage++) {
    VkPipelineExecutableInfoKHR which = {TYPE(PIPELINE_EXECUTABLE_INFO_KHR), .pipeline = compiled, .executableIndex = stage};
    VkPipelineExecutableStatisticKHR statistics[64];
    uint32_t count = 64;
    for (uint32_t i = 0; i < count; i++) statistics[i] = (VkPipelineExecutableStatisticKHR){TYPE(PIPELINE_EXECUTABLE_STATISTIC_KHR)};
    CHECK(vkGetPipelineExecutableStatisticsKHR(device, &which, &count, statistics));
    printf("%s{", stage ? "," : "");
    for (uint32_t i = 0; i < count; i++) printf("%s\"%s\":%u", i ? "," : "", statistics[i].name, (uint32_t)statistics[i].value.u64);
    printf("}");
    if (dumpFolder) saveNir(index, stage ? "1.nir" : "0.nir", &which);
  }
  printf("]}\n");
}

static double cpuMilliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static void timeRounds(char **lines, int count, int rounds) {
  static Pipeline *pipelines[MAX_PIPELINES];
  for (int i = 0; i < count; i++) pipelines[i] = prepare(lines[i]);
  while (rounds-- > 0) {
    printf("[");
    for (int i = 0; i < count; i++) {
      double start = cpuMilliseconds();
      VkPipeline compiled = compile(pipelines[i], VK_NULL_HANDLE, 0);
      double elapsed = cpuMilliseconds() - start;
      printf("%s%.4f", i ? "," : "", elapsed);
      vkDestroyPipeline(device, compiled, NULL);
    }
    printf("]\n");
  }
}

// If the driver calls exit, its own handlers would wait for threads that a forked process lacks.
static void exitAtOnce(void) { _exit(1); }

int main(int argc, char **argv) {
  int rounds = 0, count = 0;
  for (int option; (option = getopt(argc, argv, "d:r:fy")) != -1;) {
    if (option == 'd') dumpFolder = optarg;
    else if (option == 'r') rounds = atoi(optarg);
    else if (option == 'f') wideTargets = 1;
    else if (option == 'y') dynamicUniforms = 1;
    else return 2;
  }
  static char *lines[MAX_PIPELINES];
  while (getline(&lines[count], &(size_t){0}, stdin) > 0)
    if (++count == MAX_PIPELINES) DIE("too many pipelines");
  setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
  char *debug;
  if (asprintf(&debug, "%s,%s", dumpFolder ? "" : "nocache", getenv("RADV_DEBUG") ?: "") < 0) DIE("out of memory");
  setenv("RADV_DEBUG", debug, 1);
  // A line reaches the output whole or not at all.
  static char pending[1 << 20];
  setvbuf(stdout, pending, _IOFBF, sizeof pending);
  openDevice();
  if (rounds) timeRounds(lines, count, rounds);
  // The driver aborts on features that the chip lacks, so each pipeline gets a process of its own.
  for (int i = 0; i < count && !rounds; i++) {
    pid_t child = fork();
    if (child < 0) DIE("cannot fork");
    if (!child) atexit(exitAtOnce), describe(i, prepare(lines[i])), fflush(stdout), _exit(0);
    waitpid(child, NULL, 0);
  }
  return 0;
}
