/* The type tables of OpenSHMEM. A table calls X(name, type, ...) once per type and passes its other arguments on.
 *
 * X must paste `name` at once rather than hand it to another macro: a program may have a macro named size or uint.
 * A DISTINCT table leaves out the typedefs of types that it already has, which _Generic and overloading reject. */
#ifndef RAILSHMEM_TYPES_H
#define RAILSHMEM_TYPES_H

#include <stddef.h>
#include <stdint.h>

/* C++ has _Complex only as an extension. */
#if defined(__GNUC__)
#define RAILSHMEM_EXTENSION __extension__
#else
#define RAILSHMEM_EXTENSION
#endif
RAILSHMEM_EXTENSION typedef float _Complex railshmem_complexf;
RAILSHMEM_EXTENSION typedef double _Complex railshmem_complexd;

/* clang-format off */

/* The parts that the tables are made of. */
#define RAILSHMEM_CHAR_TYPES(X, ...) \
    X(char, char, __VA_ARGS__) X(schar, signed char, __VA_ARGS__) X(uchar, unsigned char, __VA_ARGS__)
#define RAILSHMEM_SHORT_TYPES(X, ...) \
    X(short, short, __VA_ARGS__) X(ushort, unsigned short, __VA_ARGS__)
#define RAILSHMEM_SIGNED_TYPES(X, ...) \
    X(int, int, __VA_ARGS__) X(long, long, __VA_ARGS__) X(longlong, long long, __VA_ARGS__)
#define RAILSHMEM_UNSIGNED_TYPES(X, ...) \
    X(uint, unsigned int, __VA_ARGS__) X(ulong, unsigned long, __VA_ARGS__) \
    X(ulonglong, unsigned long long, __VA_ARGS__)
#define RAILSHMEM_NARROW_INT_TYPES(X, ...) \
    X(int8, int8_t, __VA_ARGS__) X(int16, int16_t, __VA_ARGS__)
#define RAILSHMEM_NARROW_UINT_TYPES(X, ...) \
    X(uint8, uint8_t, __VA_ARGS__) X(uint16, uint16_t, __VA_ARGS__)
#define RAILSHMEM_WIDE_INT_TYPES(X, ...) \
    X(int32, int32_t, __VA_ARGS__) X(int64, int64_t, __VA_ARGS__)
#define RAILSHMEM_WIDE_UINT_TYPES(X, ...) \
    X(uint32, uint32_t, __VA_ARGS__) X(uint64, uint64_t, __VA_ARGS__)
#define RAILSHMEM_WIDE_TYPEDEFS(X, ...) \
    RAILSHMEM_WIDE_INT_TYPES(X, __VA_ARGS__) RAILSHMEM_WIDE_UINT_TYPES(X, __VA_ARGS__) \
    X(size, size_t, __VA_ARGS__) X(ptrdiff, ptrdiff_t, __VA_ARGS__)
#define RAILSHMEM_FLOAT_TYPES(X, ...) \
    X(float, float, __VA_ARGS__) X(double, double, __VA_ARGS__)
#define RAILSHMEM_REAL_TYPES(X, ...) \
    RAILSHMEM_FLOAT_TYPES(X, __VA_ARGS__) X(longdouble, long double, __VA_ARGS__)
#define RAILSHMEM_COMPLEX_TYPES(X, ...) \
    X(complexf, railshmem_complexf, __VA_ARGS__) X(complexd, railshmem_complexd, __VA_ARGS__)

/* Atomic compare_swap, inc and add. */
#define RAILSHMEM_DISTINCT_AMO_TYPES(X, ...) \
    RAILSHMEM_SIGNED_TYPES(X, __VA_ARGS__) RAILSHMEM_UNSIGNED_TYPES(X, __VA_ARGS__)
#define RAILSHMEM_AMO_TYPES(X, ...) \
    RAILSHMEM_DISTINCT_AMO_TYPES(X, __VA_ARGS__) RAILSHMEM_WIDE_TYPEDEFS(X, __VA_ARGS__)

/* Atomic fetch, set and swap. */
#define RAILSHMEM_DISTINCT_EXTENDED_AMO_TYPES(X, ...) \
    RAILSHMEM_DISTINCT_AMO_TYPES(X, __VA_ARGS__) RAILSHMEM_FLOAT_TYPES(X, __VA_ARGS__)
#define RAILSHMEM_EXTENDED_AMO_TYPES(X, ...) \
    RAILSHMEM_AMO_TYPES(X, __VA_ARGS__) RAILSHMEM_FLOAT_TYPES(X, __VA_ARGS__)

/* Atomic and, or and xor. The standard does not have int, long and long long. */
#define RAILSHMEM_DISTINCT_BITWISE_AMO_TYPES(X, ...) \
    RAILSHMEM_UNSIGNED_TYPES(X, __VA_ARGS__) RAILSHMEM_WIDE_INT_TYPES(X, __VA_ARGS__) \
    X(longlong, long long, __VA_ARGS__)
#define RAILSHMEM_BITWISE_AMO_TYPES(X, ...) \
    RAILSHMEM_DISTINCT_BITWISE_AMO_TYPES(X, __VA_ARGS__) RAILSHMEM_WIDE_UINT_TYPES(X, __VA_ARGS__) \
    X(int, int, __VA_ARGS__) X(long, long, __VA_ARGS__)

/* Wait and test. The standard has only the scalar forms for the two shorts. */
#define RAILSHMEM_DISTINCT_WAIT_TYPES(X, ...) \
    RAILSHMEM_SHORT_TYPES(X, __VA_ARGS__) RAILSHMEM_DISTINCT_AMO_TYPES(X, __VA_ARGS__)
#define RAILSHMEM_WAIT_TYPES(X, ...) \
    RAILSHMEM_SHORT_TYPES(X, __VA_ARGS__) RAILSHMEM_AMO_TYPES(X, __VA_ARGS__)

/* Put and get, collectives that move data, and the max and min reductions. */
#define RAILSHMEM_DISTINCT_RMA_TYPES(X, ...) \
    RAILSHMEM_CHAR_TYPES(X, __VA_ARGS__) RAILSHMEM_DISTINCT_WAIT_TYPES(X, __VA_ARGS__) \
    RAILSHMEM_REAL_TYPES(X, __VA_ARGS__)
#define RAILSHMEM_RMA_TYPES(X, ...) \
    RAILSHMEM_DISTINCT_RMA_TYPES(X, __VA_ARGS__) RAILSHMEM_WIDE_TYPEDEFS(X, __VA_ARGS__) \
    RAILSHMEM_NARROW_INT_TYPES(X, __VA_ARGS__) RAILSHMEM_NARROW_UINT_TYPES(X, __VA_ARGS__)

/* The sum and prod reductions, and the scans. */
#define RAILSHMEM_DISTINCT_ARITHMETIC_TYPES(X, ...) \
    RAILSHMEM_DISTINCT_RMA_TYPES(X, __VA_ARGS__) RAILSHMEM_COMPLEX_TYPES(X, __VA_ARGS__)
#define RAILSHMEM_ARITHMETIC_TYPES(X, ...) \
    RAILSHMEM_RMA_TYPES(X, __VA_ARGS__) RAILSHMEM_COMPLEX_TYPES(X, __VA_ARGS__)

/* The and, or and xor reductions. The standard does not have short, int, long and long long. */
#define RAILSHMEM_DISTINCT_BITWISE_REDUCE_TYPES(X, ...) \
    RAILSHMEM_DISTINCT_BITWISE_AMO_TYPES(X, __VA_ARGS__) RAILSHMEM_NARROW_INT_TYPES(X, __VA_ARGS__) \
    X(uchar, unsigned char, __VA_ARGS__) X(ushort, unsigned short, __VA_ARGS__)
#define RAILSHMEM_BITWISE_REDUCE_TYPES(X, ...) \
    RAILSHMEM_DISTINCT_BITWISE_REDUCE_TYPES(X, __VA_ARGS__) \
    RAILSHMEM_NARROW_UINT_TYPES(X, __VA_ARGS__) RAILSHMEM_WIDE_UINT_TYPES(X, __VA_ARGS__) \
    X(size, size_t, __VA_ARGS__) X(short, short, __VA_ARGS__) X(int, int, __VA_ARGS__) X(long, long, __VA_ARGS__)

/* Deprecated: and, or and xor on active sets, and shmem_TYPE_wait; max and min; sum and prod. */
#define RAILSHMEM_ACTIVE_SET_INTEGER_TYPES(X, ...) \
    X(short, short, __VA_ARGS__) RAILSHMEM_SIGNED_TYPES(X, __VA_ARGS__)
#define RAILSHMEM_ACTIVE_SET_ORDERED_TYPES(X, ...) \
    RAILSHMEM_ACTIVE_SET_INTEGER_TYPES(X, __VA_ARGS__) RAILSHMEM_REAL_TYPES(X, __VA_ARGS__)
#define RAILSHMEM_ACTIVE_SET_ARITHMETIC_TYPES(X, ...) \
    RAILSHMEM_ACTIVE_SET_ORDERED_TYPES(X, __VA_ARGS__) RAILSHMEM_COMPLEX_TYPES(X, __VA_ARGS__)

/* These call X(bits, ...): the sized forms of put and get, and those of the active-set collectives. */
#define RAILSHMEM_RMA_SIZES(X, ...) \
    X(8, __VA_ARGS__) X(16, __VA_ARGS__) X(32, __VA_ARGS__) X(64, __VA_ARGS__) X(128, __VA_ARGS__)
#define RAILSHMEM_ACTIVE_SET_SIZES(X, ...) \
    X(32, __VA_ARGS__) X(64, __VA_ARGS__)

/* clang-format on */

#endif
