/* The generic names, as C++ overloads. */
#ifndef RAILSHMEM_OVERLOADS_H
#define RAILSHMEM_OVERLOADS_H

#include <railshmem/families.h>
#include <railshmem/forward.h>

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types. */

/* A template can stand beside the C function of the same signature, as shmem_wait_until on long must. */
#define RAILSHMEM_OVERLOAD(prefix, head, operation, ...) \
    template <typename = void> RAILSHMEM_FORWARD(prefix##operation, prefix##head##operation, __VA_ARGS__)
#define RAILSHMEM_OVERLOAD_WITH_CONTEXT(prefix, head, operation, Result, ...) \
    RAILSHMEM_OVERLOAD(prefix, head, operation, Result, __VA_ARGS__) \
    template <typename = void> \
    RAILSHMEM_FORWARD(prefix##operation, prefix##_ctx##head##operation, Result, shmem_ctx_t, __VA_ARGS__)

/* An overload for each Element_ that the trait knows. It calls the one for the type that the trait gives. */
#define RAILSHMEM_ADAPTED(prefix, Trait, operation, Result, ...) \
    template <class Element_, class Plain_ = typename Trait<Element_>::type_> \
    RAILSHMEM_FORWARD(prefix##operation, rail##prefix##operation<Plain_>, Result, __VA_ARGS__)
#define RAILSHMEM_ADAPT(prefix, Trait, operation, Result, ...) \
    template <class Plain_, class... Arguments_> RAILSHMEM_INLINE Result rail##prefix##operation(Arguments_... all_) { \
        return prefix##operation(railshmem_view<Plain_>::of_(all_)...); \
    } \
    RAILSHMEM_ADAPTED(prefix, Trait, operation, Result, __VA_ARGS__)
#define RAILSHMEM_ADAPT_WITH_CONTEXT(prefix, Trait, operation, Result, ...) \
    RAILSHMEM_ADAPT(prefix, Trait, operation, Result, __VA_ARGS__) \
    RAILSHMEM_ADAPTED(prefix, Trait, operation, Result, shmem_ctx_t, __VA_ARGS__)

/* The worst match of all, so it takes only calls for which the compiler would list every overload. */
#if defined(__clang__)
#define RAILSHMEM_REFUSE(prefix, head, operation, ...) \
    __attribute__((__unavailable__("there is no form for these types; see its man page, or shmemx.hpp for transfers of any type"))) \
    int prefix##operation(...);
#else
struct railshmem_has_no_form_for_these_types;
#define RAILSHMEM_REFUSE(prefix, head, operation, ...) railshmem_has_no_form_for_these_types* prefix##operation(...) = delete;
#endif
#define RAILSHMEM_ONCE(X, ...) X(int, int, __VA_ARGS__)
#define RAILSHMEM_ONCE_RMA_TYPES RAILSHMEM_ONCE
#define RAILSHMEM_ONCE_AMO_TYPES RAILSHMEM_ONCE
#define RAILSHMEM_ONCE_EXTENDED_AMO_TYPES RAILSHMEM_ONCE
#define RAILSHMEM_ONCE_BITWISE_AMO_TYPES RAILSHMEM_ONCE
#define RAILSHMEM_ONCE_WAIT_TYPES RAILSHMEM_ONCE
#define RAILSHMEM_ONCE_BITWISE_REDUCE_TYPES RAILSHMEM_ONCE
#define RAILSHMEM_ONCE_ARITHMETIC_TYPES RAILSHMEM_ONCE
#define RAILSHMEM_ONCE_FLOAT_TYPES RAILSHMEM_ONCE
#define RAILSHMEM_ONCE_ORDERED_OR_HALF_TYPES RAILSHMEM_ONCE
#define RAILSHMEM_ONCE_HALF_TYPES(...)

/* Programs include C headers inside extern "C". */
extern "C++" {
/* std::byte and std::complex are known by their shape: their headers would not survive every program's macros. */
template <bool, class> struct railshmem_if {};
template <class Type_> struct railshmem_if<true, Type_> { typedef Type_ type_; };
template <class Type_, bool = __is_enum(Type_)> struct railshmem_byte {};
template <class Type_> struct railshmem_byte<Type_, true> : railshmem_if<sizeof(Type_) == 1, unsigned char> {};
template <class, class = void> struct railshmem_complex {};
template <template <class> class Pair_>
struct railshmem_complex<Pair_<float>, decltype(void(Pair_<float>().imag()))> : railshmem_if<sizeof(Pair_<float>) == 8, railshmem_complexf> {};
template <template <class> class Pair_>
struct railshmem_complex<Pair_<double>, decltype(void(Pair_<double>().imag()))> : railshmem_if<sizeof(Pair_<double>) == 16, railshmem_complexd> {};
/* A type of the same size, for the routines that only move bytes. */
template <class Type_, class = void> struct railshmem_carrier : railshmem_byte<Type_> {};
template <template <class> class Pair_>
struct railshmem_carrier<Pair_<float>, decltype(void(sizeof(typename railshmem_complex<Pair_<float> >::type_)))> { typedef double type_; };
template <template <class> class Pair_>
struct railshmem_carrier<Pair_<double>, decltype(void(sizeof(typename railshmem_complex<Pair_<double> >::type_)))> : railshmem_if<sizeof(long double) == 16, long double> {};

template <class Plain_> struct railshmem_view {
    template <class Type_> static Type_ of_(Type_ value_) { return value_; }
    template <class Type_, class = typename railshmem_carrier<Type_>::type_>
    static Plain_* of_(Type_* data_) { return reinterpret_cast<Plain_*>(data_); }
    template <class Type_, class = typename railshmem_carrier<Type_>::type_>
    static const Plain_* of_(const Type_* data_) { return reinterpret_cast<const Plain_*>(data_); }
};

RAILSHMEM_GENERIC_FAMILIES(RAILSHMEM_DISTINCT, RAILSHMEM_OVERLOAD, RAILSHMEM_OVERLOAD_WITH_CONTEXT, shmem)
RAILSHMEM_OVERLOAD(shmem, _ctx, _signal_set, void, shmem_ctx_t, uint64_t*, uint64_t, int)
RAILSHMEM_OVERLOAD(shmem, _ctx, _signal_add, void, shmem_ctx_t, uint64_t*, uint64_t, int)
RAILSHMEM_OVERLOAD(shmem, _team, _sync, int, shmem_team_t)

RAILSHMEM_CONTIGUOUS(RAILSHMEM_ADAPT_WITH_CONTEXT, shmem, railshmem_carrier, , Element_)
RAILSHMEM_STRIDED(RAILSHMEM_ADAPT_WITH_CONTEXT, shmem, railshmem_carrier, , Element_)
RAILSHMEM_BLOCK_STRIDED(RAILSHMEM_ADAPT_WITH_CONTEXT, shmem, railshmem_carrier, , Element_)
RAILSHMEM_DATA_MOVEMENT(RAILSHMEM_ADAPT, shmem, railshmem_carrier, , Element_)
RAILSHMEM_REDUCE_BITWISE(RAILSHMEM_ADAPT, shmem, railshmem_byte, , Element_)
RAILSHMEM_REDUCE_ARITHMETIC(RAILSHMEM_ADAPT, shmem, railshmem_complex, , Element_)
RAILSHMEM_SCAN(RAILSHMEM_ADAPT, shmem, railshmem_complex, , Element_)

template <class Element_, class = typename railshmem_carrier<Element_>::type_>
RAILSHMEM_INLINE void shmem_p(shmem_ctx_t ctx_, Element_* dest_, typename railshmem_if<true, Element_>::type_ value_, int pe_) {
    shmem_ctx_putmem(ctx_, dest_, &value_, sizeof value_, pe_);
}
template <class Element_, class = typename railshmem_carrier<Element_>::type_>
RAILSHMEM_INLINE void shmem_p(Element_* dest_, typename railshmem_if<true, Element_>::type_ value_, int pe_) {
    shmem_putmem(dest_, &value_, sizeof value_, pe_);
}
template <class Element_, class = typename railshmem_carrier<Element_>::type_>
RAILSHMEM_INLINE Element_ shmem_g(shmem_ctx_t ctx_, const Element_* source_, int pe_) {
    Element_ value_;
    shmem_ctx_getmem(ctx_, &value_, source_, sizeof value_, pe_);
    return value_;
}
template <class Element_, class = typename railshmem_carrier<Element_>::type_>
RAILSHMEM_INLINE Element_ shmem_g(const Element_* source_, int pe_) { return shmem_g(SHMEM_CTX_DEFAULT, source_, pe_); }

RAILSHMEM_GENERIC_FAMILIES(RAILSHMEM_ONCE, RAILSHMEM_REFUSE, RAILSHMEM_REFUSE, shmem)
}

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
