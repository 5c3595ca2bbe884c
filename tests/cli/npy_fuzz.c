/* Whatever is read must survive being written and read again. */
#include <stdlib.h>
#include <string.h>

#include "cli/layout.h"
#include "cli/npy.h"

static bool read_bytes(const char *bytes, size_t size, struct npy_array *array) {
    FILE *file = fmemopen((char *)bytes, size, "rb");
    if (!file)
        abort();
    bool was_read = npy_read(file, array) == DONE;
    fclose(file);
    return was_read;
}

static void check_round_trip(const strew_tensor *tensor) {
    char *bytes = NULL;
    size_t size = 0;
    struct npy_array again = {0};
    FILE *file = open_memstream(&bytes, &size);
    if (!file || npy_write(file, tensor) != DONE || fclose(file) != 0 ||
        !read_bytes(bytes, size, &again))
        abort();
    size_t length = layout_span(tensor).bytes;
    if (again.tensor.dtype != tensor->dtype || again.tensor.rank != tensor->rank ||
        memcmp(again.tensor.shape, tensor->shape, tensor->rank * sizeof(int64_t)) != 0 ||
        (length > 0 && memcmp(again.tensor.data, tensor->data, length) != 0))
        abort();
    npy_release(&again);
    free(bytes);
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size) {
    struct npy_array array = {0};
    if (read_bytes(bytes, size, &array))
        check_round_trip(&array.tensor);
    npy_release(&array);
    return 0;
}
