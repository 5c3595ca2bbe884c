#include "tests/support/errand.h"

#include <inttypes.h>
#include <string.h>

#include "tests/support/require.h"

static void describe(struct errand *errand, enum errand_operand operand, int64_t rows) {
    bool is_index = operand == ERRAND_INDEX;
    errand->shapes[operand][0] = rows;
    errand->shapes[operand][1] = ERRAND_WIDTH;
    errand->bytes[operand] = rows * (is_index ? sizeof(int32_t) : ERRAND_WIDTH * sizeof(float));
    errand->host[operand] = require_memory(errand->bytes[operand], 1);
    errand->tensors[operand] = (strew_tensor){.dtype = is_index ? STREW_I32 : STREW_F32,
                                              .rank = is_index ? 1 : 2,
                                              .shape = errand->shapes[operand]};
}

void errand_create(struct errand *errand, int64_t entries, int64_t places) {
    *errand = (struct errand){.rng = {entries},
                              .entries = entries,
                              .places = places,
                              .options = STREW_OPTIONS(.reduce = STREW_SUM),
                              .call = {.op = STREW_SCATTER,
                                       .out = &errand->tensors[ERRAND_OUT],
                                       .index = &errand->tensors[ERRAND_INDEX],
                                       .updates = &errand->tensors[ERRAND_UPDATES],
                                       .options = &errand->options}};
    describe(errand, ERRAND_OUT, places);
    describe(errand, ERRAND_INDEX, entries);
    describe(errand, ERRAND_UPDATES, entries);
}

void errand_destroy(struct errand *errand, strew_runtime *runtime) {
    for (int operand = 0; operand < ERRAND_OPERANDS; operand++) {
        strew_free(runtime, errand->tensors[operand].data);
        free(errand->host[operand]);
    }
}

static strew_status copy_and_sync(strew_stream *stream, void *to, const void *from, size_t bytes) {
    strew_status status = strew_copy(stream, to, from, bytes);
    return status == STREW_OK ? strew_stream_sync(stream) : status;
}

strew_status errand_load(struct errand *errand, strew_runtime *runtime, strew_stream *stream) {
    int32_t *index = errand->host[ERRAND_INDEX];
    float *updates = errand->host[ERRAND_UPDATES];
    for (int64_t i = 0; i < errand->entries; i++)
        index[i] = (int32_t)rng_below(&errand->rng, errand->places);
    for (int64_t i = 0; i < errand->entries * ERRAND_WIDTH; i++)
        updates[i] = (float)rng_between(&errand->rng, 1, 9);
    memset(errand->host[ERRAND_OUT], 0xff, errand->bytes[ERRAND_OUT]);

    strew_status status = STREW_OK;
    for (int i = 0; i < ERRAND_OPERANDS && status == STREW_OK; i++) {
        if (!errand->tensors[i].data)
            status = strew_alloc(runtime, errand->bytes[i], &errand->tensors[i].data);
        if (status == STREW_OK)
            status = strew_copy(stream, errand->tensors[i].data, errand->host[i], errand->bytes[i]);
    }
    return status == STREW_OK ? strew_stream_sync(stream) : status;
}

strew_status errand_spoil(struct errand *errand, strew_stream *stream, int64_t position) {
    int32_t *entry = (int32_t *)errand->host[ERRAND_INDEX] + position;
    *entry = (int32_t)(errand->places + position);
    return copy_and_sync(stream, (int32_t *)errand->tensors[ERRAND_INDEX].data + position, entry,
                         sizeof *entry);
}

bool errand_is_reported(const struct errand *errand, int64_t position) {
    char report[128];
    (void)snprintf(report, sizeof report,
                   "index[%" PRId64 "] = %" PRId64 " is outside axis 0 of size %" PRId64, position,
                   errand->places + position, errand->places);
    return strstr(strew_last_error(), report) != NULL;
}

strew_buffers errand_buffers(const struct errand *errand) {
    return STREW_BUFFERS(.out = errand->tensors[ERRAND_OUT].data,
                         .index = errand->tensors[ERRAND_INDEX].data,
                         .updates = errand->tensors[ERRAND_UPDATES].data);
}

strew_status errand_verify(struct errand *errand, strew_stream *stream) {
    float *out = errand->host[ERRAND_OUT];
    strew_status status =
        copy_and_sync(stream, out, errand->call.out->data, errand->bytes[ERRAND_OUT]);
    if (status != STREW_OK)
        return status;
    const int32_t *index = errand->host[ERRAND_INDEX];
    const float *updates = errand->host[ERRAND_UPDATES];
    for (int64_t i = 0; i < errand->entries * ERRAND_WIDTH; i++) {
        int64_t place = index[i / ERRAND_WIDTH];
        if (place < errand->places)
            out[place * ERRAND_WIDTH + i % ERRAND_WIDTH] -= updates[i];
    }
    for (int64_t i = 0; i < errand->places * ERRAND_WIDTH; i++)
        REQUIRE(out[i] == 0, "element %" PRId64 " of out is off by %g", i, out[i]);
    return STREW_OK;
}

void errand_require(struct errand *errand, strew_runtime *runtime, strew_stream *stream) {
    REQUIRE_OK(errand_load(errand, runtime, stream));
    REQUIRE_OK(strew_run(stream, &errand->call));
    REQUIRE_OK(errand_verify(errand, stream));
}
