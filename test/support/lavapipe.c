// Runs jobs on the first Vulkan 1.3 device. lavapipe.ts writes them to standard input as words, in the order that this
// file reads them. For each job, the bytes of its buffers and images go to standard output. Any failure ends the
// process, as does a job that takes more than argv[1] seconds. Objects are left for the exit to free.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

#define S(name) .sType = VK_STRUCTURE_TYPE_##name
#define CHECK(call) do { VkResult r_ = (call); if (r_ != VK_SUCCESS) { \
  fprintf(stderr, "%.40s gave %d\n", #call, r_); _exit(1); } } while (0)
#define NEW(type, count) ((type *)calloc((count) + 1, sizeof(type)))
#define ABSENT 0xffffffffu

typedef struct { VkBuffer handle; VkBufferView view; void *bytes; uint32_t size; } Buffer;
typedef struct { VkImage handle; VkImageView view; VkFormat format; Buffer staging; uint32_t levels; VkBufferImageCopy copies[16]; } Image;

static VkDevice device;
static VkCommandBuffer cmd;
static Buffer *buffers;
static Image *images;
static VkPipelineLayout layout;

static uint32_t word(void) {
  uint32_t value;
  if (fread(&value, 4, 1, stdin) != 1) _exit(0);
  return value;
}

static float real(void) { return (union { uint32_t bits; float value; }){word()}.value; }

/** A byte count, then that many bytes padded to a word. The copy ends with a zero. */
static void *blob(uint32_t *size) {
  uint32_t bytes = word(), words = (bytes + 3) / 4;
  void *data = NEW(uint32_t, words);
  if (fread(data, 4, words, stdin) != words) _exit(1);
  if (size) *size = bytes;
  return data;
}

/** Lavapipe has one memory type, which the host can see. */
static VkDeviceMemory allocate(VkDeviceSize size) {
  VkMemoryAllocateFlagsInfo flags = {S(MEMORY_ALLOCATE_FLAGS_INFO), .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkDeviceMemory memory;
  CHECK(vkAllocateMemory(device, &(VkMemoryAllocateInfo){S(MEMORY_ALLOCATE_INFO), &flags, size}, 0, &memory));
  return memory;
}

static Buffer read_buffer(void) {
  Buffer b = {0};
  VkFormat format = word();
  void *contents = blob(&b.size);
  VkBufferUsageFlags usage = 0xff | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  CHECK(vkCreateBuffer(device, &(VkBufferCreateInfo){S(BUFFER_CREATE_INFO), .size = b.size, .usage = usage}, 0, &b.handle));
  VkMemoryRequirements need;
  vkGetBufferMemoryRequirements(device, b.handle, &need);
  VkDeviceMemory memory = allocate(need.size);
  CHECK(vkBindBufferMemory(device, b.handle, memory, 0));
  CHECK(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, &b.bytes));
  memcpy(b.bytes, contents, b.size);
  free(contents);
  VkBufferViewCreateInfo view = {S(BUFFER_VIEW_CREATE_INFO), .buffer = b.handle, .format = format, .range = VK_WHOLE_SIZE};
  if (format) CHECK(vkCreateBufferView(device, &view, 0, &b.view));
  return b;
}

static uint32_t minify(uint32_t size, uint32_t level) { return size >> level ? size >> level : 1; }

static Image read_image(void) {
  VkImageCreateInfo info = {S(IMAGE_CREATE_INFO), .samples = 1};
  VkImageViewCreateInfo view = {S(IMAGE_VIEW_CREATE_INFO)};
  info.imageType = word(), view.viewType = word(), info.flags = word(), info.usage = word();
  view.format = info.format = word();
  info.extent.width = word(), info.extent.height = word(), info.extent.depth = word();
  info.mipLevels = word(), info.arrayLayers = word();
  view.components.r = word(), view.components.g = word(), view.components.b = word(), view.components.a = word();
  view.subresourceRange = (VkImageSubresourceRange){word(), 0, info.mipLevels, 0, info.arrayLayers};
  Image image = {.format = info.format, .levels = info.mipLevels};
  for (uint32_t level = 0; level < image.levels; level++)
    image.copies[level] = (VkBufferImageCopy){word(), 0, 0, {view.subresourceRange.aspectMask, level, 0, info.arrayLayers}, {0},
      {minify(info.extent.width, level), minify(info.extent.height, level), minify(info.extent.depth, level)}};
  image.staging = read_buffer();
  CHECK(vkCreateImage(device, &info, 0, &image.handle));
  VkMemoryRequirements need;
  vkGetImageMemoryRequirements(device, image.handle, &need);
  CHECK(vkBindImageMemory(device, image.handle, allocate(need.size), 0));
  view.image = image.handle;
  CHECK(vkCreateImageView(device, &view, 0, &image.view));
  VkImageMemoryBarrier general = {S(IMAGE_MEMORY_BARRIER), .newLayout = VK_IMAGE_LAYOUT_GENERAL, .image = image.handle,
    .subresourceRange = view.subresourceRange};
  vkCmdPipelineBarrier(cmd, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, 0, 0, 0, 1, &general);
  vkCmdCopyBufferToImage(cmd, image.staging.handle, image.handle, VK_IMAGE_LAYOUT_GENERAL, image.levels, image.copies);
  return image;
}

static VkSampler read_sampler(void) {
  VkSamplerCreateInfo info = {S(SAMPLER_CREATE_INFO)};
  info.magFilter = word(), info.minFilter = word(), info.mipmapMode = word();
  info.addressModeU = word(), info.addressModeV = word(), info.addressModeW = word();
  info.mipLodBias = real(), info.minLod = real(), info.maxLod = real();
  info.compareEnable = word(), info.compareOp = word(), info.borderColor = word(), info.unnormalizedCoordinates = word();
  VkSampler sampler;
  CHECK(vkCreateSampler(device, &info, 0, &sampler));
  return sampler;
}

static VkDescriptorSet read_set(VkDescriptorSetLayout *set_layout) {
  uint32_t count = word();
  VkDescriptorSetLayoutBinding *bindings = NEW(VkDescriptorSetLayoutBinding, count);
  VkDescriptorPoolSize *sizes = NEW(VkDescriptorPoolSize, count);
  for (uint32_t i = 0; i < count; i++) {
    bindings[i].binding = word(), bindings[i].stageFlags = VK_SHADER_STAGE_ALL;
    sizes[i].type = bindings[i].descriptorType = word();
    sizes[i].descriptorCount = bindings[i].descriptorCount = word();
  }
  CHECK(vkCreateDescriptorSetLayout(device, &(VkDescriptorSetLayoutCreateInfo){S(DESCRIPTOR_SET_LAYOUT_CREATE_INFO),
    .bindingCount = count, .pBindings = bindings}, 0, set_layout));
  VkDescriptorPool pool;
  CHECK(vkCreateDescriptorPool(device, &(VkDescriptorPoolCreateInfo){S(DESCRIPTOR_POOL_CREATE_INFO), .maxSets = 1,
    .poolSizeCount = count, .pPoolSizes = sizes}, 0, &pool));
  VkDescriptorSet set;
  CHECK(vkAllocateDescriptorSets(device, &(VkDescriptorSetAllocateInfo){S(DESCRIPTOR_SET_ALLOCATE_INFO), 0, pool, 1, set_layout}, &set));
  for (uint32_t i = 0; i < count; i++) {
    for (uint32_t element = 0; element < bindings[i].descriptorCount; element++) {
      uint32_t buffer = word(), image = word();
      VkDescriptorImageInfo image_info = {word() ? read_sampler() : 0, image == ABSENT ? 0 : images[image].view, VK_IMAGE_LAYOUT_GENERAL};
      Buffer b = buffer == ABSENT ? (Buffer){0} : buffers[buffer];
      vkUpdateDescriptorSets(device, 1, &(VkWriteDescriptorSet){S(WRITE_DESCRIPTOR_SET), 0, set, bindings[i].binding, element, 1,
        bindings[i].descriptorType, &image_info, &(VkDescriptorBufferInfo){b.handle, 0, VK_WHOLE_SIZE}, &b.view}, 0, 0);
    }
  }
  return set;
}

static void read_addresses(void *bytes) {
  for (uint32_t count = word(); count--;) {
    uint32_t offset = word();
    VkDeviceAddress address = vkGetBufferDeviceAddress(device, &(VkBufferDeviceAddressInfo){S(BUFFER_DEVICE_ADDRESS_INFO), 0, buffers[word()].handle});
    memcpy((char *)bytes + offset, &address, 8);
  }
}

/** Makes `layout`, and binds the descriptor sets and the push constants. */
static void read_layout(VkPipelineBindPoint point) {
  VkDescriptorSetLayout set_layouts[32];
  VkDescriptorSet sets[32];
  uint32_t count = word();
  for (uint32_t i = 0; i < count; i++) sets[i] = read_set(&set_layouts[i]);
  VkPushConstantRange range = {VK_SHADER_STAGE_ALL};
  void *constants = blob(&range.size);
  read_addresses(constants);
  CHECK(vkCreatePipelineLayout(device, &(VkPipelineLayoutCreateInfo){S(PIPELINE_LAYOUT_CREATE_INFO), 0, 0, count, set_layouts,
    range.size > 0, &range}, 0, &layout));
  if (count) vkCmdBindDescriptorSets(cmd, point, layout, 0, count, sets, 0, 0);
  if (range.size) vkCmdPushConstants(cmd, layout, VK_SHADER_STAGE_ALL, 0, range.size, constants);
}

static VkPipelineShaderStageCreateInfo read_stage(VkShaderStageFlagBits stage) {
  VkPipelineShaderStageCreateInfo info = {S(PIPELINE_SHADER_STAGE_CREATE_INFO), .stage = stage};
  uint32_t size;
  void *code = blob(&size);
  CHECK(vkCreateShaderModule(device, &(VkShaderModuleCreateInfo){S(SHADER_MODULE_CREATE_INFO), 0, 0, size, code}, 0, &info.module));
  info.pName = blob(0);
  uint32_t count = word();
  VkSpecializationMapEntry *entries = NEW(VkSpecializationMapEntry, count);
  for (uint32_t i = 0; i < count; i++) entries[i].constantID = word(), entries[i].offset = i * 8, entries[i].size = word();
  VkSpecializationInfo *specialization = NEW(VkSpecializationInfo, 1);
  *specialization = (VkSpecializationInfo){count, entries, count * 8, blob(0)};
  info.pSpecializationInfo = specialization;
  return info;
}

static void barrier(void) {
  VkMemoryBarrier all = {S(MEMORY_BARRIER), 0, VK_ACCESS_MEMORY_WRITE_BIT, VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  vkCmdPipelineBarrier(cmd, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1, &all, 0, 0, 0, 0);
}

static void read_dispatch(void) {
  read_layout(VK_PIPELINE_BIND_POINT_COMPUTE);
  VkComputePipelineCreateInfo info = {S(COMPUTE_PIPELINE_CREATE_INFO), .stage = read_stage(VK_SHADER_STAGE_COMPUTE_BIT), .layout = layout};
  VkPipeline pipeline;
  CHECK(vkCreateComputePipelines(device, 0, 1, &info, 0, &pipeline));
  vkCmdBindPipeline(cmd, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  uint32_t x = word(), y = word(), z = word();
  vkCmdDispatch(cmd, x, y, z);
}

static VkRenderingAttachmentInfo read_attachment(VkFormat *format) {
  uint32_t image = word();
  *format = image == ABSENT ? VK_FORMAT_UNDEFINED : images[image].format;
  return (VkRenderingAttachmentInfo){S(RENDERING_ATTACHMENT_INFO), .imageView = image == ABSENT ? 0 : images[image].view,
    .imageLayout = VK_IMAGE_LAYOUT_GENERAL};
}

static void read_draw(void) {
  read_layout(VK_PIPELINE_BIND_POINT_GRAPHICS);
  VkPipelineShaderStageCreateInfo stages[2];
  stages[0] = read_stage(VK_SHADER_STAGE_VERTEX_BIT), stages[1] = read_stage(VK_SHADER_STAGE_FRAGMENT_BIT);
  VkPipelineVertexInputDivisorStateCreateInfoEXT divisors = {S(PIPELINE_VERTEX_INPUT_DIVISOR_STATE_CREATE_INFO_EXT)};
  divisors.vertexBindingDivisorCount = word(), divisors.pVertexBindingDivisors = blob(0);
  VkPipelineVertexInputStateCreateInfo input = {S(PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO), &divisors};
  input.vertexAttributeDescriptionCount = word(), input.pVertexAttributeDescriptions = blob(0);
  input.vertexBindingDescriptionCount = word(), input.pVertexBindingDescriptions = blob(0);
  for (uint32_t i = 0; i < input.vertexBindingDescriptionCount; i++) {
    VkBuffer buffer = buffers[word()].handle;
    vkCmdBindVertexBuffers(cmd, input.pVertexBindingDescriptions[i].binding, 1, &buffer, &(VkDeviceSize){word()});
  }
  VkPipelineInputAssemblyStateCreateInfo assembly = {S(PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO), .topology = word()};
  VkRect2D area = {0};
  area.extent.width = word(), area.extent.height = word();
  VkPipelineViewportStateCreateInfo viewport = {S(PIPELINE_VIEWPORT_STATE_CREATE_INFO), 0, 0, 1, blob(0), 1, &area};
  VkPipelineRasterizationStateCreateInfo raster = {S(PIPELINE_RASTERIZATION_STATE_CREATE_INFO), .lineWidth = 1};
  raster.cullMode = word(), raster.frontFace = word();

  VkFormat formats[8];
  VkRenderingAttachmentInfo colors[8];
  VkPipelineRenderingCreateInfo targets = {S(PIPELINE_RENDERING_CREATE_INFO), 0, 0, word(), formats};
  for (uint32_t i = 0; i < targets.colorAttachmentCount; i++) colors[i] = read_attachment(&formats[i]);
  VkPipelineColorBlendStateCreateInfo blend = {S(PIPELINE_COLOR_BLEND_STATE_CREATE_INFO),
    .attachmentCount = targets.colorAttachmentCount, .pAttachments = blob(0)};
  for (int i = 0; i < 4; i++) blend.blendConstants[i] = real();
  VkRenderingAttachmentInfo depth = read_attachment(&targets.depthAttachmentFormat);
  VkPipelineDepthStencilStateCreateInfo test = {S(PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO), .depthTestEnable = depth.imageView != 0};
  test.depthCompareOp = word(), test.depthWriteEnable = word();

  VkPipelineMultisampleStateCreateInfo samples = {S(PIPELINE_MULTISAMPLE_STATE_CREATE_INFO), .rasterizationSamples = 1};
  VkGraphicsPipelineCreateInfo info = {S(GRAPHICS_PIPELINE_CREATE_INFO), &targets, 0, 2, stages, &input, &assembly, 0, &viewport,
    &raster, &samples, &test, &blend, 0, layout};
  VkPipeline pipeline;
  CHECK(vkCreateGraphicsPipelines(device, 0, 1, &info, 0, &pipeline));
  vkCmdBeginRendering(cmd, &(VkRenderingInfo){S(RENDERING_INFO), 0, 0, area, 1, 0, targets.colorAttachmentCount, colors, &depth});
  vkCmdBindPipeline(cmd, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
  uint32_t count = word(), instances = word(), base_vertex = word(), base_instance = word();
  if (word()) {
    vkCmdBindIndexBuffer(cmd, read_buffer().handle, 0, VK_INDEX_TYPE_UINT32);
    vkCmdDrawIndexed(cmd, count, instances, 0, base_vertex, base_instance);
  } else {
    vkCmdDraw(cmd, count, instances, base_vertex, base_instance);
  }
  vkCmdEndRendering(cmd);
}

static void run_job(VkQueue queue) {
  CHECK(vkBeginCommandBuffer(cmd, &(VkCommandBufferBeginInfo){S(COMMAND_BUFFER_BEGIN_INFO)}));
  uint32_t buffer_count = word(), image_count = word();
  buffers = NEW(Buffer, buffer_count), images = NEW(Image, image_count);
  for (uint32_t i = 0; i < buffer_count; i++) buffers[i] = read_buffer();
  for (uint32_t i = 0; i < buffer_count; i++) read_addresses(buffers[i].bytes);
  for (uint32_t i = 0; i < image_count; i++) images[i] = read_image();
  barrier();
  for (uint32_t count = word(); count--; barrier()) read_dispatch();
  for (uint32_t count = word(); count--; barrier()) read_draw();
  for (Image *image = images; image < images + image_count; image++)
    vkCmdCopyImageToBuffer(cmd, image->handle, VK_IMAGE_LAYOUT_GENERAL, image->staging.handle, image->levels, image->copies);
  CHECK(vkEndCommandBuffer(cmd));
  CHECK(vkQueueSubmit(queue, 1, &(VkSubmitInfo){S(SUBMIT_INFO), .commandBufferCount = 1, .pCommandBuffers = &cmd}, 0));
  CHECK(vkQueueWaitIdle(queue));
  for (uint32_t i = 0; i < buffer_count; i++) fwrite(buffers[i].bytes, 1, buffers[i].size, stdout);
  for (uint32_t i = 0; i < image_count; i++) fwrite(images[i].staging.bytes, 1, images[i].staging.size, stdout);
  // Marks the job as done, even if it has no bytes.
  putchar(1);
  fflush(stdout);
}

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  VkApplicationInfo app = {S(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_3};
  VkInstance instance;
  CHECK(vkCreateInstance(&(VkInstanceCreateInfo){S(INSTANCE_CREATE_INFO), .pApplicationInfo = &app}, 0, &instance));
  VkPhysicalDevice gpu;
  CHECK(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &gpu));
  VkPhysicalDeviceRobustness2FeaturesEXT robustness = {S(PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT)};
  VkPhysicalDeviceVulkan13Features f13 = {S(PHYSICAL_DEVICE_VULKAN_1_3_FEATURES), &robustness};
  VkPhysicalDeviceVulkan12Features f12 = {S(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES), &f13};
  VkPhysicalDeviceVulkan11Features f11 = {S(PHYSICAL_DEVICE_VULKAN_1_1_FEATURES), &f12};
  VkPhysicalDeviceFeatures2 features = {S(PHYSICAL_DEVICE_FEATURES_2), &f11};
  vkGetPhysicalDeviceFeatures2(gpu, &features);
  const char *extensions[] = {"VK_EXT_robustness2", "VK_EXT_vertex_attribute_divisor"};
  VkDeviceQueueCreateInfo queues = {S(DEVICE_QUEUE_CREATE_INFO), .queueCount = 1, .pQueuePriorities = &(float){1}};
  CHECK(vkCreateDevice(gpu, &(VkDeviceCreateInfo){S(DEVICE_CREATE_INFO), &features, 0, 1, &queues, 0, 0, 2, extensions}, 0, &device));
  VkQueue queue;
  vkGetDeviceQueue(device, 0, 0, &queue);
  VkCommandPool pool;
  CHECK(vkCreateCommandPool(device, &(VkCommandPoolCreateInfo){S(COMMAND_POOL_CREATE_INFO), 0, VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT}, 0, &pool));
  CHECK(vkAllocateCommandBuffers(device, &(VkCommandBufferAllocateInfo){S(COMMAND_BUFFER_ALLOCATE_INFO), 0, pool, 0, 1}, &cmd));
  for (;;) {
    alarm(atoi(argv[1]));
    run_job(queue);
  }
}
