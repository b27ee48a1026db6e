/* The vector type. Each isa_*.c sets LANES, and everything else is written once on top. */
#pragma once

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")

typedef double vec __attribute__((vector_size(8 * LANES)));
typedef uint64_t vbits __attribute__((vector_size(8 * LANES)));
typedef int64_t vmask __attribute__((vector_size(8 * LANES))); /* all ones where true */

INLINE vec splat(double x) { return x - (vec){0}; }

INLINE vec load(const double *from) {
    vec x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE void store(double *to, vec x) { memcpy(to, &x, sizeof x); }

/* vmin and vmax give their second argument if either is NaN. */
#if defined(__x86_64__) && !defined(ORDSURV_PORTABLE_LANES)
#if LANES == 8
#define NATIVE(name) _mm512_##name##_pd
INLINE bool any(vmask m) { return _mm512_test_epi64_mask((__m512i)m, (__m512i)m); }
INLINE vec pick(vmask m, vec yes, vec no) { return (vec)((m & (vmask)yes) | (~m & (vmask)no)); }
#elif LANES == 4
#define NATIVE(name) _mm256_##name##_pd
INLINE bool any(vmask m) { return _mm256_movemask_pd((vec)m); }
INLINE vec pick(vmask m, vec yes, vec no) { return _mm256_blendv_pd(no, yes, (vec)m); }
#else
#define NATIVE(name) _mm_##name##_pd
INLINE bool any(vmask m) { return _mm_movemask_pd((vec)m); }
INLINE vec pick(vmask m, vec yes, vec no) {
    return _mm_or_pd(_mm_and_pd((vec)m, yes), _mm_andnot_pd((vec)m, no));
}
#endif
INLINE vec vmin(vec a, vec b) { return NATIVE(min)(a, b); }
INLINE vec vmax(vec a, vec b) { return NATIVE(max)(a, b); }
INLINE vec vsqrt(vec x) { return NATIVE(sqrt)(x); }
#else
INLINE bool any(vmask m) {
    bool found = false;
    for (int i = 0; i < LANES; i++) found |= m[i] != 0;
    return found;
}
INLINE vec pick(vmask m, vec yes, vec no) { return (vec)((m & (vmask)yes) | (~m & (vmask)no)); }
INLINE vec vmin(vec a, vec b) { return pick(a < b, a, b); }
INLINE vec vmax(vec a, vec b) { return pick(a > b, a, b); }
INLINE vec vsqrt(vec x) {
    for (int i = 0; i < LANES; i++) x[i] = sqrt(x[i]);
    return x;
}
#endif

#define SIGN_BIT (UINT64_C(1) << 63)
#define ALL_LANES (~(vmask){0})

INLINE vec keep(vmask m, vec x) { return (vec)(m & (vmask)x); }
INLINE vec vabs(vec x) { return (vec)((vbits)x & ~SIGN_BIT); }
INLINE vec times_sign(vec x, vec of) { return (vec)((vbits)x ^ ((vbits)of & SIGN_BIT)); }
INLINE vec clamp(vec x, double size) { return vmin(splat(size), vmax(splat(-size), x)); }
INLINE vmask is_nan(vec x) { return x != x; }

INLINE double total(vec x) {
    double part[LANES];
    store(part, x);
    UNROLL
    for (int half = LANES / 2; half; half /= 2) {
        UNROLL
        for (int i = 0; i < half; i++) part[i] += part[i + half];
    }
    return part[0];
}

INLINE vec lane_numbers(void) {
    vec numbers;
    UNROLL
    for (int i = 0; i < LANES; i++) numbers[i] = i;
    return numbers;
}

/* Reads `left` values if that is less than a vector, and repeats the last in the other lanes. */
INLINE vec load_some(const double *from, ptrdiff_t left) {
    if (left >= LANES) return load(from);
    double part[LANES];
    for (int i = 0; i < LANES; i++) part[i] = from[i < left ? i : left - 1];
    return load(part);
}

INLINE void store_some(double *to, vec x, ptrdiff_t left) {
    if (left >= LANES) {
        store(to, x);
        return;
    }
    double part[LANES];
    store(part, x);
    for (int i = 0; i < LANES; i++)
        if (i < left) to[i] = part[i];
}

INLINE ptrdiff_t least(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
