/* RAILSHMEM_FORWARD(name, target, result, parameter types...) defines a function that only calls another. */
#ifndef RAILSHMEM_FORWARD_H
#define RAILSHMEM_FORWARD_H

/* clang-format off */

#define RAILSHMEM_PARAMETERS_1(T) T argument1_
#define RAILSHMEM_PARAMETERS_2(T, ...) T argument2_, RAILSHMEM_PARAMETERS_1(__VA_ARGS__)
#define RAILSHMEM_PARAMETERS_3(T, ...) T argument3_, RAILSHMEM_PARAMETERS_2(__VA_ARGS__)
#define RAILSHMEM_PARAMETERS_4(T, ...) T argument4_, RAILSHMEM_PARAMETERS_3(__VA_ARGS__)
#define RAILSHMEM_PARAMETERS_5(T, ...) T argument5_, RAILSHMEM_PARAMETERS_4(__VA_ARGS__)
#define RAILSHMEM_PARAMETERS_6(T, ...) T argument6_, RAILSHMEM_PARAMETERS_5(__VA_ARGS__)
#define RAILSHMEM_PARAMETERS_7(T, ...) T argument7_, RAILSHMEM_PARAMETERS_6(__VA_ARGS__)
#define RAILSHMEM_PARAMETERS_8(T, ...) T argument8_, RAILSHMEM_PARAMETERS_7(__VA_ARGS__)
#define RAILSHMEM_PARAMETERS_9(T, ...) T argument9_, RAILSHMEM_PARAMETERS_8(__VA_ARGS__)

#define RAILSHMEM_ARGUMENTS_1 argument1_
#define RAILSHMEM_ARGUMENTS_2 argument2_, RAILSHMEM_ARGUMENTS_1
#define RAILSHMEM_ARGUMENTS_3 argument3_, RAILSHMEM_ARGUMENTS_2
#define RAILSHMEM_ARGUMENTS_4 argument4_, RAILSHMEM_ARGUMENTS_3
#define RAILSHMEM_ARGUMENTS_5 argument5_, RAILSHMEM_ARGUMENTS_4
#define RAILSHMEM_ARGUMENTS_6 argument6_, RAILSHMEM_ARGUMENTS_5
#define RAILSHMEM_ARGUMENTS_7 argument7_, RAILSHMEM_ARGUMENTS_6
#define RAILSHMEM_ARGUMENTS_8 argument8_, RAILSHMEM_ARGUMENTS_7
#define RAILSHMEM_ARGUMENTS_9 argument9_, RAILSHMEM_ARGUMENTS_8

/* Appends the number of the other arguments to `stem`. */
#define RAILSHMEM_TENTH(stem, a, b, c, d, e, f, g, h, i, count, ...) stem##count
#define RAILSHMEM_COUNTED(stem, ...) RAILSHMEM_TENTH(stem, __VA_ARGS__, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)

/* C does not allow `return` before a call that gives nothing. */
#define RAILSHMEM_RETURN_void
#define RAILSHMEM_RETURN_int return
#if defined(__cplusplus)
#define RAILSHMEM_RETURN(Result) return
#else
#define RAILSHMEM_RETURN(Result) RAILSHMEM_RETURN_##Result
#endif

/* Even without optimization, the call is then seen to come from the program's own line. */
#if defined(__GNUC__)
#define RAILSHMEM_INLINE __attribute__((__always_inline__)) inline
#else
#define RAILSHMEM_INLINE inline
#endif

#define RAILSHMEM_FORWARD(name, target, Result, ...) \
    RAILSHMEM_INLINE Result name(RAILSHMEM_COUNTED(RAILSHMEM_PARAMETERS_, __VA_ARGS__)(__VA_ARGS__)) { \
        RAILSHMEM_RETURN(Result) target(RAILSHMEM_COUNTED(RAILSHMEM_ARGUMENTS_, __VA_ARGS__)); \
    }

/* clang-format on */

#endif
