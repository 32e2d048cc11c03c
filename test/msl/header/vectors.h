// Scalars, vectors and arrays. Vectors never convert implicitly to one another, and their components have no address.
typedef unsigned char uchar, uint8_t;
typedef unsigned short ushort, uint16_t;
typedef unsigned int uint, uint32_t;
typedef unsigned long ulong, uint64_t, size_t, uintptr_t;
typedef char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t, ptrdiff_t;

#define EACH(n) for (int i = 0; i < n; i++)
#define ONLY_IF(condition) __attribute__((enable_if(condition, #condition)))

namespace metal {
template <bool, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { typedef T type; };
template <bool B, class T = void> using enable_if_t = typename enable_if<B, T>::type;
template <bool, class T, class F> struct conditional { typedef T type; };
template <class T, class F> struct conditional<false, T, F> { typedef F type; };
template <class T> struct is_integral { static constexpr bool value = __is_integral(T); };
template <class T, int N> struct vector_of;
template <class T, int N> struct is_integral<vector_of<T, N>> : is_integral<T> {};
template <class V> struct packed_of;
}

namespace model {
template <class T> constexpr int lanes = __is_arithmetic(T) || __is_enum(T) ? 1 : 99;
template <class T, int N> constexpr int lanes<metal::vector_of<T, N>> = N;
template <class V> constexpr int lanes<metal::packed_of<V>> = lanes<V>;
template <class T> constexpr auto lane(T value, int i) {
  if constexpr (lanes<T> == 1) return value;
  else return value.lanes_[i];
}
template <class T, int N> using shape = typename metal::conditional<N == 1, T, metal::vector_of<T, N>>::type;
/** Copies an arm of `?:`, since OpenCL wants both arms in one address space and Metal does not. */
constexpr struct {
  template <class T> constexpr T operator=(T value) const { return value; }
} arm;
/** A value that is not a constant expression. */
template <class T> T at_run_time(T value) { return value; }
}

#define SWIZZLE(name, colour, count, ...)                                                                  \
  constexpr const model::shape<T, count> get_##name() const ONLY_IF(below(N, __VA_ARGS__)) {                    \
    return pick<__VA_ARGS__>();                                                                            \
  }                                                                                                        \
  void put_##name(model::shape<T, count> value) ONLY_IF(below(N, __VA_ARGS__)) { place<__VA_ARGS__>(value); }   \
  __declspec(property(get = get_##name, put = put_##name)) model::shape<T, count> name, colour;
#define SWIZZLE4(n, c, ...) SWIZZLE(n, c, 4, __VA_ARGS__)
#define SWIZZLE3(n, c, ...) SWIZZLE(n, c, 3, __VA_ARGS__) \
  SWIZZLE4(n##x, c##r, __VA_ARGS__, 0) SWIZZLE4(n##y, c##g, __VA_ARGS__, 1) \
  SWIZZLE4(n##z, c##b, __VA_ARGS__, 2) SWIZZLE4(n##w, c##a, __VA_ARGS__, 3)
#define SWIZZLE2(n, c, ...) SWIZZLE(n, c, 2, __VA_ARGS__) \
  SWIZZLE3(n##x, c##r, __VA_ARGS__, 0) SWIZZLE3(n##y, c##g, __VA_ARGS__, 1) \
  SWIZZLE3(n##z, c##b, __VA_ARGS__, 2) SWIZZLE3(n##w, c##a, __VA_ARGS__, 3)
#define SWIZZLE1(n, c, i) SWIZZLE(n, c, 1, i) \
  SWIZZLE2(n##x, c##r, i, 0) SWIZZLE2(n##y, c##g, i, 1) SWIZZLE2(n##z, c##b, i, 2) SWIZZLE2(n##w, c##a, i, 3)

namespace model {
constexpr bool below(int n, int a, int b = 0, int c = 0, int d = 0) { return a < n && b < n && c < n && d < n; }
template <class T, int N> struct components {
  T lanes_[N];
  template <int... I> constexpr shape<T, sizeof...(I)> pick() const { return shape<T, sizeof...(I)>(lanes_[I]...); }
  template <int... I, class V> void place(V value) {
    static_assert(__builtin_popcount(((1 << I) | ...)) == sizeof...(I), "a component is assigned twice");
    int from = 0;
    ((lanes_[I] = lane(value, from++)), ...);
  }
  constexpr T& operator[](long i) { return lanes_[i]; }
  constexpr T operator[](long i) const { return lanes_[i]; }
  SWIZZLE1(x, r, 0) SWIZZLE1(y, g, 1) SWIZZLE1(z, b, 2) SWIZZLE1(w, a, 3)
};
}

#define LANEWISE(Result, n, expression) { Result out{}; EACH(n) out.lanes_[i] = expression; return out; }
#define ARITHMETIC(op, condition)                                                                              \
  friend constexpr V operator op(V a, V b) ONLY_IF(condition) LANEWISE(V, N, a.lanes_[i] op b.lanes_[i])       \
  friend void operator op##=(V& a, V b) ONLY_IF(condition) { a = a op b; }
#define COMPARISON(op) friend constexpr B operator op(V a, V b) LANEWISE(B, N, a.lanes_[i] op b.lanes_[i])
#define SHIFT(op)                                                                                    \
  template <class U, enable_if_t<model::lanes<U> == N || model::lanes<U> == 1, int> = 0>             \
  friend constexpr V operator op(V a, U b) ONLY_IF(__is_integral(T)) LANEWISE(V, N, a.lanes_[i] op model::lane(b, i)) \
  template <class U> friend void operator op##=(V& a, U b) { a = a op b; }

namespace metal {
template <class T, int N> struct alignas(sizeof(T) * (N == 3 ? 4 : N)) vector_of : model::components<T, N> {
  typedef vector_of V;
  typedef vector_of<bool, N> B;
  vector_of() = default;
  constexpr vector_of(T all) : model::components<T, N>{} { EACH(N) this->lanes_[i] = all; }
  template <class... A, enable_if_t<(model::lanes<A> + ... + 0) == N && (sizeof...(A) > 1), int> = 0>
  constexpr vector_of(A... parts) : model::components<T, N>{} {
    int at = 0;
    (append(at, parts), ...);
  }
  template <class A, enable_if_t<model::lanes<A> == N && !__is_same(A, packed_of<V>), int> = 0>
  constexpr explicit vector_of(A other) : model::components<T, N>{} { EACH(N) this->lanes_[i] = T(other.lanes_[i]); }
  template <class A> constexpr void append(int& at, A part) {
    EACH(model::lanes<A>) this->lanes_[at++] = T(model::lane(part, i));
  }
  ARITHMETIC(+, true) ARITHMETIC(-, true) ARITHMETIC(*, true) ARITHMETIC(/, true) ARITHMETIC(%, __is_integral(T))
  ARITHMETIC(&, __is_integral(T)) ARITHMETIC(|, __is_integral(T)) ARITHMETIC(^, __is_integral(T))
  SHIFT(<<) SHIFT(>>)
  COMPARISON(==) COMPARISON(!=) COMPARISON(<) COMPARISON(<=) COMPARISON(>) COMPARISON(>=) COMPARISON(&&) COMPARISON(||)
  friend constexpr V operator-(V a) LANEWISE(V, N, -a.lanes_[i])
  friend constexpr V operator~(V a) ONLY_IF(__is_integral(T)) LANEWISE(V, N, ~a.lanes_[i])
  friend constexpr B operator!(V a) LANEWISE(B, N, !a.lanes_[i])
};

// The vector is the template's argument so that its operators are found for packed operands too.
template <class T, int N> struct packed_of<vector_of<T, N>> : model::components<T, N> {
  typedef vector_of<T, N> V;
  packed_of() = default;
  constexpr packed_of(V value) : model::components<T, N>(value) {}
  template <class... A, enable_if_t<(model::lanes<A> + ... + 0) == N || (model::lanes<A> + ... + 0) == 1, int> = 0>
  constexpr explicit packed_of(A... parts) : model::components<T, N>(V(parts...)) {}
  constexpr operator V() const LANEWISE(V, N, this->lanes_[i])
  void operator+=(V other) { *this = *this + other; }
  void operator-=(V other) { *this = *this - other; }
  void operator*=(V other) { *this = *this * other; }
  void operator/=(V other) { *this = *this / other; }
};

template <class T, int N> using vec = vector_of<T, N>;
template <class T, int N> using packed_vec = packed_of<vector_of<T, N>>;

template <class T, size_t N> struct array {
  T elements_[N];
#define SUBSCRIPT(space)                                                       \
  constexpr space T& operator[](size_t i) space { return elements_[i]; }       \
  constexpr const space T& operator[](size_t i) const space { return elements_[i]; }
  SUBSCRIPT(thread) SUBSCRIPT(device)
  template <class I> constexpr const T operator[](I i) thread && { return elements_[i]; }
  constexpr constant T& operator[](size_t i) constant { return elements_[i]; }
  // clang cannot qualify a method with our threadgroup space, but __global holds it, and constant is const.
  threadgroup T& operator[](size_t i) __global { return *(threadgroup T*)(ulong)&elements_[i]; }
  constexpr size_t size() const { return N; }
};
}

template <class To, class From, metal::enable_if_t<sizeof(To) == sizeof(From), int> = 0>
constexpr To as_type(From value) { return __builtin_bit_cast(To, value); }

#define VECTOR_NAME(T, N) typedef metal::vec<T, N> T##N; typedef metal::packed_vec<T, N> packed_##T##N;
#define VECTOR_NAMES(T) VECTOR_NAME(T, 2) VECTOR_NAME(T, 3) VECTOR_NAME(T, 4)
VECTOR_NAMES(bool) VECTOR_NAMES(char) VECTOR_NAMES(uchar) VECTOR_NAMES(short) VECTOR_NAMES(ushort)
VECTOR_NAMES(int) VECTOR_NAMES(uint) VECTOR_NAMES(long) VECTOR_NAMES(ulong) VECTOR_NAMES(half) VECTOR_NAMES(float)
namespace metal {
using ::as_type, ::uint, ::ushort, ::uchar, ::ulong;
}
