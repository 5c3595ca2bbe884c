#include "tests/formula/fixture.h"

#include "tests/support/points.h"

enum { MAX_KEPT = 512 };

struct rig rig;

static struct {
    strew_tensor tensor;
    int64_t shape[STREW_MAX_RANK];
    strew_formula *formula;
    strew_formula_plan *plan;
} kept[MAX_KEPT];
static size_t kept_count;

static size_t keep(void) {
    REQUIRE(kept_count < MAX_KEPT, "too much is kept");
    return kept_count++;
}

void fixture_close(void) {
    for (size_t i = 0; i < kept_count; i++) {
        strew_formula_plan_destroy(kept[i].plan);
        strew_formula_destroy(kept[i].formula);
        strew_free(rig.runtime, kept[i].tensor.data);
    }
    rig_close(&rig);
}

size_t tensor_count(const strew_tensor *tensor) {
    return points_count(tensor->rank, tensor->shape);
}

void tensor_fill(const strew_tensor *tensor, const double *values, size_t count) {
    size_t size = strew_dtype_size(tensor->dtype), elements = tensor_count(tensor);
    char *bytes = require_memory(elements, size);
    for (size_t i = 0; i < elements; i++) {
        double value = values[i % count];
        int128 whole = number_is_whole(tensor->dtype) ? (int128)value : 0;
        number_store(tensor->dtype, bytes + i * size, (struct number){whole, value, 0});
    }
    REQUIRE_OK(strew_copy(rig.stream, tensor->data, bytes, elements * size));
    REQUIRE_OK(strew_stream_sync(rig.stream));
    free(bytes);
}

const strew_tensor *tensor_create(strew_tensor like, const double *values, size_t count) {
    size_t slot = keep();
    like.shape = memcpy(kept[slot].shape, like.shape, like.rank * sizeof *like.shape);
    REQUIRE_OK(
        strew_alloc(rig.runtime, tensor_count(&like) * strew_dtype_size(like.dtype), &like.data));
    tensor_fill(&like, values, count);
    kept[slot].tensor = like;
    return &kept[slot].tensor;
}

double *tensor_values(const strew_tensor *tensor) {
    size_t size = strew_dtype_size(tensor->dtype), elements = tensor_count(tensor);
    char *bytes = require_memory(elements, size);
    double *values = require_memory(elements, sizeof *values);
    rig_download(&rig, bytes, tensor->data, elements * size);
    for (size_t i = 0; i < elements; i++) {
        struct number number = number_load(tensor->dtype, bytes + i * size);
        values[i] = number_is_whole(tensor->dtype) ? (double)number.integer : number.real;
    }
    free(bytes);
    return values;
}

bool tensor_holds(const strew_tensor *tensor, const double *values, size_t count) {
    double *held = tensor_values(tensor);
    size_t i = 0, elements = tensor_count(tensor);
    while (i < elements && held[i] == values[i % count])
        i++;
    if (i < elements)
        cr_log_error("element %zu is %.17g, not %.17g", i, held[i], values[i % count]);
    free(held);
    return i == elements;
}

strew_formula *parsed(const char *text) {
    size_t slot = keep();
    REQUIRE_OK(strew_formula_create(text, &kept[slot].formula));
    return kept[slot].formula;
}

strew_formula_plan *planned(const char *text, const strew_binding *bindings) {
    strew_formula *formula = NULL;
    size_t slot = keep();
    REQUIRE_OK(strew_formula_create(text, &formula));
    REQUIRE_OK(strew_formula_plan_create(rig.runtime, formula, bindings, NULL, &kept[slot].plan));
    strew_formula_destroy(formula); /* which the plan must outlive */
    return kept[slot].plan;
}

void *workspace_for(const strew_formula_plan *plan) {
    int64_t size = (int64_t)strew_formula_plan_workspace_size(plan);
    return FILLED(0xa5, STREW_U8, size + 1)->data;
}

strew_status run_with(const char *text, const strew_binding *bindings,
                      const strew_formula_options *options) {
    strew_formula *formula = NULL;
    strew_status status = strew_formula_create(text, &formula);
    if (status == STREW_OK)
        status = strew_formula_run(rig.stream, formula, bindings, options);
    strew_formula_destroy(formula);
    return status == STREW_OK ? strew_stream_sync(rig.stream) : status;
}

struct marked_text unmark(const char *marked) {
    struct marked_text result;
    const char *mark = strchr(marked, '$');
    REQUIRE(mark && strlen(marked) < sizeof result.text, "%s", marked);
    int line = 1, column = 1;
    for (const char *at = marked; at < mark; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + 1;
    }
    (void)snprintf(result.text, sizeof result.text, "%.*s%s", (int)(mark - marked), marked,
                   mark + 1);
    (void)snprintf(result.place, sizeof result.place, "formula %d:%d: ", line, column);
    return result;
}
