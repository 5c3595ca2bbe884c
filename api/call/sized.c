#include "api/call/sized.h"

#include <string.h>

#include "api/call/require.h"

strew_status sized_check(const char *type, const size_t *given, size_t known) {
    enum { PLAUSIBLE_SIZE = 4096 };
    /* The size of a pointer is what sizeof gives when the * is forgotten. */
    if (*given <= sizeof(void *) || *given % sizeof(void *) || *given > PLAUSIBLE_SIZE)
        return REFUSE("%s has size %zu; set it to sizeof(%s)", type, *given, type);
    for (size_t i = known; i < *given; i++)
        if (((const char *)given)[i])
            return FAIL(STREW_ERROR_UNSUPPORTED,
                        "%s sets a field that strew " STREW_VERSION " does not know; upgrade it",
                        type);
    return STREW_OK;
}

strew_status sized_copy(const char *type, const size_t *given, void *copy, size_t known) {
    TRY(sized_check(type, given, known));
    if (*given < known)
        memset(copy, 0, known);
    memcpy(copy, given, *given < known ? *given : known);
    *(size_t *)copy = known;
    return STREW_OK;
}

strew_status call_make_whole(const strew_call *given, struct whole_call *whole) {
    strew_options *options = &whole->options;
    whole->call = *given;
    whole->call.options = options;
    if (given->options)
        TRY(SIZED_COPY(strew_options, given->options, options));
    else
        *options = STREW_OPTIONS();
    if (options->gradients) {
        TRY(SIZED_COPY(strew_gradients, options->gradients, &whole->gradients));
        options->gradients = &whole->gradients;
    } else {
        whole->gradients = STREW_GRADIENTS();
    }
    if (options->reducer) {
        TRY(SIZED_COPY(strew_reducer, options->reducer, &whole->reducer));
        options->reducer = &whole->reducer;
    }
    return STREW_OK;
}
