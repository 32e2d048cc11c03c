/* Runs the C packer on the scenarios that scenario.ts writes to standard input, and prints a line for each. */
#define _DEFAULT_SOURCE
#include "air_constants.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

_Static_assert(sizeof(air_constant_read) == 12 && sizeof(air_constant_range) == 16, "the ABI's sizes");
_Static_assert(sizeof(air_constant_binding) == 24 && sizeof(air_constant_layout) == 64, "the ABI's sizes");
_Static_assert(sizeof(air_constant_result) == 12, "the ABI's sizes");

/* Where an array lies, if not at an offset of the destination. */
enum { ABSENT = -1, OWN = -2, TOP_OF_MEMORY = -3 };

static struct { void *start; size_t bytes; } mappings[32];
static int mapping_count;

static long long number(void)
{
    long long value;
    if (scanf("%lld", &value) != 1)
        exit(0);
    return value;
}

/* An unreadable page follows the last byte. */
static uint8_t *fenced(size_t bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), usable = (bytes + page - 1) / page * page;
    uint8_t *start = mmap(NULL, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || mprotect(start + usable, page, PROT_NONE) != 0)
        abort();
    mappings[mapping_count].start = start;
    mappings[mapping_count++].bytes = usable + page;
    return start + usable - bytes;
}

static const void *array(uint8_t *destination, size_t width)
{
    long long place = number();
    size_t count = (size_t)number();
    uint8_t *items = place >= 0 ? destination + place : fenced(count * width);
    for (size_t i = 0; i < count; i++) {
        uint32_t value = (uint32_t)number();
        memcpy(items + i * width, &value, width);
    }
    return place == ABSENT ? NULL : place == TOP_OF_MEMORY ? (void *)(UINTPTR_MAX - 3) : items;
}

int main(void)
{
    for (;;) {
        long long missing = number();
        size_t capacity = (size_t)number();
        uint8_t *destination = memset(fenced(capacity), 0x6b, capacity), *before = fenced(capacity);
        air_constant_layout layout;
        layout.constant_bytes = (uint32_t)number();
        layout.upload_alignment = (uint32_t)number();
        layout.ubo_begin = (uint32_t)number();
        layout.ubo_bytes = (uint32_t)number();
        layout.range_count = (size_t)number();
        layout.read_count = (size_t)number();
        layout.immediate_begin = (uint32_t)number();
        layout.immediate_words = (uint32_t)number();
        layout.ranges = array(destination, 4);
        layout.reads = array(destination, 4);
        layout.immediates = array(destination, 4);
        air_constant_binding bindings[AIR_CONSTANT_MAX_BINDINGS] = {{0}};
        for (long long count = number(); count > 0; count--) {
            air_constant_binding *binding = &bindings[number()];
            binding->bytes = (size_t)number();
            binding->minimum_bytes = (size_t)number();
            binding->data = array(destination, 1);
        }
        memcpy(before, destination, capacity);
        air_constant_result result = air_pack_constants(missing == 0 ? NULL : &layout, missing == 1 ? NULL : bindings,
                                                        missing == 2 ? NULL : destination, capacity);
        printf("%u %u %u %d ", result.status, result.written_bytes, result.padded_bytes,
               memcmp(before, destination, capacity) != 0);
        for (size_t i = 0; i < capacity; i++)
            printf("%02x", destination[i]);
        putchar('\n');
        while (mapping_count > 0) {
            mapping_count--;
            munmap(mappings[mapping_count].start, mappings[mapping_count].bytes);
        }
    }
}
