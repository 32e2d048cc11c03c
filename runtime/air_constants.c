/* The twin of packConstants, for drivers. One table of cases tests both.
 * SPDX-License-Identifier: MIT */
#include "air_constants.h"

/* A freestanding build has no <string.h>, though every compiler needs these two. */
void *memcpy(void *destination, const void *source, size_t bytes);
void *memset(void *destination, int value, size_t bytes);

/* Sums of the layout's 32-bit fields are taken in 64 bits, so none overflows. */
static int spans_overlap(uint64_t a, uint64_t a_bytes, uint64_t b, uint64_t b_bytes)
{
    return a_bytes > 0 && b_bytes > 0 && a < b + b_bytes && b < a + a_bytes;
}

static int touches_image(const air_constant_layout *layout, const uint8_t *image, const void *data, size_t bytes)
{
    uintptr_t a = (uintptr_t)image, b = (uintptr_t)data;
    if (bytes == 0)
        return 0;
    if (layout->constant_bytes > UINTPTR_MAX - a || bytes > UINTPTR_MAX - b)
        return 1;
    return spans_overlap(a, layout->constant_bytes, b, bytes);
}

static int is_array(const void *items, size_t count, size_t most)
{
    return count <= most && (items != NULL || count == 0);
}

static int is_bound(const air_constant_binding *binding)
{
    return binding->data != NULL && binding->bytes >= binding->minimum_bytes;
}

static int holds(const air_constant_range *range, const air_constant_read *read)
{
    return read->binding == range->binding && read->offset >= range->source_begin &&
           (uint64_t)read->offset + read->bytes <= range->source_end;
}

static uint32_t length_of(const air_constant_range *range)
{
    return range->source_end - range->source_begin;
}

static uint32_t check_layout(const air_constant_layout *layout, const air_constant_binding *bindings,
                             const uint8_t *image, size_t capacity)
{
    if (layout == NULL || bindings == NULL || image == NULL)
        return AIR_CONSTANT_ARGUMENT;
    uint32_t bytes = layout->constant_bytes, alignment = layout->upload_alignment;
    uint64_t pool_bytes = 4 * (uint64_t)layout->immediate_words;
    if (bytes == 0 || bytes > AIR_CONSTANT_MAX_BYTES || bytes % 16 != 0 ||
        !is_array(layout->ranges, layout->range_count, AIR_CONSTANT_MAX_RANGES) ||
        !is_array(layout->reads, layout->read_count, AIR_CONSTANT_MAX_READS) ||
        !is_array(layout->immediates, layout->immediate_words, AIR_CONSTANT_MAX_BYTES / 4))
        return AIR_CONSTANT_ARGUMENT;
    if (capacity < bytes)
        return AIR_CONSTANT_CAPACITY;
    if (alignment < 16 || alignment > 256 || (alignment & (alignment - 1)) != 0 ||
        (uint64_t)layout->ubo_begin + layout->ubo_bytes > bytes || (layout->ubo_begin | layout->ubo_bytes) % 16 != 0 ||
        layout->immediate_begin + pool_bytes > bytes ||
        (pool_bytes > 0 && (layout->immediate_begin | pool_bytes) % 16 != 0) ||
        spans_overlap(layout->ubo_begin, layout->ubo_bytes, layout->immediate_begin, pool_bytes))
        return AIR_CONSTANT_LAYOUT;
    if (touches_image(layout, image, layout, sizeof *layout) ||
        touches_image(layout, image, bindings, AIR_CONSTANT_MAX_BINDINGS * sizeof *bindings) ||
        touches_image(layout, image, layout->ranges, layout->range_count * sizeof *layout->ranges) ||
        touches_image(layout, image, layout->reads, layout->read_count * sizeof *layout->reads) ||
        touches_image(layout, image, layout->immediates, (size_t)pool_bytes))
        return AIR_CONSTANT_ALIAS;
    return AIR_CONSTANT_OK;
}

static uint32_t check_range(const air_constant_layout *layout, const air_constant_binding *bindings,
                            const uint8_t *image, size_t index)
{
    const air_constant_range *range = &layout->ranges[index];
    if (range->binding >= AIR_CONSTANT_MAX_BINDINGS || range->source_begin >= range->source_end ||
        (range->source_begin | range->source_end | range->destination_begin) % layout->upload_alignment != 0 ||
        range->destination_begin < layout->ubo_begin ||
        (uint64_t)range->destination_begin + length_of(range) > layout->ubo_begin + layout->ubo_bytes)
        return AIR_CONSTANT_LAYOUT;
    for (const air_constant_range *other = layout->ranges; other < range; other++) {
        if (spans_overlap(range->destination_begin, length_of(range), other->destination_begin, length_of(other)))
            return AIR_CONSTANT_LAYOUT;
    }
    const air_constant_binding *binding = &bindings[range->binding];
    if (!is_bound(binding) || binding->minimum_bytes == 0)
        return AIR_CONSTANT_BINDING;
    if (touches_image(layout, image, binding->data, binding->bytes))
        return AIR_CONSTANT_ALIAS;
    for (size_t i = 0; i < layout->read_count; i++) {
        if (holds(range, &layout->reads[i]))
            return AIR_CONSTANT_OK;
    }
    return AIR_CONSTANT_READ;
}

static uint32_t check_read(const air_constant_layout *layout, const air_constant_binding *bindings,
                           const air_constant_read *read)
{
    if (read->binding >= AIR_CONSTANT_MAX_BINDINGS || read->bytes == 0 || (read->bytes | read->offset) % 4 != 0 ||
        !is_bound(&bindings[read->binding]) || (uint64_t)read->offset + read->bytes > bindings[read->binding].bytes)
        return AIR_CONSTANT_READ;
    for (size_t i = 0; i < layout->range_count; i++) {
        if (holds(&layout->ranges[i], read))
            return AIR_CONSTANT_OK;
    }
    return AIR_CONSTANT_READ;
}

air_constant_result air_pack_constants(const air_constant_layout *layout, const air_constant_binding *bindings,
                                       uint8_t *destination, size_t destination_bytes)
{
    air_constant_result result = {check_layout(layout, bindings, destination, destination_bytes), 0, 0};
    for (size_t i = 0; result.status == AIR_CONSTANT_OK && i < layout->range_count; i++)
        result.status = check_range(layout, bindings, destination, i);
    for (size_t i = 0; result.status == AIR_CONSTANT_OK && i < layout->read_count; i++)
        result.status = check_read(layout, bindings, &layout->reads[i]);
    if (result.status != AIR_CONSTANT_OK)
        return result;

    for (size_t i = 0; i < layout->range_count; i++) {
        const air_constant_range *range = &layout->ranges[i];
        const air_constant_binding *binding = &bindings[range->binding];
        /* The range holds a read, and that lies in the buffer, so the range starts there too. */
        size_t available = binding->bytes - range->source_begin;
        uint32_t length = length_of(range), present = available < length ? (uint32_t)available : length;
        memcpy(destination + range->destination_begin, binding->data + range->source_begin, present);
        memset(destination + range->destination_begin + present, 0, length - present);
        result.written_bytes += length;
        result.padded_bytes += length - present;
    }
    for (uint32_t i = 0; i < 4 * layout->immediate_words; i++)
        destination[layout->immediate_begin + i] = (uint8_t)(layout->immediates[i / 4] >> (8 * (i % 4)));
    result.written_bytes += 4 * layout->immediate_words;
    return result;
}
