// Matrices of C columns and R rows.
namespace metal {
template <class T, int C, int R = C> struct matrix {
  static_assert(__is_floating_point(T), "matrices hold float or half");
  typedef vec<T, R> Column;
  Column columns_[C];
  matrix() = default;
  constexpr explicit matrix(T diagonal) : columns_{} { EACH(C && i < R) columns_[i][i] = diagonal; }
  template <class... A, enable_if_t<sizeof...(A) == C && (... && (model::lanes<A> == R && __is_convertible(A, Column))), int> = 0>
  constexpr matrix(A... columns) : columns_{columns...} {}
  template <class... A, enable_if_t<sizeof...(A) == C * R && (... && (model::lanes<A> == 1)), long> = 0>
  constexpr matrix(A... scalars) : columns_{} {
    T all[] = {T(scalars)...};
    EACH(C * R) columns_[i / R][i % R] = all[i];
  }
  template <class U> constexpr explicit matrix(matrix<U, C, R> other) : columns_{} {
    EACH(C) columns_[i] = Column(other.columns_[i]);
  }
#define COLUMN(space)                                                          \
  constexpr space Column& operator[](long i) space { return columns_[i]; }     \
  constexpr const space Column& operator[](long i) const space { return columns_[i]; }
  COLUMN(thread) COLUMN(device)
  template <class I> constexpr const Column operator[](I i) thread && { return columns_[i]; }
  constexpr constant Column& operator[](long i) constant { return columns_[i]; }
  threadgroup Column& operator[](long i) __global { return *(threadgroup Column*)(ulong)&columns_[i]; }
  friend matrix operator+(matrix a, matrix b) { EACH(C) a[i] += b[i]; return a; }
  friend matrix operator-(matrix a, matrix b) { EACH(C) a[i] -= b[i]; return a; }
  friend matrix operator-(matrix a) { EACH(C) a[i] = -a[i]; return a; }
  friend matrix operator*(matrix a, T scale) { EACH(C) a[i] *= scale; return a; }
  friend matrix operator*(T scale, matrix a) { return a * scale; }
  friend Column operator*(matrix a, vec<T, C> v) {
    Column sum = a[0] * v[0];
    EACH(C - 1) sum += a[i + 1] * v[i + 1];
    return sum;
  }
  friend vec<T, C> operator*(Column v, matrix a) { vec<T, C> out; EACH(C) out[i] = dot(v, a[i]); return out; }
  template <int K> friend matrix<T, K, R> operator*(matrix a, matrix<T, K, C> b) {
    matrix<T, K, R> out;
    EACH(K) out[i] = a * b[i];
    return out;
  }
  template <class U> void operator*=(U other) { *this = *this * other; }
  void operator+=(matrix other) { *this = *this + other; }
  friend void operator*=(Column& v, matrix a) { v = v * a; }
};

template <class T, int C, int R> matrix<T, R, C> transpose(matrix<T, C, R> m) {
  matrix<T, R, C> out;
  EACH(C * R) out[i % R][i / R] = m[i / R][i % R];
  return out;
}
template <class T, int N> T determinant(matrix<T, N, N> m) {
  if constexpr (N == 2) return m[0][0] * m[1][1] - m[1][0] * m[0][1];
  else {
    T sum = 0;
    EACH(N) {
      matrix<T, N - 1, N - 1> rest;
      for (int c = 0; c < N - 1; c++) for (int r = 0; r < N - 1; r++) rest[c][r] = m[c + (c >= i)][r + 1];
      sum += (i & 1 ? -m[i][0] : m[i][0]) * determinant(rest);
    }
    return sum;
  }
}

#define MATRIX_NAMES(T, C) typedef matrix<T, C, 2> T##C##x2; typedef matrix<T, C, 3> T##C##x3; typedef matrix<T, C, 4> T##C##x4;
MATRIX_NAMES(float, 2) MATRIX_NAMES(float, 3) MATRIX_NAMES(float, 4)
MATRIX_NAMES(half, 2) MATRIX_NAMES(half, 3) MATRIX_NAMES(half, 4)
}
