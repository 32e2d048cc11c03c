/* Fills the constant image of a shader that shaderwright compiled for the Adreno 740. See docs/adreno.md.
 * SPDX-License-Identifier: MIT */
#ifndef AIR_CONSTANTS_H
#define AIR_CONSTANTS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define AIR_CONSTANT_MAX_BINDINGS 16
#define AIR_CONSTANT_MAX_RANGES 32
#define AIR_CONSTANT_MAX_READS 4096
#define AIR_CONSTANT_MAX_BYTES 16384

enum air_constant_status {
    AIR_CONSTANT_OK = 0,
    AIR_CONSTANT_ARGUMENT = 1, /* A null pointer, or a count past its limit. */
    AIR_CONSTANT_CAPACITY = 2, /* The destination is shorter than the image. */
    AIR_CONSTANT_LAYOUT = 3,   /* The layout contradicts itself. */
    AIR_CONSTANT_BINDING = 4,  /* A range's buffer is missing, or below its minimum. */
    AIR_CONSTANT_READ = 5,     /* A read would see something other than its buffer's bytes. */
    AIR_CONSTANT_ALIAS = 6     /* The image overlaps something that the packer reads. */
};

/* An entry of source_reads in .ir3.json. */
typedef struct air_constant_read {
    uint32_t binding;
    uint32_t offset;
    uint32_t bytes;
} air_constant_read;

/* An entry of ubo_ranges. */
typedef struct air_constant_range {
    uint32_t binding;
    uint32_t source_begin;
    uint32_t source_end;
    uint32_t destination_begin;
} air_constant_range;

typedef struct air_constant_binding {
    const uint8_t *data;
    size_t bytes;
    size_t minimum_bytes; /* From .interface.json. */
} air_constant_binding;

typedef struct air_constant_layout {
    uint32_t constant_bytes;
    uint32_t upload_alignment;
    uint32_t ubo_begin; /* These two are the allocation named ubo_ranges. */
    uint32_t ubo_bytes;
    const air_constant_range *ranges;
    size_t range_count;
    const air_constant_read *reads;
    size_t read_count;
    uint32_t immediate_begin;
    uint32_t immediate_words; /* immediates.padded_words */
    const uint32_t *immediates;
} air_constant_layout;

typedef struct air_constant_result {
    uint32_t status; /* An air_constant_status. */
    uint32_t written_bytes;
    uint32_t padded_bytes; /* How many of those are zeros past the end of a buffer. */
} air_constant_result;

/* Copies the ranges and the literal pool into the destination, and leaves its other bytes alone.
 * A refusal changes no byte. No buffer is read past its `bytes`. `bindings` has AIR_CONSTANT_MAX_BINDINGS entries. */
air_constant_result air_pack_constants(const air_constant_layout *layout, const air_constant_binding *bindings,
                                       uint8_t *destination, size_t destination_bytes);

#ifdef __cplusplus
}
#endif

#endif
