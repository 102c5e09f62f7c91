#include "calls.h"

#include "suite.h"

static size_t list_variants(size_t family_index, size_t type_index, Variant* variants) {
    const Family* family = &c_families[family_index];
    const Type* type = &family->types[type_index];
    const Type* overloaded = &cxx_families[family_index].types[type_index];
    size_t count = 0;
    for (int with_context = 0; with_context <= family->has_context; ++with_context) {
        variants[count++] = (Variant){family, type, "typed", false, with_context, 0};
        if (!family->has_generic) continue;
        variants[count++] = (Variant){family, type, "C11 generic", true, with_context, 0};
        variants[count++] = (Variant){family, overloaded, "C++ overload", true, with_context, 0};
    }
    return count;
}

void for_each_variant(Chapter chapter, void (*check)(const Variant* variant)) {
    unsigned number = 0;
    for (size_t family = 0; c_families[family].name; ++family) {
        if (c_families[family].chapter != chapter) continue;
        for (size_t type = 0; c_families[family].types[type].name; ++type) {
            Variant variants[6];
            const size_t count = list_variants(family, type, variants);
            for (size_t form = 0; form < count; ++form) {
                if (quick && form != (seed + type) % count) continue;
                variants[form].number = number++;
                check(&variants[form]);
            }
        }
    }
}

Variant plain_variant(const char* family_name, const char* type_name) {
    for (const Family* family = c_families; family->name; ++family)
        for (const Type* type = family->types; type->name; ++type)
            if (strcmp(family->name, family_name) == 0 && strcmp(type->name, type_name) == 0)
                return (Variant){family, type, "typed", false, false, 0};
    fail(__FILE__, __LINE__, "the family has the type");
}

size_t invoke(const Variant* variant, const Call* call) {
    Call chosen = *call;
    chosen.generic = variant->generic;
    return variant->type->invoke(&chosen);
}

void store_integer(const Type* type, void* where, uint64_t value) {
    switch (type->size) {
        case 1: *(uint8_t*)where = (uint8_t)value; break;
        case 2: memcpy(where, &(uint16_t){(uint16_t)value}, 2); break;
        case 4: memcpy(where, &(uint32_t){(uint32_t)value}, 4); break;
        default: memcpy(where, &value, 8);
    }
}

uint64_t load_integer(const Type* type, const void* where) {
    switch (type->size) {
        case 1: return narrowed(type, *(const uint8_t*)where);
        case 2: return narrowed(type, *(const uint16_t*)where);
        case 4: return narrowed(type, *(const uint32_t*)where);
        default: return *(const uint64_t*)where;
    }
}

uint64_t narrowed(const Type* type, uint64_t value) {
    if (type->size >= sizeof value) return value;
    const size_t spare = 64 - 8 * type->size;
    return type->is_signed ? (uint64_t)((int64_t)(value << spare) >> spare) : value << spare >> spare;
}

bool is_less(const Type* type, uint64_t left, uint64_t right) {
    return type->is_signed ? (int64_t)left < (int64_t)right : left < right;
}
