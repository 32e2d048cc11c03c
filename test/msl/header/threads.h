// Atomics, barriers, and what lanes do together. Functions without a body can be checked but not run.
namespace model {
template <class T> struct unpacked { typedef T type; };
template <class V> struct unpacked<metal::packed_of<V>> { typedef V type; };
template <class T> using number = metal::enable_if_t<lanes<T> <= 4 && !__is_same(decltype(lane(T(), 0)), bool), typename unpacked<T>::type>;
}
DEFINE(dfdx, (T x), host_derivative(x, 0))
DEFINE(dfdy, (T x), host_derivative(x, 1))
DEFINE(fwidth, (T x), __builtin_fabsf(host_derivative(x, 0)) + __builtin_fabsf(host_derivative(x, 1)))

namespace metal {
FLOATS(TAKES1, dfdx) FLOATS(TAKES1, dfdy) FLOATS(TAKES1, fwidth)
inline void discard_fragment() { model::host_discard(); }
inline bool simd_is_helper_thread() { return model::host_is_helper(); }
uint get_num_samples();
float2 get_sample_position(uint sample);

enum class mem_flags { mem_none = 0, mem_device = 1, mem_threadgroup = 2, mem_texture = 4 };
constexpr mem_flags operator|(mem_flags a, mem_flags b) { return mem_flags(int(a) | int(b)); }
inline void threadgroup_barrier(mem_flags) { model::host_barrier(); }
void simdgroup_barrier(mem_flags);

enum memory_order {
  memory_order_relaxed,
#if __METAL_VERSION__ >= 320
  memory_order_seq_cst
#endif
};
#if __METAL_VERSION__ >= 320
enum thread_scope { thread_scope_thread, thread_scope_simdgroup, thread_scope_threadgroup, thread_scope_device };
inline void atomic_thread_fence(mem_flags, memory_order, thread_scope = thread_scope_device) { __atomic_thread_fence(5); }
#endif

template <class T> struct atomic {
  atomic() = default;
  atomic(const atomic&) = delete;
  void operator=(const atomic&) = delete;
  T word_;
};
typedef atomic<int> atomic_int;
typedef atomic<uint> atomic_uint;

#define WORD(T) (T*)model::host_atomic_word((ulong)p)
#define FETCH(space, T, name) \
  inline T atomic_fetch_##name##_explicit(volatile space atomic<T>* p, T v, memory_order) { return __atomic_fetch_##name(WORD(T), v, 0); }
#define ATOMIC_BASICS(space, T)                                                                                        \
  inline T atomic_load_explicit(const volatile space atomic<T>* p, memory_order) { return as_type<T>(__atomic_load_n(WORD(uint), 0)); } \
  inline T atomic_exchange_explicit(volatile space atomic<T>* p, T v, memory_order) {                                  \
    return as_type<T>(__atomic_exchange_n(WORD(uint), as_type<uint>(v), 0));                                           \
  }                                                                                                                    \
  inline void atomic_store_explicit(volatile space atomic<T>* p, T v, memory_order o) { atomic_exchange_explicit(p, v, o); } \
  inline bool atomic_compare_exchange_weak_explicit(volatile space atomic<T>* p, thread T* seen, T v, memory_order, memory_order) { \
    return __atomic_compare_exchange_n(WORD(uint), (uint*)(ulong)seen, as_type<uint>(v), true, 0, 0);                  \
  }                                                                                                                    \
  FETCH(space, T, add) FETCH(space, T, sub)
#define ATOMICS(space, T) ATOMIC_BASICS(space, T) \
  FETCH(space, T, and) FETCH(space, T, or) FETCH(space, T, xor) FETCH(space, T, min) FETCH(space, T, max)
ATOMICS(device, int) ATOMICS(device, uint) ATOMICS(threadgroup, int) ATOMICS(threadgroup, uint)
#if __METAL_VERSION__ >= 300
typedef atomic<float> atomic_float;
ATOMIC_BASICS(device, float)
#endif
#if __METAL_VERSION__ >= 240
typedef atomic<ulong> atomic_ulong;
void atomic_min_explicit(volatile device atomic_ulong*, ulong, memory_order);
void atomic_max_explicit(volatile device atomic_ulong*, ulong, memory_order);
#endif

#define VOTE(prefix)                                                                        \
  struct prefix##_vote {                                                                    \
    typedef ulong vote_t;                                                                   \
    explicit prefix##_vote(vote_t);                                                         \
    explicit operator vote_t() const;                                                       \
    bool all() const, any() const;                                                          \
  };                                                                                        \
  prefix##_vote prefix##_ballot(bool), prefix##_active_threads_mask();                      \
  bool prefix##_all(bool), prefix##_any(bool), prefix##_is_first();
#define ACROSS(name, ...) template <class T> model::number<T> simd_##name(__VA_ARGS__); template <class T> model::number<T> quad_##name(__VA_ARGS__);
VOTE(simd) VOTE(quad)
ACROSS(broadcast, T, ushort) ACROSS(shuffle, T, ushort) ACROSS(shuffle_xor, T, ushort) ACROSS(shuffle_up, T, ushort)
ACROSS(shuffle_down, T, ushort) ACROSS(shuffle_rotate_up, T, ushort) ACROSS(shuffle_rotate_down, T, ushort)
ACROSS(broadcast_first, T) ACROSS(sum, T) ACROSS(product, T) ACROSS(min, T) ACROSS(max, T) ACROSS(and, T) ACROSS(or, T) ACROSS(xor, T)
ACROSS(prefix_inclusive_sum, T) ACROSS(prefix_exclusive_sum, T) ACROSS(prefix_inclusive_product, T) ACROSS(prefix_exclusive_product, T)

namespace interpolation { struct perspective; struct no_perspective; }
template <class T, class Mode> struct interpolant {
  T interpolate_at_center() const, interpolate_at_centroid() const;
  T interpolate_at_sample(uint) const, interpolate_at_offset(float2) const;
};
}
