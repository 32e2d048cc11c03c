/** Functions for the C header. They use only the structs and constants that are generated before them. */
export const C_HELPERS = `
static inline size_t sw_range_table_bytes(uint32_t count) {
  return sizeof(sw_range_table_header) + sizeof(sw_range) * (size_t)count;
}

static inline int sw_compare_ranges(const void *first, const void *second) {
  uint64_t a = ((const sw_range *)first)->begin, b = ((const sw_range *)second)->begin;
  return (a > b) - (a < b);
}

/* Sorts the ranges in place and writes their table, of sw_range_table_bytes(count) bytes.
   Returns NULL, or what is wrong with them. Give aliased buffers as one range. */
static inline const char *sw_write_range_table(void *table, sw_range *ranges, uint32_t count) {
  sw_range_table_header header = {SW_RANGE_TABLE_VERSION, count, (uint32_t)sizeof(sw_range), 0};
  if (count > 0) qsort(ranges, count, sizeof *ranges, sw_compare_ranges);
  for (uint32_t i = 0; i < count; i++) {
    if (ranges[i].begin >= ranges[i].end) return "a range is empty or wraps";
    if (ranges[i].device == 0) return "a range is at device address 0";
    if (ranges[i].end - ranges[i].begin > UINT64_MAX - ranges[i].device) return "a range wraps on the device";
    if (i > 0 && ranges[i].begin < ranges[i - 1].end) return "two ranges overlap";
    ranges[i].zero = 0;
  }
  memcpy(table, &header, sizeof header);
  if (count > 0) memcpy((char *)table + sizeof header, ranges, sizeof *ranges * count);
  return NULL;
}

static inline size_t sw_range_index_bytes(uint32_t windows) {
  return sizeof(sw_range_index_header) + sizeof(sw_range_window) * (size_t)windows;
}

static inline uint64_t sw_granules(const sw_range *range, uint32_t shift) {
  return ((range->end - 1) >> shift) - (range->begin >> shift) + 1;
}

/* Writes the range index, of sw_range_index_bytes(windows) bytes, for ranges that sw_write_range_table has accepted.
   windows is a power of two; 64 for each range, and at least 4096, is enough. Write it whenever the table changes. */
static inline void sw_write_range_index(void *index, uint32_t windows, const sw_range *ranges, uint32_t count) {
  sw_range_index_header header = {30, windows - 1, 0};
  sw_range_window *slots = (sw_range_window *)((char *)index + sizeof header);
  for (uint32_t i = 1; i < count; i++) {
    while (((ranges[i - 1].end - 1) ^ ranges[i].begin) >> header.shift == 0) header.shift--;
  }
  for (; header.shift < 30; header.shift++) {
    uint64_t granules = 0;
    for (uint32_t i = 0; i < count; i++) granules += sw_granules(&ranges[i], header.shift);
    if (granules <= windows) break;
  }
  memset(index, 0, sw_range_index_bytes(windows));
  memcpy(index, &header, sizeof header);
  for (uint32_t i = 0; i < count; i++) {
    const sw_range *range = &ranges[i];
    int is_huge = range->end - range->begin > SW_WINDOW_BYTES_LIMIT;
    for (uint64_t n = 0; n < sw_granules(range, header.shift) && n < windows; n++) {
      uint64_t granule = (range->begin >> header.shift) + n;
      uint64_t begin = is_huge && n > 0 ? granule << header.shift : range->begin;
      uint32_t size = (uint32_t)(range->end - begin > SW_WINDOW_BYTES_LIMIT ? SW_WINDOW_BYTES_LIMIT : range->end - begin);
      sw_range_window window = {begin, range->permissions & SW_PERMISSION_READ ? size : 0,
                                range->permissions & SW_PERMISSION_WRITE ? size : 0};
      slots[granule & header.mask] = window;
    }
  }
}

/* The row of a binding's entry in the binding table. */
static inline uint32_t sw_directory_row(uint32_t set, uint32_t binding) {
  return 1 + binding * SW_BINDING_TABLE_SETS + set;
}

/* Marks a resource as made or destroyed. Cookie 0 must be marked as alive. */
static inline void sw_set_alive(sw_descriptor_global *global, uint32_t cookie, int alive) {
  uint32_t *word = (uint32_t *)(global + 1) + (cookie >> 5);
  *word = alive ? *word | 1u << (cookie & 31) : *word & ~(1u << (cookie & 31));
}

/* The log's entry for a site, counted from 1. */
static inline const sw_log_entry *sw_log_entry_of(const void *log, uint32_t site) {
  return (const sw_log_entry *)((const char *)log + sizeof(sw_log_header)) + (site - 1);
}
`;
