#include "tests/training/array.h"

#include <math.h>
#include <string.h>

#include "tests/support/points.h"
#include "tests/support/require.h"

enum { GUARD_ELEMENTS = 16, POISON = 0x7b };

static struct array *newest;

static struct array *enlisted(struct array array) {
    struct array *kept = require_memory(1, sizeof *kept);
    *kept = array;
    kept->values = require_memory((size_t)array.size, sizeof(double));
    kept->tensor = (strew_tensor){.dtype = array.tensor.dtype,
                                  .rank = array.dims.rank,
                                  .shape = kept->dims.extent,
                                  .strides = kept->strides};
    kept->rig = NULL;
    kept->older = newest;
    return newest = kept;
}

struct array *array_new(strew_dtype dtype, struct dims dims, enum order order) {
    struct array array = {dims, .size = 1, .tensor.dtype = dtype, .span = 1};
    for (int i = 0; i < dims.rank; i++) {
        int axis = order == COLUMN_MAJOR ? i : dims.rank - 1 - i;
        array.strides[axis] = array.span;
        array.span *= dims.extent[axis] + (order == PADDED_ROWS && i == 0);
        array.size *= dims.extent[axis];
    }
    for (int axis = 0; order == REVERSED && axis < dims.rank; axis++)
        array.strides[axis] *= -1;
    array.origin = order == REVERSED && array.size > 0 ? array.size - 1 : order == MISALIGNED;
    array.span += GUARD_ELEMENTS;
    return enlisted(array);
}

struct array *array_copy(const struct array *array, strew_dtype dtype) {
    if (!array)
        return NULL;
    struct array *copy = array_new(dtype, array->dims, ROW_MAJOR);
    memcpy(copy->values, array->values, (size_t)array->size * sizeof(double));
    return copy;
}

static size_t element_size(const struct array *array) {
    return number_type(array->tensor.dtype)->size;
}

static size_t origin_bytes(const struct array *array) {
    return (size_t)array->origin * element_size(array);
}

static void *device_block(const struct array *array) {
    return (char *)array->tensor.data - origin_bytes(array);
}

static void leave_device(struct array *array) {
    if (array->rig)
        strew_free(array->rig->runtime, device_block(array));
}

void arrays_free(void) {
    while (newest) {
        struct array *array = newest;
        newest = array->older;
        leave_device(array);
        free(array->values);
        free(array);
    }
}

/* In an image of the device's memory. */
static unsigned char *element_in(const struct array *array, char *bytes, const int64_t *at) {
    strew_tensor image = array->tensor;
    image.data = bytes + origin_bytes(array);
    return point_element(&image, at);
}

const strew_tensor *array_send(struct array *array, const struct rig *rig) {
    if (!array)
        return NULL;
    strew_dtype dtype = array->tensor.dtype;
    size_t size = (size_t)array->span * element_size(array);
    char *bytes = memset(require_memory(size, 1), POISON, size);
    FOR_EACH_POINT(point, &array->tensor) {
        double value = array->values[point.number];
        number_store(dtype, element_in(array, bytes, point.at),
                     (struct number){number_is_whole(dtype) ? (int128)value : 0, value, 0});
    }
    if (array->rig != rig) {
        leave_device(array);
        REQUIRE_OK(strew_alloc(rig->runtime, size, &array->tensor.data));
        array->tensor.data = (char *)array->tensor.data + origin_bytes(array);
        array->rig = rig;
    }
    REQUIRE_OK(strew_copy(rig->stream, device_block(array), bytes, size));
    REQUIRE_OK(strew_stream_sync(rig->stream));
    free(bytes);
    return &array->tensor;
}

void array_fetch(struct array *array) {
    if (!array)
        return;
    size_t size = (size_t)array->span * element_size(array);
    char *bytes = require_memory(size, 1);
    rig_download(array->rig, bytes, device_block(array), size);
    FOR_EACH_POINT(point, &array->tensor) {
        unsigned char *element = element_in(array, bytes, point.at);
        array->values[point.number] = number_load(array->tensor.dtype, element).real;
    }
    FOR_EACH_POINT(point, &array->tensor) {
        memset(element_in(array, bytes, point.at), POISON, element_size(array));
    }
    for (size_t i = 0; i < size; i++)
        REQUIRE(bytes[i] == POISON, "byte %zu belongs to no element, and was written", i);
    free(bytes);
}

void array_set(struct array *array, double value) {
    for (int64_t i = 0; array && i < array->size; i++)
        array->values[i] = value;
}

void array_broadcast(struct array *array) {
    if (!array)
        return;
    FOR_EACH_POINT(point, &array->tensor) {
        int64_t first = 0;
        for (int axis = 0; axis < array->dims.rank; axis++)
            first = first * array->dims.extent[axis] + (array->strides[axis] ? point.at[axis] : 0);
        array->values[point.number] = array->values[first];
    }
}

static bool is_close(double got, double want, double tolerance) {
    if (isnan(got) || isnan(want))
        return isnan(got) && isnan(want);
    if (tolerance == 0 || isinf(want))
        return got == want && !signbit(got) == !signbit(want);
    return fabs(got - want) <= tolerance * (1 + fabs(want));
}

int64_t array_mismatch(const struct array *got, const struct array *want, double tolerance) {
    for (int64_t i = 0; i < want->size; i++)
        if (!is_close(got->values[i], want->values[i], tolerance))
            return i;
    return -1;
}
