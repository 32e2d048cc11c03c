/** Words that C++ or Metal's standard library gives a meaning. */
const WORDS = `alignas alignof and and_eq asm auto bitand bitor break case catch char16_t char32_t char8_t class compl
concept const const_cast consteval constexpr constinit continue co_await co_return co_yield decltype default delete do
dynamic_cast else enum explicit export extern false final for friend goto if inline mutable namespace new noexcept not
not_eq nullptr operator or or_eq override private protected public register reinterpret_cast requires restrict return
signed sizeof static static_assert static_cast struct switch template this thread_local throw true try typedef typeid
typename typeof union unsigned using virtual void volatile wchar_t while xor xor_eq main metal std simd assert defined
kernel vertex fragment compute mesh object visible intersection stitchable device constant thread threadgroup ray_data
threadgroup_imageblock object_data imageblock coherent size_t ptrdiff_t intptr_t uintptr_t vec packed_vec matrix array
array_ref atomic sampler texture access component coord filter address mip_filter min_filter mag_filter s_address
t_address r_address compare_func border_color max_anisotropy lod_clamp bias level min_lod_clamp gradient2d gradient3d
gradientcube interpolant interpolation uniform mem_flags memory_order memory_scope thread_scope as_type fast precise
raytracing numeric_limits is_function_constant_defined discard_fragment get_num_samples get_sample_position
abs absdiff acos acosh addsat all any asin asinh atan atan2 atanh ceil clamp clz copysign cos cosh cospi cross ctz
determinant dfdx dfdy distance distance_squared divide dot exp exp10 exp2 extract_bits fabs faceforward fdim floor fma
fmax fmax3 fmedian3 fmin fmin3 fmod fract frexp fwidth hadd ilogb insert_bits isfinite isinf isnan isnormal isordered
isunordered ldexp length length_squared log log10 log2 mad24 madhi madsat max max3 median3 min min3 mix modf mul24 mulhi
nextafter normalize popcount pow powr reflect refract reverse_bits rhadd rint rotate round rsqrt saturate select sign
signbit sin sincos sinh sinpi smoothstep sqrt step subsat tan tanh tanpi transpose trunc threadgroup_barrier
NULL NAN INFINITY MAXFLOAT MAXHALF CHAR_BIT`;

const FAMILIES = new RegExp(
  "^(?:(?:packed_)?(?:bool|u?char|u?short|u?int|u?long|half|bfloat|float|double)(?:\\d+(?:x\\d)?|\\d+_t)?" +
    "|(?:texture|depth)(?:[123]d|cube|_buffer)(?:_ms)?(?:_array)?" +
    "|(?:atomic|simd|simdgroup|quad|memory_order|memory_scope|thread_scope|pack|unpack)_\\w+" +
    "|(?:M|FLT|HALF|DBL|FP|HUGE|METAL|SPIRV_CROSS|ATOMIC)_[A-Z0-9_]+|[SU]?(?:CHAR|SHRT|INT|LONG)\\d*_M(?:IN|AX))$",
);

let words: Set<string> | undefined;

export function isReserved(name: string): boolean {
  words ??= new Set(WORDS.split(/\s/));
  return words.has(name) || FAMILIES.test(name);
}
