#include "runtime/cuda/schedule/reducer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "runtime/base/error.h"

strew_status reducer_check(const struct problem *problem) {
    if (problem->reduce == STREW_CUSTOM && !problem->custom.source)
        return FAIL(STREW_ERROR_UNSUPPORTED,
                    "the reducer has no source, which a GPU needs; give one, or use the CPU");
    enum { LONGEST_SOURCE = 256 << 10 }; /* the compiler's stack is sized by it */
    if (problem->reduce == STREW_CUSTOM && strlen(problem->custom.source) > LONGEST_SOURCE)
        return FAIL(STREW_ERROR_ARGUMENT,
                    "the reducer's source is longer than the limit of %d bytes", LONGEST_SOURCE);
    return STREW_OK;
}

uint64_t reducer_hash(const struct custom *custom) {
    return XXH3_64bits(custom->source, strlen(custom->source));
}

static void define_bits(struct kernel_spec *spec, const char *name, uint64_t bits) {
    char digits[24];
    snprintf(digits, sizeof digits, "0x%" PRIx64, bits);
    spec_define(spec, name, digits);
}

void spec_define_reducer(struct kernel_spec *spec, const struct problem *problem) {
    static const char *const types[] = {
        [STREW_I8] = "signed char", [STREW_U8] = "unsigned char",
        [STREW_I16] = "short",      [STREW_U16] = "unsigned short",
        [STREW_I32] = "int",        [STREW_U32] = "unsigned",
        [STREW_I64] = "long long",  [STREW_U64] = "unsigned long long",
        [STREW_F16] = "float",      [STREW_BF16] = "float",
        [STREW_F32] = "float",      [STREW_F64] = "double",
    };
    if (problem->reduce != STREW_CUSTOM)
        return;
    uint64_t identity = 0;
    memcpy(&identity, problem->custom.identity, sizeof identity);
    spec->reducer = problem->custom.source;
    spec->reducer_type = types[problem->type.out];
    define_bits(spec, "REDUCER", reducer_hash(&problem->custom));
    define_bits(spec, "IDENTITY", identity);
}
