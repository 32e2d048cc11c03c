// Math, integer and packing functions. They are plain overloads, so that mixed operands are ambiguous as in Metal.
#define WIDTHS(F, T, ...) F(T, T, 1, __VA_ARGS__) F(T, T##2, 2, __VA_ARGS__) F(T, T##3, 3, __VA_ARGS__) F(T, T##4, 4, __VA_ARGS__)
#define FLOATS(F, ...) WIDTHS(F, float, __VA_ARGS__) WIDTHS(F, half, __VA_ARGS__)
#define INTEGERS(F, ...)                                                                                         \
  WIDTHS(F, char, __VA_ARGS__) WIDTHS(F, uchar, __VA_ARGS__) WIDTHS(F, short, __VA_ARGS__) WIDTHS(F, ushort, __VA_ARGS__) \
  WIDTHS(F, int, __VA_ARGS__) WIDTHS(F, uint, __VA_ARGS__) WIDTHS(F, long, __VA_ARGS__) WIDTHS(F, ulong, __VA_ARGS__)

namespace model {
template <class R, int N, class F, class... A> shape<R, N> map(F f, A... operands) {
  if constexpr (N == 1) return R(f(operands...));
  else { shape<R, N> out; EACH(N) out.lanes_[i] = R(f(lane(operands, i)...)); return out; }
}
template <class T> constexpr int bits = 8 * sizeof(T);
template <class T> ulong raw(T x) { return ulong(x) & (~0ul >> (64 - bits<T>)); }
inline ulong mask(uint count) { return count >= 64 ? ~0ul : (1ul << count) - 1; }
template <class T> T extract(T x, uint offset, uint count) {
  if (count == 0) return 0;
  ulong top = ulong(x) << (64 - offset - count);
  return T(-1) < T(0) ? T(long(top) >> (64 - count)) : T(top >> (64 - count));
}
template <class T> T high_product(T x, T y) {
  if constexpr (sizeof(T) < 8) return T((ulong(x) * ulong(y)) >> bits<T>);
  else return T(((unsigned __int128)x * (unsigned __int128)y) >> 64);
}
}

// One scalar definition serves every type and width.
#define DEFINE(name, parameters, expression) \
  namespace model { struct name##_of { template <class T> auto operator() parameters const { return expression; } }; }
#define TAKES1(T, V, N, name) inline V name(V x) { return model::call<T, N, ::model::name##_of>(x); }
#define TAKES2(T, V, N, name) inline V name(V x, V y) { return model::call<T, N, ::model::name##_of>(x, y); }
#define TAKES3(T, V, N, name) inline V name(V x, V y, V z) { return model::call<T, N, ::model::name##_of>(x, y, z); }
#define TESTS(T, V, N, name) inline model::shape<bool, N> name(V x) { return model::call<bool, N, ::model::name##_of>(x); }
namespace model {
template <class R, int N, class F, class... A> shape<R, N> call(A... operands) { return map<R, N>(F(), operands...); }
}
#define ONLY_FLOAT(F, name) namespace metal { FLOATS(F, name) namespace fast { WIDTHS(F, float, name) } namespace precise { WIDTHS(F, float, name) } }
#define MATH1(name, expression) DEFINE(name, (T x), expression) ONLY_FLOAT(TAKES1, name)
#define MATH2(name, expression) DEFINE(name, (T x, T y), expression) ONLY_FLOAT(TAKES2, name)
#define MATH3(name, expression) DEFINE(name, (T x, T y, T z), expression) ONLY_FLOAT(TAKES3, name)
#define LIBM1(name) MATH1(name, __builtin_##name##f(x))
#define LIBM2(name) MATH2(name, __builtin_##name##f(x, y))
#define UNIT(x) __builtin_fminf(__builtin_fmaxf(x, 0), 1)

LIBM1(sin) LIBM1(cos) LIBM1(tan) LIBM1(asin) LIBM1(acos) LIBM1(atan) LIBM1(sinh) LIBM1(cosh) LIBM1(tanh) LIBM1(asinh)
LIBM1(acosh) LIBM1(atanh) LIBM1(exp) LIBM1(exp2) LIBM1(log) LIBM1(log2) LIBM1(log10) LIBM1(sqrt) LIBM1(floor) LIBM1(ceil)
LIBM1(trunc) LIBM1(round) LIBM1(rint) LIBM1(fabs) LIBM2(pow) LIBM2(atan2) LIBM2(fmod) LIBM2(fmin) LIBM2(fmax) LIBM2(copysign)
MATH1(rsqrt, 1 / __builtin_sqrtf(x))
MATH1(fract, __builtin_fminf(x - __builtin_floorf(x), 0x1.fffffep-1f))
MATH1(saturate, UNIT(x))
MATH1(sign, x > 0 ? T(1) : x < 0 ? T(-1) : x == x ? x : T(0))
MATH1(abs, x <= 0 ? T(0 - x) : x)
MATH2(powr, x < 0 ? NAN : __builtin_powf(x, y))
MATH2(divide, x / y)
MATH2(step, y < x ? 0 : 1)
MATH2(min, y < x || x != x ? y : x)
MATH2(max, y > x || x != x ? y : x)
MATH3(clamp, min_of()(max_of()(x, y), z))
MATH3(min3, min_of()(min_of()(x, y), z))
MATH3(max3, max_of()(max_of()(x, y), z))
MATH3(median3, max_of()(min_of()(x, y), min_of()(max_of()(x, y), z)))
MATH3(fma, __builtin_fmaf(x, y, z))
MATH3(mix, x + (y - x) * z)
MATH3(smoothstep, UNIT((z - x) / (y - x)) * UNIT((z - x) / (y - x)) * (3 - 2 * UNIT((z - x) / (y - x))))
DEFINE(isnan, (T x), x != x)
DEFINE(isinf, (T x), __builtin_isinf(float(x)))
DEFINE(isfinite, (T x), __builtin_isfinite(float(x)))
DEFINE(isnormal, (T x), __builtin_isnormal(float(x)))
DEFINE(signbit, (T x), __builtin_signbit(float(x)))
DEFINE(isunordered, (T x, T y), x != x || y != y)
DEFINE(isordered, (T x, T y), x == x && y == y)
DEFINE(ldexp, (T x, int y), __builtin_ldexpf(x, y))
DEFINE(exponent, (T x), x == 0 ? 0 : __builtin_ilogbf(x) + 1)
DEFINE(popcount, (T x), __builtin_popcountl(raw(x)))
DEFINE(clz, (T x), x ? __builtin_clzl(raw(x)) - (64 - bits<T>) : bits<T>)
DEFINE(ctz, (T x), x ? __builtin_ctzl(raw(x)) : bits<T>)
DEFINE(reverse_bits, (T x), __builtin_bitreverse64(raw(x)) >> (64 - bits<T>))
DEFINE(mulhi, (T x, T y), high_product(x, y))
DEFINE(absdiff, (T x, T y), x > y ? x - y : y - x)
DEFINE(addsat, (T x, T y), __builtin_elementwise_add_sat(x, y))
DEFINE(subsat, (T x, T y), __builtin_elementwise_sub_sat(x, y))
DEFINE(extract_bits, (T x, uint offset, uint count), extract(x, offset, count))
DEFINE(insert_bits, (T x, T y, uint at, uint count), count ? (x & ~(mask(count) << at)) | ((y & mask(count)) << at) : x)
DEFINE(select, (T x, T y, bool second), second ? y : x)

#define SELECT(T, V, N, _) inline V select(V x, V y, model::shape<bool, N> c) { return model::call<T, N, model::select_of>(x, y, c); }
#define FIELDS(T, V, N, _)                                                                                      \
  inline V extract_bits(V x, uint at, uint count) { return model::call<T, N, model::extract_bits_of>(x, at, count); } \
  inline V insert_bits(V x, V y, uint at, uint count) { return model::call<T, N, model::insert_bits_of>(x, y, at, count); }
#define PARTS(T, V, N, _)                                                                                        \
  inline V ldexp(V x, model::shape<int, N> e) { return model::call<T, N, model::ldexp_of>(x, e); }                     \
  inline V frexp(V x, thread model::shape<int, N>& e) { e = model::call<int, N, model::exponent_of>(x); return ldexp(x, -e); } \
  inline V modf(V x, thread V& whole) { whole = trunc(x); return x - whole; }                                    \
  inline model::shape<bool, N> isunordered(V x, V y) { return model::call<bool, N, model::isunordered_of>(x, y); }     \
  inline model::shape<bool, N> isordered(V x, V y) { return model::call<bool, N, model::isordered_of>(x, y); }
// Metal has no scalar forms of these.
#define LENGTHS(T, V)                                                     \
  inline T length(V x) { return metal::sqrt(dot(x, x)); }                 \
  inline T distance(V x, V y) { return metal::sqrt(dot(x - y, x - y)); }  \
  inline V normalize(V x) { return x * metal::rsqrt(dot(x, x)); }
#define GEOMETRY(T, V, N)                                                          \
  inline T dot(V x, V y) { T sum = x[0] * y[0]; EACH(N - 1) sum += x[i + 1] * y[i + 1]; return sum; } \
  inline T length_squared(V x) { return dot(x, x); }                               \
  inline V reflect(V v, V n) { return v - T(2) * dot(n, v) * n; }                  \
  inline V faceforward(V n, V v, V reference) { return dot(reference, v) < 0 ? V(n) : -n; } \
  inline V refract(V v, V n, T eta) {                                              \
    T k = T(1) - eta * eta * (T(1) - dot(n, v) * dot(n, v));                       \
    return k < 0 ? V(0) : eta * v - (eta * dot(n, v) + sqrt(k)) * n;               \
  }                                                                                \
  LENGTHS(T, V) namespace fast { LENGTHS(T, V) } namespace precise { LENGTHS(T, V) }
#define SPATIAL(T) GEOMETRY(T, T##2, 2) GEOMETRY(T, T##3, 3) GEOMETRY(T, T##4, 4) \
  inline T##3 cross(T##3 x, T##3 y) { return x.yzx * y.zxy - x.zxy * y.yzx; }
#define REDUCE(T, V, N, _)                                                         \
  inline bool any(V x) { EACH(N) if (model::lane(x, i)) return true; return false; } \
  inline bool all(V x) { return !any(!x); }
#define PACKING(name, N, Field, low, scale)                                                                      \
  inline uint pack_float_to_##name(float##N x) { return as_type<uint>(Field##N(rint(clamp(x, low, 1.0f) * scale))); } \
  inline uint pack_half_to_##name(half##N x) { return pack_float_to_##name(float##N(x)); }                       \
  inline float##N unpack_##name##_to_float(uint x) { return max(float##N(as_type<Field##N>(x)) / scale, low); }  \
  inline half##N unpack_##name##_to_half(uint x) { return half##N(unpack_##name##_to_float(x)); }

namespace metal {
FLOATS(TESTS, isnan) FLOATS(TESTS, isinf) FLOATS(TESTS, isfinite) FLOATS(TESTS, isnormal) FLOATS(TESTS, signbit)
INTEGERS(TAKES1, abs) INTEGERS(TAKES1, popcount) INTEGERS(TAKES1, clz) INTEGERS(TAKES1, ctz) INTEGERS(TAKES1, reverse_bits)
INTEGERS(TAKES2, min) INTEGERS(TAKES2, max) INTEGERS(TAKES2, mulhi) INTEGERS(TAKES2, absdiff)
INTEGERS(TAKES2, addsat) INTEGERS(TAKES2, subsat)
INTEGERS(TAKES3, clamp) INTEGERS(TAKES3, min3) INTEGERS(TAKES3, max3) INTEGERS(TAKES3, median3)
INTEGERS(FIELDS) INTEGERS(SELECT) FLOATS(SELECT) WIDTHS(SELECT, bool) WIDTHS(REDUCE, bool) FLOATS(PARTS)
SPATIAL(float) SPATIAL(half)
PACKING(unorm4x8, 4, uchar, 0.0f, 255.0f) PACKING(snorm4x8, 4, char, -1.0f, 127.0f)
PACKING(unorm2x16, 2, ushort, 0.0f, 65535.0f) PACKING(snorm2x16, 2, short, -1.0f, 32767.0f)
}
