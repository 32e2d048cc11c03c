// Textures and samplers. Each shape has only its own methods, and each method asks for its kind of access.
// When run, images have one level, and the job's own sampler does the filtering.
namespace model {
enum operation { read_texel, write_texel, filter_texels, gather_texels };
template <class V> uint4 words(V v) { uint4 out(0); EACH(lanes<V>) out[i] = as_type<uint>(lane(v, i)); return out; }
/** `extra` is the texel to write, the level to read, or the layer, the component or sample, whether to compare, and the reference. */
inline float4 ask(operation what, const image* of, ulong sampler, uint4 at, uint4 extra, uint4 offset = uint4(0)) {
  uint4 request[] = {uint4(what, of->id, sampler, 0), at, extra, offset}, answer;
  host_request((const uint*)request, (uint*)&answer);
  return as_type<float4>(answer);
}
inline uint* word(const image* of, uint4 at, uint layer) { return of->words + ((at.z + layer) * of->height + at.y) * of->width + at.x; }
template <class T> metal::vec<T, 4> typed(float4 bits) {
  if constexpr (__is_floating_point(T)) return metal::vec<T, 4>(bits);
  else return metal::vec<T, 4>(as_type<uint4>(bits));
}
template <class T> metal::vec<T, 4> load(const image* of, uint4 at, uint layer, uint sample, uint lod) {
  if (of->words && at.x < of->width && at.y < of->height) return metal::vec<T, 4>(*word(of, at, layer), 0, 0, 1);
  return typed<T>(ask(read_texel, of, 0, uint4(at.xy, at.z + layer, sample), uint4(lod)));
}
template <class T> void store(const image* of, uint4 at, uint layer, metal::vec<T, 4> value) {
  uint4 bits = __is_floating_point(T) ? as_type<uint4>(float4(value)) : uint4(value);
  if (of->words && at.x < of->width && at.y < of->height) *word(of, at, layer) = bits.x;
  else ask(write_texel, of, 0, uint4(at.xy, at.z + layer, 0), bits);
}
}

namespace metal {
enum class access { sample, read, write, read_write };
enum class component { x, y, z, w };
enum class coord { normalized, pixel };
enum class filter { nearest, linear };
enum class address { clamp_to_zero, clamp_to_edge, repeat, mirrored_repeat };
struct sampler {
  ulong id_ = 0;
  constexpr sampler() {}
  template <class... A, enable_if_t<(... && __is_enum(A)), int> = 0> constexpr explicit sampler(A...) {}
};
struct bias { explicit bias(float) {} };
struct level { explicit level(float) {} };
struct min_lod_clamp { explicit min_lod_clamp(float) {} };
struct gradient2d { gradient2d(float2, float2) {} };
struct gradient3d { gradient3d(float3, float3) {} };
struct gradientcube { gradientcube(float3, float3) {} };

#define SAMPLED ONLY_IF(A == access::sample)
#define READABLE ONLY_IF(A != access::write)
#define WRITABLE ONLY_IF(A == access::write || A == access::read_write)
#define SPREAD(...) __VA_ARGS__
#define TEXTURE(name, Result, usual, ...)                                                                  \
  template <class T, access A = access::usual> struct name {                                               \
    static_assert(__is_arithmetic(T) && sizeof(T) > 1 && (sizeof(T) < 8 || __METAL_VERSION__ >= 310), "not a texel type"); \
    typedef Result R;                                                                                      \
    const model::image* image_;                                                                            \
    static R result(vec<T, 4> texel) { if constexpr (model::lanes<R> == 1) return texel[0]; else return texel; } \
    void fence() const WRITABLE {}                                                                         \
    __VA_ARGS__                                                                                            \
  };                                                                                                       \
  template <class T, access A> bool is_null_texture(name<T, A> texture) { return !texture.image_; }
#define COLOUR(name, usual, ...) TEXTURE(name, SPREAD(vec<T, 4>), usual, __VA_ARGS__)
#define DEPTH(name, usual, ...) TEXTURE(name, T, usual, __VA_ARGS__)
#define SIZE(axis) uint get_##axis(uint lod = 0) const { return max(image_->axis >> lod, 1u); }
#define FLAT_SIZE(axis) uint get_##axis() const { return image_->axis; }
#define LEVELS uint get_num_mip_levels() const { return 1; }
#define LAYERS(faces) uint get_array_size() const { return image_->layers / faces; }
#define PLANE SIZE(width) SIZE(height) LEVELS
#define MULTISAMPLED(layer, ...) FLAT_SIZE(width) FLAT_SIZE(height) uint get_num_samples() const { return image_->samples; } \
  R read(uint2 at, __VA_ARGS__) const { return result(model::load<T>(image_, model::words(at), layer, sample, 0)); }

#if __METAL_VERSION__ >= 310
#define TEXEL_ATOMIC(name, place, word) \
  vec<T, 4> atomic_##name(SPREAD place, vec<T, 4> v) const WRITABLE { return atomic_##name##_explicit((device atomic<T>*)(ulong)word, v[0], memory_order_relaxed); }
#define TEXEL_ATOMICS(place, word)                                                                                    \
  TEXEL_ATOMIC(fetch_add, place, word) TEXEL_ATOMIC(fetch_sub, place, word) TEXEL_ATOMIC(fetch_min, place, word)      \
  TEXEL_ATOMIC(fetch_max, place, word) TEXEL_ATOMIC(fetch_and, place, word) TEXEL_ATOMIC(fetch_or, place, word)       \
  TEXEL_ATOMIC(fetch_xor, place, word) TEXEL_ATOMIC(exchange, place, word)                                            \
  vec<T, 4> atomic_load(SPREAD place) const { return T(__atomic_load_n(word, 0)); }                                                                       \
  void atomic_store(SPREAD place, vec<T, 4> v) const WRITABLE { __atomic_store_n(word, v[0], 0); }                                                                \
  bool atomic_compare_exchange_weak(SPREAD place, thread vec<T, 4>* seen, vec<T, 4> v) const WRITABLE { \
    return __atomic_compare_exchange_n(word, (uint*)(ulong)seen, v[0], true, 0, 0); \
  }
#else
#define TEXEL_ATOMICS(place, word)
#endif
#define TEXELS(place, layer, ...)                                                                                    \
  R read(SPREAD place __VA_ARGS__) const READABLE { return result(model::load<T>(image_, model::words(at), layer, 0, lod)); } \
  void write(R v, SPREAD place __VA_ARGS__) const WRITABLE { model::store<T>(image_, model::words(at), layer, v); } \
  TEXEL_ATOMICS(place, model::word(image_, model::words(at), layer))
#define MIPPED(place, layer) TEXELS(place, layer, , uint lod = 0)

#define LOD_FORMS(F, G, ...) F((), __VA_ARGS__) F((, bias), __VA_ARGS__) F((, level), __VA_ARGS__) F((, G), __VA_ARGS__) \
  F((, min_lod_clamp), __VA_ARGS__) F((, bias, min_lod_clamp), __VA_ARGS__) F((, G, min_lod_clamp), __VA_ARGS__)
#define SAMPLE(lod, name, place, last, value) \
  R name(sampler s, SPREAD place SPREAD lod SPREAD last) const SAMPLED { return result(model::typed<T>(value)); }
#define LOD_QUERIES(Coordinate) float calculate_clamped_lod(sampler, Coordinate) const, calculate_unclamped_lod(sampler, Coordinate) const;
#define ASK(what, offset, ...) model::ask(model::what, image_, s.id_, model::words(at), uint4(__VA_ARGS__), model::words(offset))
#define FILTER(layer, offset) ASK(filter_texels, offset, layer, 0, 0, 0)
#define COMPARE(what, layer, offset) ASK(what, offset, layer, 0, 1, as_type<uint>(reference))
#define OFFSET (, int2 offset = int2(0))
#define CHANNEL component channel = component::x
#define GATHER(name, value, ...) vec<T, 4> name(sampler s, __VA_ARGS__) const SAMPLED { return model::typed<T>(value); }
#define SAMPLES(G, place, last, layer, offset) PLANE LOD_FORMS(SAMPLE, G, sample, place, last, FILTER(layer, offset))
#define FILTERS(G, place, last, layer, offset) SAMPLES(G, place, last, layer, offset) \
  GATHER(gather, ASK(gather_texels, offset, layer, uint(channel), 0, 0), SPREAD place SPREAD last, CHANNEL)
#define COMPARES(G, place, last, layer, offset) SAMPLES(G, place, last, layer, offset)                            \
  GATHER(gather, ASK(gather_texels, offset, layer, 0, 0, 0), SPREAD place SPREAD last)                            \
  GATHER(gather_compare, COMPARE(gather_texels, layer, offset), SPREAD place, float reference SPREAD last)        \
  LOD_FORMS(SAMPLE, G, sample_compare, (SPREAD place, float reference), last, COMPARE(filter_texels, layer, offset))
#define PLANAR(F, place, layer) LOD_QUERIES(float2) F(gradient2d, place, OFFSET, layer, offset)
#define CUBIC(F, place, cube) LOD_QUERIES(float3) F(gradientcube, place, (), cube, 0)
#define LINE(place, layer) SIZE(width) LEVELS SAMPLE((), sample, place, (), FILTER(layer, 0))

COLOUR(texture_buffer, read, FLAT_SIZE(width) static constexpr uint lod = 0; TEXELS((uint at), 0))
COLOUR(texture1d, sample, LINE((float at), 0) MIPPED((uint at), 0))
COLOUR(texture1d_array, sample, LINE((float at, uint layer), layer) LAYERS(1) MIPPED((uint at, uint layer), layer))
COLOUR(texture2d, sample, PLANAR(FILTERS, (float2 at), 0) MIPPED((uint2 at), 0))
COLOUR(texture2d_array, sample, PLANAR(FILTERS, (float2 at, uint layer), layer) LAYERS(1) MIPPED((uint2 at, uint layer), layer))
COLOUR(texture3d, sample, PLANE SIZE(depth) LOD_QUERIES(float3) MIPPED((uint3 at), 0)
  LOD_FORMS(SAMPLE, gradient3d, sample, (float3 at), (, int3 offset = int3(0)), FILTER(0, offset)))
COLOUR(texturecube, sample, CUBIC(FILTERS, (float3 at), 0) MIPPED((uint2 at, uint face), face))
COLOUR(texturecube_array, sample, CUBIC(FILTERS, (float3 at, uint cube), cube) LAYERS(6)
  MIPPED((uint2 at, uint face, uint cube), 6 * cube + face))
COLOUR(texture2d_ms, read, MULTISAMPLED(0, uint sample))
COLOUR(texture2d_ms_array, read, MULTISAMPLED(layer, uint layer, uint sample) LAYERS(1))
DEPTH(depth2d, sample, PLANAR(COMPARES, (float2 at), 0) MIPPED((uint2 at), 0))
DEPTH(depth2d_array, sample, PLANAR(COMPARES, (float2 at, uint layer), layer) LAYERS(1) MIPPED((uint2 at, uint layer), layer))
DEPTH(depthcube, sample, CUBIC(COMPARES, (float3 at), 0) MIPPED((uint2 at, uint face), face))
DEPTH(depthcube_array, sample, CUBIC(COMPARES, (float3 at, uint cube), cube) LAYERS(6) MIPPED((uint2 at, uint face, uint cube), 6 * cube + face))
DEPTH(depth2d_ms, read, MULTISAMPLED(0, uint sample))
DEPTH(depth2d_ms_array, read, MULTISAMPLED(layer, uint layer, uint sample) LAYERS(1))
}
