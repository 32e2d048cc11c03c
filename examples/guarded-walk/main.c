/* Runs a guarded shader whose data holds a bad link, and prints what the guard caught. README.md says how to build it.
   Usage: walk GUARDED.spv [LOG.bin] */
#include <inttypes.h>
#include <stdio.h>
#include <vulkan/vulkan.h>

#include "walk.h"

#define COUNT(array) ((uint32_t)(sizeof(array) / sizeof *(array)))
#define INFO(name) .sType = VK_STRUCTURE_TYPE_##name
#define CHECK(call) require((call) == VK_SUCCESS, #call)

#define LISTS 4
#define INDEX_WINDOWS 4096

typedef struct Buffer {
  VkBuffer handle;
  VkDeviceMemory memory;
  VkDeviceAddress address;
  size_t size;
  void *data;
} Buffer;

static VkInstance instance;
static VkPhysicalDevice physical;
static VkDevice device;
static uint32_t queue_family;

static void require(int holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "failed: %s\n", what);
  exit(1);
}

static void open_device(void) {
  VkApplicationInfo application = {INFO(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_2};
  CHECK(vkCreateInstance(&(VkInstanceCreateInfo){INFO(INSTANCE_CREATE_INFO), .pApplicationInfo = &application}, NULL,
                         &instance));
  uint32_t count = 1;
  require(vkEnumeratePhysicalDevices(instance, &count, &physical) >= 0 && count == 1, "finding a device");
  VkQueueFamilyProperties families[16];
  count = COUNT(families);
  vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
  while (queue_family < count && !(families[queue_family].queueFlags & VK_QUEUE_COMPUTE_BIT)) queue_family++;
  require(queue_family < count, "finding a compute queue");

  /* The address guard needs 64-bit integers. */
  VkPhysicalDeviceFeatures features = {.shaderInt64 = VK_TRUE};
  VkPhysicalDeviceVulkan12Features more = {INFO(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES), .bufferDeviceAddress = VK_TRUE};
  VkDeviceQueueCreateInfo queue = {INFO(DEVICE_QUEUE_CREATE_INFO), .queueFamilyIndex = queue_family, .queueCount = 1,
                                   .pQueuePriorities = &(float){1}};
  VkDeviceCreateInfo info = {INFO(DEVICE_CREATE_INFO), .pNext = &more, .queueCreateInfoCount = 1,
                             .pQueueCreateInfos = &queue, .pEnabledFeatures = &features};
  CHECK(vkCreateDevice(physical, &info, NULL, &device));
}

/* A mapped storage buffer, full of zeros. */
static Buffer create_buffer(size_t size) {
  Buffer buffer = {.size = size};
  VkBufferCreateInfo info = {INFO(BUFFER_CREATE_INFO), .size = size,
                             .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
  CHECK(vkCreateBuffer(device, &info, NULL, &buffer.handle));
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device, buffer.handle, &needs);
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(physical, &memory);
  /* Vulkan promises such a type for every buffer. */
  VkMemoryPropertyFlags mapped = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  uint32_t type = 0;
  while (!(needs.memoryTypeBits >> type & 1) || (memory.memoryTypes[type].propertyFlags & mapped) != mapped) type++;
  VkMemoryAllocateFlagsInfo flags = {INFO(MEMORY_ALLOCATE_FLAGS_INFO), .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkMemoryAllocateInfo allocation = {INFO(MEMORY_ALLOCATE_INFO), .pNext = &flags, .allocationSize = needs.size,
                                     .memoryTypeIndex = type};
  CHECK(vkAllocateMemory(device, &allocation, NULL, &buffer.memory));
  CHECK(vkBindBufferMemory(device, buffer.handle, buffer.memory, 0));
  CHECK(vkMapMemory(device, buffer.memory, 0, size, 0, &buffer.data));
  memset(buffer.data, 0, size);
  buffer.address = vkGetBufferDeviceAddress(
      device, &(VkBufferDeviceAddressInfo){INFO(BUFFER_DEVICE_ADDRESS_INFO), .buffer = buffer.handle});
  return buffer;
}

static VkPipeline create_pipeline(const char *path, VkPipelineLayout layout) {
  static uint32_t code[1 << 16];
  FILE *file = fopen(path, "rb");
  require(file != NULL, "opening the shader");
  VkShaderModuleCreateInfo source = {INFO(SHADER_MODULE_CREATE_INFO), .codeSize = fread(code, 1, sizeof code, file),
                                     .pCode = code};
  require(feof(file) && fclose(file) == 0, "reading the shader");
  VkComputePipelineCreateInfo info = {
      INFO(COMPUTE_PIPELINE_CREATE_INFO), .layout = layout,
      .stage = {INFO(PIPELINE_SHADER_STAGE_CREATE_INFO), .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main"}};
  CHECK(vkCreateShaderModule(device, &source, NULL, &info.stage.module));
  VkPipeline pipeline;
  CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
  vkDestroyShaderModule(device, info.stage.module, NULL);
  return pipeline;
}

/* Runs one workgroup, with each of the guard's buffers at its binding, and waits for it. */
static void dispatch(const char *path, const VkDeviceAddress pointers[2], const Buffer guard[4]) {
  /* The shader has no descriptors of its own, so the first unused set is 0. */
  require(WALK_LOG_SET == 0, "the guard's buffers are in set 0");
  const uint32_t numbers[] = {WALK_LOG_BINDING, WALK_FAULT_BINDING, WALK_RANGES_BINDING, WALK_RANGE_INDEX_BINDING};
  const VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  VkDescriptorSetLayoutBinding bindings[COUNT(numbers)];
  for (uint32_t i = 0; i < COUNT(numbers); i++) {
    bindings[i] = (VkDescriptorSetLayoutBinding){numbers[i], type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL};
  }
  VkDescriptorSetLayout set_layout;
  VkDescriptorSetLayoutCreateInfo set_layout_info = {INFO(DESCRIPTOR_SET_LAYOUT_CREATE_INFO),
                                                     .bindingCount = COUNT(bindings), .pBindings = bindings};
  CHECK(vkCreateDescriptorSetLayout(device, &set_layout_info, NULL, &set_layout));
  VkDescriptorPool descriptors;
  VkDescriptorPoolCreateInfo descriptors_info = {INFO(DESCRIPTOR_POOL_CREATE_INFO), .maxSets = 1, .poolSizeCount = 1,
                                                 .pPoolSizes = &(VkDescriptorPoolSize){type, COUNT(bindings)}};
  CHECK(vkCreateDescriptorPool(device, &descriptors_info, NULL, &descriptors));
  VkDescriptorSet set;
  VkDescriptorSetAllocateInfo set_info = {INFO(DESCRIPTOR_SET_ALLOCATE_INFO), .descriptorPool = descriptors,
                                          .descriptorSetCount = 1, .pSetLayouts = &set_layout};
  CHECK(vkAllocateDescriptorSets(device, &set_info, &set));
  for (uint32_t i = 0; i < COUNT(numbers); i++) {
    VkWriteDescriptorSet write = {INFO(WRITE_DESCRIPTOR_SET), .dstSet = set, .dstBinding = numbers[i],
                                  .descriptorCount = 1, .descriptorType = type,
                                  .pBufferInfo = &(VkDescriptorBufferInfo){guard[i].handle, 0, guard[i].size}};
    vkUpdateDescriptorSets(device, 1, &write, 0, NULL);
  }

  VkPushConstantRange pushed = {VK_SHADER_STAGE_COMPUTE_BIT, 0, 2 * sizeof *pointers};
  VkPipelineLayout layout;
  VkPipelineLayoutCreateInfo layout_info = {INFO(PIPELINE_LAYOUT_CREATE_INFO), .setLayoutCount = 1,
                                            .pSetLayouts = &set_layout, .pushConstantRangeCount = 1,
                                            .pPushConstantRanges = &pushed};
  CHECK(vkCreatePipelineLayout(device, &layout_info, NULL, &layout));
  VkPipeline pipeline = create_pipeline(path, layout);

  VkCommandPool pool;
  VkCommandPoolCreateInfo pool_info = {INFO(COMMAND_POOL_CREATE_INFO), .queueFamilyIndex = queue_family};
  CHECK(vkCreateCommandPool(device, &pool_info, NULL, &pool));
  VkCommandBuffer commands;
  VkCommandBufferAllocateInfo commands_info = {INFO(COMMAND_BUFFER_ALLOCATE_INFO), .commandPool = pool,
                                               .commandBufferCount = 1};
  CHECK(vkAllocateCommandBuffers(device, &commands_info, &commands));
  CHECK(vkBeginCommandBuffer(commands, &(VkCommandBufferBeginInfo){INFO(COMMAND_BUFFER_BEGIN_INFO)}));
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, WALK_LOG_SET, 1, &set, 0, NULL);
  vkCmdPushConstants(commands, layout, pushed.stageFlags, 0, pushed.size, pointers);
  vkCmdDispatch(commands, 1, 1, 1);
  VkMemoryBarrier to_host = {INFO(MEMORY_BARRIER), .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                             .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0,
                       NULL, 0, NULL);
  CHECK(vkEndCommandBuffer(commands));
  VkQueue queue;
  vkGetDeviceQueue(device, queue_family, 0, &queue);
  VkSubmitInfo submit = {INFO(SUBMIT_INFO), .commandBufferCount = 1, .pCommandBuffers = &commands};
  CHECK(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
  CHECK(vkQueueWaitIdle(queue));

  vkDestroyCommandPool(device, pool, NULL);
  vkDestroyPipeline(device, pipeline, NULL);
  vkDestroyPipelineLayout(device, layout, NULL);
  vkDestroyDescriptorPool(device, descriptors, NULL);
  vkDestroyDescriptorSetLayout(device, set_layout, NULL);
}

static void print_faults(const Buffer *log, const Buffer *nodes) {
  for (const sw_site *site = walk_sites(); site->id != 0; site++) {
    const sw_log_entry *entry = sw_log_entry_of(log->data, site->id);
    if (entry->count == 0) continue;
    uint64_t address = (uint64_t)entry->details[SW_ADDRESS_DETAIL_ADDRESS_HIGH] << 32 |
                       entry->details[SW_ADDRESS_DETAIL_ADDRESS_LOW];
    printf("%s:%" PRIu32 ": %s fault, count %" PRIu64 ", first in invocation %" PRIu32 " at nodes + %" PRIu64 "\n%s\n",
           site->file, site->line, site->kind, entry->count, entry->invocation[0], address - nodes->address,
           site->source);
  }
}

int main(int argc, char **argv) {
  require(argc >= 2, "usage: walk GUARDED.spv [LOG.bin]");
  open_device();

  /* A value and a link each. Node 3's link leads far past the end. */
  const uint32_t links[][2] = {{0, 0}, {10, 2}, {20, 0}, {30, 1000000}, {40, 1}};
  Buffer nodes = create_buffer(sizeof links), sums = create_buffer(LISTS * sizeof(uint32_t));
  memcpy(nodes.data, links, sizeof links);

  /* Tell the guard which addresses are good. */
  sw_range ranges[] = {
      {nodes.address, nodes.address + nodes.size, nodes.address, SW_PERMISSION_READ, 0},
      {sums.address, sums.address + sums.size, sums.address, SW_PERMISSION_WRITE, 0},
  };
  Buffer log = create_buffer(WALK_LOG_BYTES), fault = create_buffer(sizeof(sw_fault_record));
  Buffer table = create_buffer(sw_range_table_bytes(COUNT(ranges)));
  Buffer index = create_buffer(sw_range_index_bytes(INDEX_WINDOWS));
  const char *problem = sw_write_range_table(table.data, ranges, COUNT(ranges));
  require(problem == NULL, problem);
  sw_write_range_index(index.data, INDEX_WINDOWS, ranges, COUNT(ranges));

  dispatch(argv[1], (VkDeviceAddress[]){nodes.address, sums.address}, (Buffer[]){log, fault, table, index});

  const uint32_t *sum = sums.data;
  printf("sums: %" PRIu32 " %" PRIu32 " %" PRIu32 " %" PRIu32 "\n", sum[0], sum[1], sum[2], sum[3]);
  if (((const sw_fault_record *)fault.data)->state == SW_FAULT_STATE_READY) print_faults(&log, &nodes);
  if (argc > 2) {
    FILE *file = fopen(argv[2], "wb");
    require(file != NULL && fwrite(log.data, log.size, 1, file) == 1 && fclose(file) == 0, "saving the log");
  }

  const Buffer all[] = {nodes, sums, log, fault, table, index};
  for (uint32_t i = 0; i < COUNT(all); i++) {
    vkDestroyBuffer(device, all[i].handle, NULL);
    vkFreeMemory(device, all[i].memory, NULL);
  }
  vkDestroyDevice(device, NULL);
  vkDestroyInstance(instance, NULL);
  return 0;
}
